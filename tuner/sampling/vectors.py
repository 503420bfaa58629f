"""Finds cases that tell a right port from a slightly wrong one, knowing nothing of the rule.

A setting offers families of runs, in each of which one arm's lead can be any size. Bisection finds
the lead at which the rule just stops in time, so that a run lies on the edge of whichever stop is
nearest. Each run is then repeated with slips: a parameter a little off, a switch thrown, ties
broken the other way. It is kept if it exposes a slip in a way that no shorter run did.
"""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.parameters import Value
from tuner.core.arrays import Floats
from tuner.sampling.tuned import Tuned

Case = dict[str, Any]

_NUDGES = (0.998, 1.002, 1.25)
_LEADS = (-14.0, 14.0)  # the least and the largest, as powers of 2 times the noise
_BISECTIONS = 15
_TILT = 2.0**-36  # of the noise: enough to break a tie, and to change nothing else
_SHORT = 1500  # numbers in a case. A longer one must expose what no run of any style or length does


@dataclass(frozen=True)
class Run:
    decisions: bytes  # in order, so that those of a shorter run can be their start
    answer: tuple[int, ...] | None
    size: int  # of the case
    case: Callable[[], Case]


@dataclass(frozen=True)
class Family:
    """Runs that differ only in a lead."""

    style: Hashable  # families of other styles may meet the same slip in other branches
    rewards: Callable[[float], Floats]  # by the lead in units of the noise; a row for each arm
    play: Callable[[Tuned, Floats], Run]


def telling_cases(tuned: Tuned, families: Iterable[Family], noise: float) -> list[Case]:
    runs = [
        (family, rewards, family.play(tuned, rewards))
        for family in families
        for rewards in map(family.rewards, _leads(tuned, family))
    ]
    runs.sort(key=lambda entry: entry[2].size)
    # A slip at a time, as loops remember what they computed for their last parameters.
    departures = [
        [_departure(run, family.play(slip, rewards)) for family, rewards, run in runs]
        for slip in _slips(tuned)
    ]
    exposed, cases = set[Hashable](), []
    for (family, rewards, run), *own in zip(runs, *departures, strict=True):
        own.append(_departure(run, family.play(tuned, _tilted(rewards, noise))))
        marks: set[Hashable] = {*enumerate(own), run.answer is None}
        if run.size <= _SHORT:
            marks |= {(mark, family.style, run.size.bit_length()) for mark in marks}
        if not marks <= exposed:
            exposed |= marks
            cases.append(run.case())
    return cases


def on_lattice(values: Floats, scale: float, bits: int) -> Floats:
    """Multiples of a power of 2 near scale/2^bits, so that sums and 1 − x are exact in any port."""
    step = 2.0 ** (round(math.log2(scale)) - bits)
    return np.round(values / step) * step + 0.0


def _leads(tuned: Tuned, family: Family) -> list[float]:
    """None at all; and one on each side of the edge and one well past it, if there is an edge."""

    def stops(power: float) -> bool:
        return family.play(tuned, family.rewards(2**power)).answer is not None

    low, high = _LEADS
    if stops(low) or not stops(high):
        return [0.0, 1.0]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if stops(middle) else (middle, high)
    return [0.0, 2**low, 2**high, 1.5 * 2**high]


def _slips(tuned: Tuned) -> Iterator[Tuned]:
    algorithm, values = tuned.configuration.algorithm, tuned.configuration.parameters
    for parameter in (p for p in algorithm.parameters if p.matters(values)):
        for value in _near(values[parameter.name]):
            with contextlib.suppress(ValueError):  # out of its range
                changed = values | {parameter.name: parameter.parse(value)}
                yield replace(tuned, configuration=Configuration(algorithm, changed))
    if tuned.tolerance:
        yield from (replace(tuned, tolerance=tuned.tolerance * nudge) for nudge in _NUDGES)
    if rounds := tuned.rounds:
        for name in ("multiple_of", "min_rounds", "swings", "keep_control"):
            for value in _near(getattr(rounds, name)):
                if value is False or value:  # no count of 0
                    yield replace(tuned, rounds=rounds.model_copy(update={name: value}))


def _near(value: Value) -> list[Value]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value - 1, value + 1, 2 * value]
    return [value * nudge for nudge in _NUDGES] if isinstance(value, float) and value else []


def _tilted(rewards: Floats, noise: float) -> Floats:
    """Ties now go to the highest number. Rewards from 0 to 1 stay there."""
    rank = np.arange(len(rewards)).reshape(-1, *[1] * (rewards.ndim - 1)) / len(rewards)
    tilted: Floats = rewards * (1 - _TILT) + _TILT * min(noise, 1) * rank
    return tilted


def _departure(run: Run, other: Run) -> str:
    if (run.decisions, run.answer) == (other.decisions, other.answer):
        return "none"
    if other.answer is not None and run.decisions.startswith(other.decisions):
        return (
            "answers otherwise"
            if run.answer and run.decisions == other.decisions
            else "stops sooner"
        )
    if run.answer is not None and other.decisions.startswith(run.decisions):
        return "stops later"
    return "decides otherwise"
