"""This module has the top-two algorithm EB-TCI (Jourdan et al. 2022).

It shares the pulls between the arm with the best mean so far, `first`, and a challenger. The
log-likelihood ratio W(j) measures the evidence that arm j does not beat first by the tolerance or
more (see `likelihood.py`). The challenger is the arm with the least W(j) + ln T_j, where T_j counts
its pulls. The rule stops once every W(j) exceeds a threshold b(t), where t counts the pulls of all
arms.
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
    """Play one run, and return the answer. The `steps` below define the rule."""
    proven, scale, delta, leader_share, warmup, bernoulli, sigma = parameters
    n, tau = arm_count(arms), tolerance(arms)
    law = (bernoulli != 0, sigma, tau)

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)
    # Each quantity has a row of its own, so that `_least` can scan the arms with vector
    # instructions. `spread` is twice the variance of an arm's mean.
    means, spread, log_count, no_penalty = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(n):
        means[i], spread[i] = mean(arms, i), 2 * sigma * sigma / warmup
        log_count[i], no_penalty[i] = math.log(warmup), 0.0
    # A vector instruction handles a block of 16 arms, so the rows are padded to a multiple of 16.
    # `_least` adds `log_count` or `no_penalty` to W as a penalty, and an infinite one keeps the
    # padding from being chosen.
    for i in range(n, padded(n)):
        means[i], spread[i], log_count[i], no_penalty[i] = 0.0, 1.0, math.inf, math.inf

    # The threshold b(t) only grows. While some W is below an old value of it, the rule cannot stop,
    # so there is no need to compute a new value.
    b = 0.0
    rounds = leader_rounds = 0
    # `next_mean` stays at or above every mean but first's. While first is above it, first still
    # leads.
    first, next_mean = _leaders(means, n)
    # `closest` had the least W at the last scan. While its W is at most b, no new scan is needed.
    challenger = closest = int(first == 0)
    while True:
        if closest == first or _ratio(law, arms, means, spread, first, closest) > b:
            closest = _least(law, arms, means, spread, first, no_penalty, closest)
            least = _ratio(law, arms, means, spread, first, closest)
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
    """Return the likelihood ratio W(j) of `first` against arm `j`."""
    if law[0]:
        return _bernoulli_ratio(law, means[first], count(arms, first), means[j], count(arms, j))
    # Unsigned indices are faster, because numba then omits its test for negative ones.
    own, other = np.uint64(first), np.uint64(j)
    return float((means[own] - means[other] + law[2]) ** 2 / (spread[own] + spread[other]))


@called
def _bernoulli_ratio(law: Divergence, best: float, pulls: int, other: float, others: int) -> float:
    """Return W for Bernoulli rewards. This is not inlined, to keep the rule's main loop small."""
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
    """Return the arm j, other than `first`, with the least W(j) + penalty[j].

    A tie goes to the lowest index. A good `guess` makes the search quicker, and never changes its
    result.
    """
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

    # For Gaussian rewards, W is computed for a block of arms at once. Two arms are hidden from that
    # scan by an infinite penalty: first itself, and the guess, whose value is known.
    known = np.uint64(first), np.uint64(found)
    set_aside = penalty[known[0]], penalty[known[1]]
    penalty[known[0]] = penalty[known[1]] = math.inf
    for start in range(0, arm_count(arms), BLOCK):
        leads = filled(means[known[0]]) - load(means, start) + filled(law[2])
        squares, spreads = leads * leads, filled(spread[known[0]]) + load(spread, start)
        penalties = load(penalty, start)
        # Division is slow, so a multiplication first tests whether any arm of the block can beat
        # the best so far. Few blocks pass. The factor 1 + 10⁻⁹ allows for rounding.
        if any_at_most(squares, (filled(least * (1 + 1e-9)) - penalties) * spreads):
            place, most = largest(filled(0.0) - (squares / spreads + penalties))
            if -most < least or (-most == least and start + place < found):
                found, least = start + place, -most
    penalty[known[0]], penalty[known[1]] = set_aside
    return found


@inlined
def _leaders(means: Floats, n: int) -> tuple[int, float]:
    """Return the arm with the largest mean, and the second largest mean."""
    first, largest, next_mean = 0, means[0], -math.inf
    for j in range(1, n):
        if means[j] > largest:
            first, largest, next_mean = j, means[j], largest
        elif means[j] > next_mean:
            next_mean = means[j]
    return first, next_mean


@inlined
def _log(pulls: int, memo: Floats) -> float:
    """Return ln(pulls), cached in `memo`."""
    if pulls >= len(memo):
        return math.log(pulls)
    if memo[pulls] == 0:
        memo[pulls] = math.log(pulls)
    return float(memo[pulls])


def _work_per_pull(n: int, p: Values) -> float:
    """Estimate the time of a pull. Beyond 30 arms, vector instructions make each arm add less."""
    return 1 + 2 * n if is_bernoulli(p) else 1 + min(n, 30) * 0.1 + max(n - 30, 0) * 0.025


TOP_TWO = SequentialAlgorithm(
    name="top_two",
    source="Jourdan et al. 2022, EB-TCI",
    parameters=(
        *THRESHOLD,
        Number("leader_share", 0.5, "the leader's share of the pulls", below=1),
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
