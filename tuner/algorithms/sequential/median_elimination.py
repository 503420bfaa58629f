"""Median elimination (Even-Dar, Mannor and Mansour 2006)."""

import math

from tuner.algorithms.parameters import DELTA, SIGMA
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.sample_sizes import (
    EPSILON,
    SAMPLE_SCALE,
    WITHIN_EPSILON,
    rounded_up,
)
from tuner.algorithms.sequential.survivors import (
    DROPPED,
    best_survivor,
    close_ranks,
    enlist,
    sample_round,
)
from tuner.algorithms.sequential.tournament import play_off, seat, tree_size, withdraw
from tuner.core.arms import Arms
from tuner.core.arrays import Floats
from tuner.core.compiling import called

HALVING = (
    "Start with e ← e/4 and δ ← δ/2. Until one arm remains: pull the survivors in turn, "
    "⌈{sample_scale} · 4/e² · ln(3/δ)⌉ times each; keep the better half, rounded up, by the mean "
    "of those pulls alone; and set e ← 0.75·e and δ ← δ/2."
)


def median_elimination(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    sample_scale, epsilon, delta, sigma = parameters
    survivors = scratch[0, : enlist(arms, scratch[0])]
    left = halve(arms, survivors, epsilon / (2 * sigma), delta, sample_scale, scratch[1:])
    return best_survivor(arms, survivors[:left])


@called
def halve(
    arms: Arms, survivors: Floats, e: float, delta: float, sample_scale: float, scratch: Floats
) -> int:
    """Halve `survivors` down to one. Returns more only if the run is over. Takes 3 rows."""
    round_means, is_kept = scratch[0], scratch[1]
    e, delta = e / 4, delta / 2
    while len(survivors) > 1:
        times = rounded_up(sample_scale * (4 / e**2 * math.log(3 / delta)))
        if not sample_round(arms, survivors, times, round_means):
            break
        by_round_mean = scratch[2], len(survivors)
        for place, arm in enumerate(survivors):
            seat(by_round_mean, place, round_means[int(arm)])
            is_kept[place] = False
        best = play_off(by_round_mean)[0]
        for _ in range((len(survivors) + 1) // 2):
            is_kept[best] = True
            best = withdraw(by_round_mean, best)[0]
        for place in range(len(survivors)):
            if not is_kept[place]:
                survivors[place] = DROPPED
        survivors = survivors[: close_ranks(survivors)]
        e, delta = 0.75 * e, delta / 2
    return len(survivors)


MEDIAN_ELIMINATION = SequentialAlgorithm(
    name="median_elimination",
    source="Even-Dar et al. 2006; Hu 2018, Algorithm 2",
    proven=WITHIN_EPSILON,
    parameters=(SAMPLE_SCALE, EPSILON, DELTA, SIGMA),
    steps=lambda _: (
        "All arms start as survivors, with e = {epsilon}/{u} and δ = {delta}.",
        HALVING,
        "Answer the arm that remains.",
    ),
    work_per_pull=lambda n, _: 0.3,
    loop=median_elimination,
    scratch=lambda n: (4, tree_size(n)),
)
