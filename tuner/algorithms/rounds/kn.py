"""This module has the procedure KN (Kim and Nelson 2001), in the notation of their paper.

A first stage gives each arm n₀ samples. For each pair of arms, it estimates the variance S² of the
difference between their rewards. From then on, an arm is dropped once another's mean leads it by
more than a threshold, called the margin here. After N samples each, the margin is h²S²/(2τN) − τ/2,
until that has shrunk to 0. τ is the tolerance, and the constant h² follows from δ, n₀ and the
number of arms.

Kim and Nelson prove that KN finds the best arm with probability 1 − δ, if that arm leads all others
by τ or more and the samples are independent and normal. Their proof does not cover our additions:

- S² is pulled towards the variance that the parameter `sigma` implies, with the weight `prior`.
- There may be a budget of samples, a control, or several arms to choose.
- S² may be estimated from each arm's count, mean and variance in a round, without single rewards.
- The samples may be scores on a finite set of items.
"""

import math
from dataclasses import replace

from tuner.algorithms.parameters import DELTA, SIGMA, Number, Values
from tuner.algorithms.rounds.base import BUDGET, HEAD_START, PRIOR, RoundsAlgorithm, shared_steps
from tuner.core.arrays import Floats
from tuner.core.compiling import inlined
from tuner.core.standings import (
    Standings,
    act_at,
    answer,
    arm_count,
    drop,
    lead,
    leeway,
    pair_count,
    rounds,
    samples_each,
    shares_items,
    survivor,
    survivors,
    swing,
    top,
    variance,
)


def kn(s: Standings, parameters: Floats, scratch: Floats) -> None:
    """Drop each arm that is beaten, and answer once all margins among the remaining arms are 0.

    If k arms are to be chosen, an arm is beaten when k others lead it by more than their margins.
    """
    delta, warmup, prior, sigma, _head_start, _budget = parameters
    n = arm_count(s)
    # h2_s2[i, j] is the paper's h²S² for the pair of arms i and j.
    h2_s2, has_started = scratch[:n], scratch[n]
    if rounds(s) == 0:
        has_started[0] = False
        act_at(s, warmup)
    if samples_each(s) < warmup:
        return
    if not has_started[0]:
        has_started[0], n0 = True, samples_each(s)
        h2 = (n0 - 1) * ((2 * delta / (n - 1)) ** (-2 / (n0 - 1)) - 1)
        for i in range(n):
            # The diagonal holds the least value of each row, for a shortcut below.
            h2_s2[i, i] = math.inf
            for j in range(i):
                h2_s2[i, j] = h2_s2[j, i] = own = h2 * variance(s, i, j, prior, sigma)
                h2_s2[i, i], h2_s2[j, j] = min(h2_s2[i, i], own), min(h2_s2[j, j], own)

    # The worst arm goes first, so that each arm is compared with all that were ahead of it, even
    # those that are dropped in this same round.
    for place in range(survivors(s) - 1, top(s) - 1, -1):
        i, beaten_by = survivor(s, place), 0
        for ahead in range(place):
            j = survivor(s, ahead)
            if shares_items(s) and lead(s, j, i) <= _margin(s, i, i, h2_s2):
                # The remaining arms lead arm i by even less, and none of its margins is smaller
                # than the one from the diagonal.
                break
            beaten_by += lead(s, j, i) > _margin(s, j, i, h2_s2)
        if beaten_by >= top(s):
            drop(s, place)
    for place in range(survivors(s)):
        for ahead in range(place):
            if _margin(s, survivor(s, ahead), survivor(s, place), h2_s2) > 0:
                return
    answer(s)


@inlined
def _margin(s: Standings, j: int, i: int, h2_s2: Floats) -> float:
    """Return the lead over arm `i` that arm `j` must exceed for `i` to count as beaten."""
    tau = min(leeway(s, i, j), leeway(s, j, i))
    return max(0.0, float(swing(s, i, j) * h2_s2[i, j] / (2 * tau * pair_count(s, i, j)) - tau / 2))


def boundary(p: Values, se2: Floats, leeway: float, tolerance: float, arms: int) -> Floats:
    """Return the margin at the squared standard errors `se2`, in the limit of a large n₀."""
    tau = min(leeway, tolerance - leeway) if leeway < tolerance else tolerance
    return -math.log(2 * p["delta"] / (arms - 1)) * se2 / tau - tau / 2


KN = RoundsAlgorithm(
    name="kn",
    source="Kim and Nelson 2001, adapted; their proof does not cover these defaults",
    parameters=(
        DELTA,
        Number(
            "warmup", 20, "n₀: samples of every arm that fix the variances", whole=True, at_least=2
        ),
        PRIOR,
        replace(SIGMA, meaning="the noise that it assumes until it has measured it"),
        replace(HEAD_START, at_least=None, below=1),
        BUDGET,
    ),
    steps=lambda p: (
        "Once each arm has n₀ ≥ {warmup} samples, fix S² = (sum of squares + {prior} · v)/(N − 1 + "
        "{prior}) for each pair, and h² = (n₀ − 1) · ((2 · {delta}/(n − 1))^(−2/(n₀ − 1)) − 1). "
        "On shared items, v is {sigma}². From totals, v is 2 · {sigma}².",
        "After each round from then on, a pair's margin is max(0, h²S²/(2wN) − w/2). w is τ. "
        "With a control, w of its pairs is the lesser of {head_start} · τ and the rest of τ.",
        "Drop each survivor that k others, dropped in this round or not, lead by more than their "
        "margins. Answer the leaders once every margin between the survivors is 0.",
        *shared_steps(p),
    ),
    step=kn,
    boundary=boundary,
    scratch=lambda n: (n + 1, n),
    needs_tolerance=True,
)
