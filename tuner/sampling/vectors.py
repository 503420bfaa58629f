"""This module picks test vectors: cases that expose small mistakes in a port of a rule.

A port is an implementation of the rule in another program. Random cases would rarely catch a
slightly wrong one, so cases are searched for, in a way that needs no knowledge of the rule.

The code for each kind of rule supplies families of runs, in which one arm's lead can be made any
size. Bisection finds the lead at which the rule only just stops within its limit on samples, so
that a small mistake changes the outcome. Each run is then repeated with slips, which are deliberate
mistakes: a parameter that is a little off, a boolean option that is flipped, or ties that go the
other way. A run becomes a test case if some slip changes it in a way that no shorter run showed.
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

_NUDGES = (0.998, 1.002, 1.25)  # A slip multiplies a number by one of these factors.
_LEADS = (-14.0, 14.0)  # Bisection tries leads from 2⁻¹⁴ to 2¹⁴ times the noise.
_BISECTIONS = 15
_TILT = 2.0**-36  # This share of the noise is enough to break a tie, and too little to do more.
# A case that holds up to this many numbers is short. It is kept if it shows something new among the
# cases of its `Family.style` and of about its size. A longer one must show something that no
# shorter case of any style does.
_SHORT = 1500


@dataclass(frozen=True)
class PlayedCase:
    """What a rule did on one set of rewards."""

    # These are the rule's choices, such as its pulls, in order. So a run that differs only by
    # stopping sooner gives a prefix of them.
    decisions: bytes
    answer: object  # This is None if the rule did not stop in time.
    size: int  # The test case would hold about this many numbers.
    case: Callable[[], Case]  # This builds the test case. Most runs never need to.


@dataclass(frozen=True)
class Family:
    """A set of runs whose rewards differ only in the size of a lead."""

    # This labels the kind of run, such as 0/1 rewards with 3 arms. Each style gets its own cases,
    # as it may reach other branches of the rule.
    style: Hashable
    # This takes a lead in units of the noise, and returns rewards with a row for each arm.
    rewards: Callable[[float], Floats]
    play: Callable[[Tuned, Floats], PlayedCase]


def telling_cases(tuned: Tuned, families: Iterable[Family], noise: float) -> list[Case]:
    """Return the test cases of `families` that each expose a slip in a new way, shortest first."""
    runs = [
        (family, rewards, family.play(tuned, rewards))
        for family in families
        for rewards in map(family.rewards, _leads(tuned, family))
    ]
    runs.sort(key=lambda entry: entry[2].size)
    # All runs of one slip are played together, because a rule's cache of computed values is kept
    # only for the parameters that it used last.
    departures = [
        [_departure(run, family.play(slip, rewards)) for family, rewards, run in runs]
        for slip in _slips(tuned)
    ]
    exposed, cases = set[Hashable](), []
    for (family, rewards, run), *own in zip(runs, *departures, strict=True):
        own.append(_departure(run, family.play(tuned, _tilted(rewards, noise))))
        # A mark is something that a case shows: how a certain slip changes it, or whether it stops.
        marks: set[Hashable] = {*enumerate(own), run.answer is None}
        if run.size <= _SHORT:
            marks |= {(mark, family.style, run.size.bit_length()) for mark in marks}
        if not marks <= exposed:
            exposed |= marks
            cases.append(run.case())
    return cases


def on_lattice(values: Floats, scale: float, bits: int) -> Floats:
    """Round `values` to multiples of a power of 2 near scale/2^bits.

    Sums of such values, and 1 − x for such a value x, have no rounding error. So a port gets the
    same results in whatever order it adds them up.
    """
    step = 2.0 ** (round(math.log2(scale)) - bits)
    return np.round(values / step) * step + 0.0


def _leads(tuned: Tuned, family: Family) -> list[float]:
    """Return the leads at which to play a family, in units of the noise.

    They are 0, one on each side of the least lead at which the rule stops in time, and one well
    above that. If the lead makes no difference to whether the rule stops, they are 0 and 1.
    """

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
    """Yield copies of `tuned` that each have one small mistake."""
    algorithm, values = tuned.configuration.algorithm, tuned.configuration.parameters
    for parameter in (p for p in algorithm.parameters if p.matters(values)):
        for value in _near(values[parameter.name]):
            # A value outside the parameter's range is skipped.
            with contextlib.suppress(ValueError):
                changed = values | {parameter.name: parameter.parse(value)}
                yield replace(tuned, configuration=Configuration(algorithm, changed))
    if tuned.tolerance:
        yield from (replace(tuned, tolerance=tuned.tolerance * nudge) for nudge in _NUDGES)
    if rounds := tuned.rounds:
        for name in ("multiple_of", "min_rounds", "swings", "keep_control"):
            for value in _near(getattr(rounds, name)):
                # A count of 0 rounds is not valid, but a boolean option may be False.
                if value is False or value:
                    yield replace(tuned, rounds=rounds.model_copy(update={name: value}))


def _near(value: Value) -> list[Value]:
    """Return the wrong values that a port might use in place of `value`."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value - 1, value + 1, 2 * value]
    return [value * nudge for nudge in _NUDGES] if isinstance(value, float) and value else []


def _tilted(rewards: Floats, noise: float) -> Floats:
    """Return `rewards` with a tiny change that makes the arm of the highest index win any tie.

    Rewards from 0 to 1 stay within that range.
    """
    rank = np.arange(len(rewards)).reshape(-1, *[1] * (rewards.ndim - 1)) / len(rewards)
    tilted: Floats = rewards * (1 - _TILT) + _TILT * min(noise, 1) * rank
    return tilted


def _departure(run: PlayedCase, other: PlayedCase) -> str:
    """Return the way in which the `other` run, which has a slip, differs from the correct `run`."""
    if (run.decisions, run.answer) == (other.decisions, other.answer):
        return "none"
    if other.answer is not None and run.decisions.startswith(other.decisions):
        stops_together = run.answer is not None and run.decisions == other.decisions
        return "answers otherwise" if stops_together else "stops sooner"
    if run.answer is not None and other.decisions.startswith(run.decisions):
        return "stops later"
    return "decides otherwise"
