"""This module has successive halving (Karnin, Koren and Somekh 2013).

The budget is split evenly among phases, and each phase keeps the better half of the arms. Here the
arms are ranked by all their samples so far, and not only by those of the last phase.
"""

import math

from tuner.algorithms.rounds.base import BUDGET, HEAD_START, RoundsAlgorithm
from tuner.algorithms.rounds.phases import (
    SAMPLES,
    SURVIVORS,
    budget_or_default,
    fit,
    follow,
    in_words,
    schedule_shape,
)
from tuner.core.arrays import Floats
from tuner.core.standings import Standings, arm_count, rounds, top


def successive_halving(s: Standings, parameters: Floats, schedule: Floats) -> None:
    """Write the schedule of phases before the first round, and follow it from then on."""
    _head_start, budget = parameters
    phases = math.ceil(math.log2(arm_count(s) / top(s)))
    if rounds(s) == 0:
        budget, left, samples = budget_or_default(s, budget), arm_count(s), 0.0
        for phase in range(phases):
            samples += budget // (phases * left)
            schedule[SURVIVORS, phase], schedule[SAMPLES, phase] = left, samples
            left = (left + 1) // 2
        fit(s, schedule, phases, budget)
    follow(s, schedule, phases)


SUCCESSIVE_HALVING = RoundsAlgorithm(
    name="successive_halving",
    source="Karnin et al. 2013",
    parameters=(HEAD_START, BUDGET),
    steps=lambda p: (
        "There are P = ⌈log₂(n/k)⌉ phases. One with m survivors gives each ⌊B/(P · m)⌋ more "
        "samples, and then keeps the better half, rounded up.",
        *in_words(p),
    ),
    step=successive_halving,
    scratch=schedule_shape,
)
