"""This module lists the problems of a stress test, for arms that have fixed means.

A stress test measures a tuned rule on problems that it was not tuned for. Each axis changes one
thing about a scenario of the study, such as its number of arms, in ever larger steps. Every step is
a problem as a space file would list it, so that the user can copy it into one. A problem's key
`vary` holds changes to it, such as a factor on all its gaps or on its noise.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tuner.sampling.base import Axis, Setting
from tuner.simulation.outcomes import ROUNDING
from tuner.simulation.scenario import Scenario

Problem = dict[str, Any]

_MOST_ARMS = 20_000


def axes(setting: Setting, weakest_first: Sequence[Scenario]) -> dict[str, Axis]:
    """Return the axes by name, given the scenarios sorted by the rule's accuracy, lowest first.

    The axes for fewer and more arms start from the scenarios that have the fewest and the most.
    Among equals, the least accurate is taken.
    """
    weakest = weakest_first[0]
    fewest = min(weakest_first, key=lambda scenario: scenario.distribution.arms)
    most = max(weakest_first, key=lambda scenario: scenario.distribution.arms)
    few, many = fewest.distribution.arms, most.distribution.arms
    fewer = sorted({max(few // 2, 2), max(few // 4, 2), min(few, 3), 2} - {few}, reverse=True)
    more = [factor * many for factor in (2, 5, 20, 100) if factor * many <= _MOST_ARMS]
    # Scenarios with a `role` are left out. They are hard cases that the study added to the user's.
    # Their gaps are often just over the tolerance, so that smaller gaps would make every answer
    # correct.
    own = [s for s in weakest_first if not s.role]
    largest = max(own, key=lambda scenario: scenario.distribution.arms)
    rivals = [float(f"{gap:.3g}") for gap in _closer_rivals(setting, largest)]
    return {
        "fewer arms": Axis(fewest, {f"{n:,} arms": _with_arms(fewest, n) for n in fewer}),
        "more arms": Axis(most, {f"{n:,} arms": _with_arms(most, n) for n in more}),
        "smaller gaps": Axis(
            own[0], {f"gaps ÷ {f:g}": scaled(own[0], "gaps", 1 / f) for f in (1.5, 2, 4, 8)}
        ),
        "one close rival": Axis(
            largest, {f"rival gap {x:g}": varied(largest, rival=x) for x in rivals}
        ),
        "more noise": Axis(
            weakest, {f"noise × {f:g}": scaled(weakest, "noise", f) for f in (1.1, 1.25, 1.5, 2, 3)}
        ),
    }


def varied(base: Scenario, **changes: object) -> Problem:
    """Return the problem of `base`, with these `changes` under its key `vary`."""
    return base.problem | {"vary": base.problem.get("vary", {}) | changes}


def scaled(base: Scenario, key: str, factor: float) -> Problem:
    """Return the problem of `base`, with its `key` under `vary` multiplied by `factor`."""
    return varied(base, **{key: short(base.problem.get("vary", {}).get(key, 1) * factor)})


def short(number: float) -> float:
    """Round `number` to four significant digits, so that it is easy to copy into a space file."""
    return float(f"{number:.4g}")


def _with_arms(base: Scenario, arms: int) -> Problem:
    is_own_key = "arms" in base.problem and "vary" not in base.problem
    return base.problem | {"arms": arms} if is_own_key else varied(base, arms=arms)


def _closer_rivals(setting: Setting, base: Scenario) -> list[float]:
    """Return ever smaller gaps for the best of the arms that are wrong answers.

    They go from its usual gap towards the tolerance, below which it would be a correct answer.
    There are none if its usual gap is already at most 1.1 times the tolerance.
    """
    tolerance = base.tolerance
    wrong = [own for gaps in setting.gaps(base) if len(own := gaps[gaps > tolerance + ROUNDING])]
    usual = float(np.median([own.min() for own in wrong])) if wrong else 0
    factors = (1.5, 2, 4, 8) if usual > 1.1 * tolerance else ()
    return [tolerance + (usual - tolerance) / factor for factor in factors]
