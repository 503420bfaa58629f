"""This module has median elimination (Even-Dar, Mannor and Mansour 2006).

Each round pulls all surviving arms equally often, and drops the worse half. `exponential_gap` uses
it too, as one of its steps.
"""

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
    """Play one run, and return the answer. The `steps` below define the rule."""
    sample_scale, epsilon, delta, sigma = parameters
    survivors = scratch[0, : enlist(arms, scratch[0])]
    left = halve(arms, survivors, epsilon / (2 * sigma), delta, sample_scale, scratch[1:])
    return best_survivor(arms, survivors[:left])


@called
def halve(
    arms: Arms, survivors: Floats, e: float, delta: float, sample_scale: float, scratch: Floats
) -> int:
    """Halve `survivors` in place until one arm is left, and return how many are left.

    More than one is left only if a pull was refused. A pull is refused when the run may take no
    more samples. The arm that is left should be within e·2·sigma of the best mean with probability
    1 − delta, where sigma is the assumed noise. `scratch` needs two rows.
    """
    round_means, scores = scratch[0], scratch[1]
    e, delta = e / 4, delta / 2
    while len(survivors) > 1:
        times = rounded_up(sample_scale * (4 / e**2 * math.log(3 / delta)))
        if not sample_round(arms, survivors, times, round_means):
            break
        # A tournament tree finds the arm with the best mean in this round. Take its winner out,
        # which sets that score to −∞, until the better half is out. Then drop the arms that are
        # left in it.
        by_round_mean = scores, len(survivors)
        for place, arm in enumerate(survivors):
            seat(by_round_mean, place, round_means[int(arm)])
        best = play_off(by_round_mean)[0]
        for _ in range((len(survivors) + 1) // 2):
            best = withdraw(by_round_mean, best)[0]
        for place in range(len(survivors)):
            if scores[place] != -math.inf:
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
    scratch=lambda n: (3, tree_size(n)),
)
