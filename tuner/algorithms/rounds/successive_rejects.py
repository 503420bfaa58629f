"""This module has successive rejects (Audibert, Bubeck and Munos 2010).

The budget is split into phases, and each phase drops the worst arm. When all arms are scored on the
same items, the rule is also known by the name SySRs.
"""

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


def successive_rejects(s: Standings, parameters: Floats, schedule: Floats) -> None:
    """Write the schedule of phases before the first round, and follow it from then on."""
    _head_start, budget = parameters
    n, phases = arm_count(s), arm_count(s) - top(s)
    if rounds(s) == 0:
        # log_bar is the paper's constant that scales the phases to fit the budget. If one of the n
        # arms is to be chosen, it comes to ½ + ½ + ⅓ + … + 1/n.
        budget, log_bar = budget_or_default(s, budget), 1.0
        for i in range(top(s) + 2, n + 1):
            log_bar += 1 / i
        for phase in range(phases):
            schedule[SURVIVORS, phase] = n - phase
            schedule[SAMPLES, phase] = (budget - n) / (log_bar * (n - phase))
        fit(s, schedule, phases, budget)
    follow(s, schedule, phases)


SUCCESSIVE_REJECTS = RoundsAlgorithm(
    name="successive_rejects",
    source="Audibert et al. 2010",
    parameters=(HEAD_START, BUDGET),
    steps=lambda p: (
        "With L = 1 + 1/(k + 2) + … + 1/n, the phase with m survivors brings each to "
        "⌈(B − n)/(L · m)⌉ samples, and then drops the worst.",
        *in_words(p),
    ),
    step=successive_rejects,
    scratch=schedule_shape,
)
