"""This module divides a budget of samples into phases, after each of which arms are dropped.

The rules `successive_halving` and `successive_rejects` use it. Each writes a schedule, an array
with a column for each phase. Its row SURVIVORS says how many arms take part in the phase, and its
row SAMPLES how many samples each of them has had by its end.
"""

import math

from tuner.algorithms.parameters import Values
from tuner.algorithms.rounds.base import shared_steps
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined
from tuner.core.standings import (
    Standings,
    act_at,
    answer,
    full_round,
    item_count,
    keep,
    samples_each,
)

SURVIVORS, SAMPLES = range(2)
# A rule that is given no budget may spend as much as this many rounds with all arms would.
DEFAULT_ROUNDS = 20


def schedule_shape(arms: int) -> tuple[int, int]:
    return 2, arms


@inlined
def budget_or_default(s: Standings, budget: float) -> float:
    return DEFAULT_ROUNDS * float(full_round(s)) if math.isnan(budget) else budget


@called
def fit(s: Standings, schedule: Floats, phases: int, budget: float) -> None:
    """Round the schedule's samples up to whole numbers, scaled down if the budget requires it.

    If the shared items run out before the last phase ends, part of the budget would stay unspent.
    The schedule is then scaled up, so that earlier phases get that part.
    """
    low, high = 0.0, 1.0
    if schedule[SAMPLES, phases - 1] > item_count(s):
        high = item_count(s) / max(schedule[SAMPLES, 0], 1e-9)
    if _cost(s, schedule, phases, high) <= budget:
        low = high
    # Find the largest factor by which the schedule can be multiplied within the budget, by
    # bisection to six digits. The second condition ends the search if no factor fits.
    while high - low > 1e-6 * high and high >= 1e-12:
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _cost(s, schedule, phases, middle) <= budget else (low, middle)
        )
    for phase in range(phases):
        schedule[SAMPLES, phase] = _samples(s, schedule, phase, low)


@called
def follow(s: Standings, schedule: Floats, phases: int) -> None:
    """Drop arms as the current phase requires, or answer if the last phase is over."""
    for phase in range(phases):
        if samples_each(s) < schedule[SAMPLES, phase]:
            keep(s, int(schedule[SURVIVORS, phase]))
            act_at(s, schedule[SAMPLES, phase])
            return
    answer(s)


@inlined
def _samples(s: Standings, schedule: Floats, phase: int, scale: float) -> float:
    """Return an arm's samples by the end of `phase`, if the schedule is multiplied by `scale`."""
    return min(max(math.ceil(scale * schedule[SAMPLES, phase]), 1), item_count(s))


@inlined
def _cost(s: Standings, schedule: Floats, phases: int, scale: float) -> float:
    """Return the samples of all arms in all phases, if the schedule is multiplied by `scale`."""
    cost = before = 0.0
    for phase in range(phases):
        samples = _samples(s, schedule, phase, scale)
        cost, before = cost + schedule[SURVIVORS, phase] * (samples - before), samples
    return cost


def in_words(p: Values) -> list[str]:
    """Return the sentences about the budget B that end both rules' definitions."""
    budget = "{budget}" if p["budget"] else f"the samples of {DEFAULT_ROUNDS} rounds with all arms"
    return [
        f"B is {budget}. If the phases would cost more than B, or if shared items end before they "
        "do, all their unrounded samples are scaled by the largest factor that B allows, rounded "
        "up, and kept from 1 to the number of items.",
        *shared_steps(p),
    ]
