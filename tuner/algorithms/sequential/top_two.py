"""EB-TCI, a top-two algorithm (Jourdan, Degenne, Baudry, de Heide and Kaufmann 2022).

It shares pulls between the empirical best arm and its challenger, and stops by the generalised
likelihood ratio W.
"""

import math

from tuner.algorithms.parameters import SIGMA, WARMUP, Number
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.likelihood import (
    DIVERGENCE,
    THRESHOLD,
    is_bernoulli,
    ratio,
    stop_formula,
    threshold,
)
from tuner.core.arms import (
    Arms,
    arm_count,
    best_mean,
    count,
    mean,
    pull,
    pull_each,
    tolerance,
    total_pulls,
)
from tuner.core.arrays import Floats


def top_two(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    proven, scale, delta, leader_share, warmup, bernoulli, sigma = parameters
    n, tau = arm_count(arms), tolerance(arms)
    law = (bernoulli != 0, sigma, tau)

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)
    spread, log_count, ratios = scratch[0], scratch[1], scratch[2]
    for i in range(n):
        spread[i], log_count[i] = 2 * sigma * sigma / warmup, math.log(warmup)

    b = 0.0
    rounds = leader_rounds = 0
    first, changed = best_mean(arms), range(n)
    while True:
        for j in changed:
            if bernoulli:
                ratios[j] = ratio(
                    law, mean(arms, first), count(arms, first), mean(arms, j), count(arms, j)
                )
            else:
                ratios[j] = (mean(arms, first) - mean(arms, j) + tau) ** 2 / (
                    spread[first] + spread[j]
                )
        ratios[first] = math.inf

        rounds += 1
        least_ratio = math.inf
        for j in range(n):
            least_ratio = min(least_ratio, ratios[j])
        if least_ratio > b:  # it only grows, so an old one rules out most rounds
            b = threshold(proven, scale, delta, total_pulls(arms), n)
            if least_ratio > b:
                return first

        i, least_index = first, math.inf
        if leader_rounds < leader_share * rounds:
            leader_rounds += 1
        else:
            for j in range(n):
                if ratios[j] + log_count[j] < least_index:
                    i, least_index = j, ratios[j] + log_count[j]
        if not pull(arms, i):
            return first
        spread[i], log_count[i] = 2 * sigma * sigma / count(arms, i), math.log(count(arms, i))
        if i == first or mean(arms, i) >= mean(arms, first):
            first, changed = best_mean(arms), range(n)
        else:
            changed = range(i, i + 1)


TOP_TWO = SequentialAlgorithm(
    name="top_two",
    source="Jourdan et al. 2022, EB-TCI",
    parameters=(
        *THRESHOLD,
        Number("leader_share", 0.5, "of the pulls, for first", below=1),
        WARMUP,
        DIVERGENCE,
        SIGMA.only_if(lambda p: not is_bernoulli(p)),
    ),
    steps=lambda p: (
        "Pull the arms in turn, {warmup} time(s) each. Then, in round r = 1, 2, …:",
        stop_formula(p),
        "Pull first if fewer than {leader_share} · r earlier rounds pulled their own first. "
        "Otherwise pull the arm j with the least W(j) + ln T_j.",
    ),
    needs_unit_rewards=is_bernoulli,
    work_per_pull=lambda n, p: 1 + n * (2 if is_bernoulli(p) else 0.1),
    loop=top_two,
    scratch=lambda n: (3, n),
)
