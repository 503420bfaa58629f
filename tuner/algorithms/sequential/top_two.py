"""EB-TCI, a top-two algorithm (Jourdan, Degenne, Baudry, de Heide and Kaufmann 2022).

It shares pulls between the empirical best arm and its challenger, and stops by the generalised
likelihood ratio W.
"""

import math

from tuner.algorithms.parameters import SIGMA, WARMUP, Number, Values
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.likelihood import (
    DIVERGENCE,
    THRESHOLD,
    Divergence,
    is_bernoulli,
    ratio,
    stop_formula,
    threshold,
)
from tuner.algorithms.sequential.scanning import least_sum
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
from tuner.core.compiling import called, inlined


def top_two(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    proven, scale, delta, leader_share, warmup, bernoulli, sigma = parameters
    n, tau = arm_count(arms), tolerance(arms)
    law = (bernoulli != 0, sigma, tau)

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)
    # The means lie in a row of their own, so that a pass over all arms can use vectors.
    means, spread, log_count = scratch[0], scratch[1], scratch[2]
    ratios, zeros = scratch[3], scratch[4]
    for i in range(n):
        means[i], spread[i] = mean(arms, i), 2 * sigma * sigma / warmup
        log_count[i] = math.log(warmup)

    b = 0.0  # it only grows, so an old one rules out most rounds
    rounds = leader_rounds = 0
    first, next_mean = _leaders(means, n)  # no other mean is above next_mean
    doubter = int(first == 0)  # while this arm's W is at most b, no other needs a look
    is_stale = True  # whether first has changed since `ratios` was filled
    while True:
        if doubter == first or _ratio(law, arms, means, spread, first, doubter) > b:
            if is_stale:
                _fill(law, arms, means, spread, first, ratios)
                is_stale = False
            doubter = least_sum(ratios, zeros, n)
            if ratios[doubter] > b:
                b = threshold(proven, scale, delta, total_pulls(arms), n)
                if ratios[doubter] > b:
                    return first

        rounds += 1
        if leader_rounds < leader_share * rounds:
            leader_rounds += 1
            i = first
        else:
            if is_stale:
                _fill(law, arms, means, spread, first, ratios)
                is_stale = False
            i = least_sum(ratios, log_count, n)
        if not pull(arms, i):
            return first
        means[i], spread[i] = mean(arms, i), 2 * sigma * sigma / count(arms, i)
        log_count[i] = _log(count(arms, i), memo[0])
        if i == first:
            is_stale = True
        else:
            next_mean = max(next_mean, means[i])
            ratios[i] = _ratio(law, arms, means, spread, first, i)
        if means[first] <= next_mean:
            former = first
            first, next_mean = _leaders(means, n)
            is_stale |= first != former


@inlined
def _ratio(law: Divergence, arms: Arms, means: Floats, spread: Floats, first: int, j: int) -> float:
    if law[0]:
        return _bernoulli_ratio(law, means[first], count(arms, first), means[j], count(arms, j))
    return float((means[first] - means[j] + law[2]) ** 2 / (spread[first] + spread[j]))


@called
def _bernoulli_ratio(law: Divergence, best: float, pulls: int, other: float, others: int) -> float:
    return ratio(law, best, pulls, other, others)


@inlined
def _fill(
    law: Divergence, arms: Arms, means: Floats, spread: Floats, first: int, ratios: Floats
) -> None:
    """W of every arm."""
    if law[0]:
        for j in range(arm_count(arms)):
            if j != first:
                ratios[j] = _ratio(law, arms, means, spread, first, j)
    else:
        best, own = means[first], spread[first]
        for j in range(arm_count(arms)):
            ratios[j] = (best - means[j] + law[2]) ** 2 / (own + spread[j])
    ratios[first] = math.inf


@inlined
def _leaders(means: Floats, n: int) -> tuple[int, float]:
    """First, and the mean of second."""
    first, largest, next_mean = 0, means[0], -math.inf
    for j in range(1, n):
        if means[j] > largest:
            first, largest, next_mean = j, means[j], largest
        elif means[j] > next_mean:
            next_mean = means[j]
    return first, next_mean


@inlined
def _log(pulls: int, memo: Floats) -> float:
    if pulls >= len(memo):
        return math.log(pulls)
    if memo[pulls] == 0:
        memo[pulls] = math.log(pulls)
    return float(memo[pulls])


def _work_per_pull(n: int, p: Values) -> float:
    """Among many arms, vector instructions make each further one cheaper."""
    return 1 + 2 * n if is_bernoulli(p) else 1 + min(n, 30) * 0.1 + max(n - 30, 0) * 0.025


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
        "Otherwise pull the other arm j with the least W(j) + ln T_j.",
    ),
    needs_unit_rewards=is_bernoulli,
    work_per_pull=_work_per_pull,
    loop=top_two,
    scratch=lambda n: (5, n),
)
