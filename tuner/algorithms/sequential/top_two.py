"""EB-TCI, a top-two algorithm (Jourdan, Degenne, Baudry, de Heide and Kaufmann 2022).

It shares pulls between the empirical best arm and its challenger, and stops by the generalised
likelihood ratio W.
"""

import math

import numpy as np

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
from tuner.core.blocks import BLOCK, any_at_most, filled, largest, load, padded, whole_blocks
from tuner.core.compiling import called, inlined


def top_two(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    proven, scale, delta, leader_share, warmup, bernoulli, sigma = parameters
    n, tau = arm_count(arms), tolerance(arms)
    law = (bernoulli != 0, sigma, tau)

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)
    # The means lie in a row of their own, so that a pass over all arms can use vectors.
    means, spread, log_count, nothing = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(n):
        means[i], spread[i] = mean(arms, i), 2 * sigma * sigma / warmup
        log_count[i], nothing[i] = math.log(warmup), 0.0
    for i in range(n, padded(n)):
        means[i], spread[i], log_count[i], nothing[i] = 0.0, 1.0, math.inf, math.inf

    b = 0.0  # it only grows, so an old one rules out most rounds
    rounds = leader_rounds = 0
    first, next_mean = _leaders(means, n)  # no other mean is above next_mean
    challenger = doubter = int(first == 0)  # while the doubter's W ≤ b, no other needs a look
    while True:
        if doubter == first or _ratio(law, arms, means, spread, first, doubter) > b:
            doubter = _least(law, arms, means, spread, first, nothing, doubter)
            least = _ratio(law, arms, means, spread, first, doubter)
            if least > b:
                b = threshold(proven, scale, delta, total_pulls(arms), n)
                if least > b:
                    return first

        rounds += 1
        if leader_rounds < leader_share * rounds:
            leader_rounds += 1
            i = first
        else:
            i = challenger = _least(law, arms, means, spread, first, log_count, challenger)
        if not pull(arms, i):
            return first
        means[i], spread[i] = mean(arms, i), 2 * sigma * sigma / count(arms, i)
        log_count[i] = _log(count(arms, i), memo[0])
        if i != first:
            next_mean = max(next_mean, means[i])
        if means[first] <= next_mean:
            first, next_mean = _leaders(means, n)


@inlined
def _ratio(law: Divergence, arms: Arms, means: Floats, spread: Floats, first: int, j: int) -> float:
    if law[0]:
        return _bernoulli_ratio(law, means[first], count(arms, first), means[j], count(arms, j))
    own, other = np.uint64(first), np.uint64(j)  # unsigned, they need no test for their sign
    return float((means[own] - means[other] + law[2]) ** 2 / (spread[own] + spread[other]))


@called
def _bernoulli_ratio(law: Divergence, best: float, pulls: int, other: float, others: int) -> float:
    return ratio(law, best, pulls, other, others)


@inlined
def _least(
    law: Divergence,
    arms: Arms,
    means: Floats,
    spread: Floats,
    first: int,
    penalty: Floats,
    guess: int,
) -> int:
    """The other arm j with the least W(j) + penalty[j]. A good `guess` finds it sooner."""
    found = int(first == 0) if guess == first else guess
    if arm_count(arms) == 2:
        return found
    least = _ratio(law, arms, means, spread, first, found) + penalty[np.uint64(found)]
    if law[0]:
        for j in range(arm_count(arms)):
            if j != first:
                own = _ratio(law, arms, means, spread, first, j) + penalty[j]
                if own < least or (own == least and j < found):
                    found, least = j, own
        return found

    known = np.uint64(first), np.uint64(found)
    set_aside = penalty[known[0]], penalty[known[1]]
    penalty[known[0]] = penalty[known[1]] = math.inf
    for start in range(0, arm_count(arms), BLOCK):
        leads = filled(means[known[0]]) - load(means, start) + filled(law[2])
        squares, spreads = leads * leads, filled(spread[known[0]]) + load(spread, start)
        penalties = load(penalty, start)
        # Few blocks pass this test, which needs no division. Its margin is for rounding.
        if any_at_most(squares, (filled(least * (1 + 1e-9)) - penalties) * spreads):
            place, most = largest(filled(0.0) - (squares / spreads + penalties))
            if -most < least or (-most == least and start + place < found):
                found, least = start + place, -most
    penalty[known[0]], penalty[known[1]] = set_aside
    return found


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
        "Pull the arms in turn until each T is {warmup}. Then, in round r = 1, 2, …:",
        stop_formula(p),
        "Pull first if fewer than {leader_share} · r earlier rounds pulled their own first. "
        "Otherwise pull the other arm j with the least W(j) + ln T_j.",
    ),
    needs_unit_rewards=is_bernoulli,
    work_per_pull=_work_per_pull,
    loop=top_two,
    scratch=lambda n: (4, whole_blocks(n)),
)
