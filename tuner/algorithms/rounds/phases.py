"""What the rules that divide a budget into phases share.

A schedule has a column for each phase: its survivors, and the samples that each has at its end.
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
DEFAULT_ROUNDS = 20  # without a budget, it is that of so many rounds with all arms


def schedule_shape(arms: int) -> tuple[int, int]:
    return 2, arms


@inlined
def budget_or_default(s: Standings, budget: float) -> float:
    return DEFAULT_ROUNDS * float(full_round(s)) if math.isnan(budget) else budget


@called
def fit(s: Standings, schedule: Floats, phases: int, budget: float) -> None:
    """Make the samples whole. What the end of the items leaves unspent goes to earlier phases."""
    low, high = 0.0, 1.0
    if schedule[SAMPLES, phases - 1] > item_count(s):
        high = item_count(s) / max(schedule[SAMPLES, 0], 1e-9)
    if _cost(s, schedule, phases, high) <= budget:
        low = high
    while high - low > 1e-6 * high:
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _cost(s, schedule, phases, middle) <= budget else (low, middle)
        )
        if high < 1e-12:
            break
    for phase in range(phases):
        schedule[SAMPLES, phase] = _samples(s, schedule, phase, low)


@called
def follow(s: Standings, schedule: Floats, phases: int) -> None:
    for phase in range(phases):
        if samples_each(s) < schedule[SAMPLES, phase]:
            keep(s, int(schedule[SURVIVORS, phase]))
            act_at(s, schedule[SAMPLES, phase])
            return
    answer(s)


@inlined
def _samples(s: Standings, schedule: Floats, phase: int, scale: float) -> float:
    return min(max(math.ceil(scale * schedule[SAMPLES, phase]), 1), item_count(s))


@inlined
def _cost(s: Standings, schedule: Floats, phases: int, scale: float) -> float:
    cost = before = 0.0
    for phase in range(phases):
        samples = _samples(s, schedule, phase, scale)
        cost, before = cost + schedule[SURVIVORS, phase] * (samples - before), samples
    return cost


def in_words(p: Values) -> list[str]:
    budget = "{budget}" if p["budget"] else f"the samples of {DEFAULT_ROUNDS} rounds with all arms"
    return [
        f"B is {budget}. If the phases would cost more than B, or if shared items end before they "
        "do, all their unrounded samples are scaled by the largest factor that B allows, rounded "
        "up, and kept from 1 to the number of items.",
        *shared_steps(p),
    ]
