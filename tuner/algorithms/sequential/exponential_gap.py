"""This module has exponential-gap elimination (Karnin, Koren and Somekh 2013).

Each round finds a nearly best arm by median elimination, which repeatedly samples the arms and
keeps the better half. The round then drops the arms whose mean is more than a threshold behind that
reference arm's. The threshold halves from round to round.
"""

import math

from tuner.algorithms.parameters import DELTA, SIGMA
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.median_elimination import HALVING, halve
from tuner.algorithms.sequential.sample_sizes import SAMPLE_SCALE, WITHIN_TOLERANCE, rounded_up
from tuner.algorithms.sequential.survivors import (
    DROPPED,
    best_survivor,
    close_ranks,
    enlist,
    sample_round,
)
from tuner.algorithms.sequential.tournament import tree_size
from tuner.core.arms import Arms, tolerance
from tuner.core.arrays import Floats


def exponential_gap(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. The `steps` below define the rule."""
    sample_scale, delta, sigma = parameters
    u = 2 * sigma
    survivors, round_means = scratch[0, : enlist(arms, scratch[0])], scratch[1]
    r = 0
    while True:
        r += 1
        e_r, delta_r = 2.0**-r / 4, delta / (50 * r**3)
        times = rounded_up(sample_scale * (2 / e_r**2 * math.log(2 / delta_r)))
        if not sample_round(arms, survivors, times, round_means):
            return best_survivor(arms, survivors)

        contenders = scratch[2, : len(survivors)]
        for place, arm in enumerate(survivors):
            contenders[place] = arm
        if halve(arms, contenders, e_r / 2, delta_r, sample_scale, scratch[3:]) > 1:
            return best_survivor(arms, survivors)
        reference = int(contenders[0])

        for place, arm in enumerate(survivors):
            if round_means[int(arm)] < round_means[reference] - u * e_r:
                survivors[place] = DROPPED
        survivors = survivors[: close_ranks(survivors)]
        if len(survivors) == 1 or u * e_r <= tolerance(arms) / 2:
            return reference


EXPONENTIAL_GAP = SequentialAlgorithm(
    name="exponential_gap",
    source="Karnin et al. 2013; Hu 2018, Algorithm 4",
    proven=WITHIN_TOLERANCE,
    parameters=(SAMPLE_SCALE, DELTA, SIGMA),
    steps=lambda _: (
        "All arms start as survivors. In round r = 1, 2, …, e_r = 2^−r/4 and δ_r = {delta}/(50r³).",
        "Pull the survivors in turn, ⌈{sample_scale} · 2/e_r² · ln(2/δ_r)⌉ times each. The mean "
        "of those pulls alone is an arm's round mean.",
        "Find a reference arm by median elimination on a copy of the survivors, with e = e_r/2 "
        f"and δ = δ_r. {HALVING}",
        "Drop the survivors whose round mean is below the reference's minus {u} · e_r.",
        "Answer the reference if one arm remains or {u} · e_r ≤ τ/2.",
    ),
    work_per_pull=lambda n, _: 0.3,
    loop=exponential_gap,
    scratch=lambda n: (5, tree_size(n)),
)
