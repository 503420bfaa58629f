"""The form of a rule for rounds: one compiled step."""

from collections.abc import Callable
from dataclasses import dataclass

import numba

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import Number, Values
from tuner.core.arrays import Floats
from tuner.core.standings import STANDINGS_TYPE, Standings

Step = Callable[[Standings, Floats, Floats], None]
"""(standings, parameters, scratch): before the first round, and after each in which it may drop.

`parameters` holds the declared parameters in order, with NaN for null. `scratch` starts as zeros,
and then holds whatever the last step left, in this run or the one before.
"""
STEP_SIGNATURE = numba.void(STANDINGS_TYPE, numba.float64[::1], numba.float64[:, ::1])

Boundary = Callable[[Values, Floats, float, float, int], Floats]
"""(parameters, se², leeway, tolerance, arms): the lead at which a `Step` drops the arm behind."""

# Every rule has these two, and the loop over rounds applies them.
BUDGET = Number("budget", None, "the most samples in all", whole=True, at_least=2, safer="higher")
HEAD_START = Number(
    "head_start", 0.5, "of the control's mean, in tolerances", at_least=0, at_most=1
)
PRIOR = Number("prior", 5.0, "samples' worth of sigma in a variance", at_least=0, safer="higher")


def _budget(p: Values) -> int | None:
    budget: int | None = p["budget"]
    return budget


@dataclass(frozen=True, eq=False, kw_only=True)
class RoundsAlgorithm(Algorithm):
    setting = "rounds"

    step: Step
    scratch: Callable[[int], tuple[int, int]] = lambda n: (0, 0)  # its shape, for n arms
    needs_tolerance: bool = False
    boundary: Boundary | None = None  # none if its length is fixed
    budget: Callable[[Values], int | None] = _budget


def shared_steps(p: Values) -> list[str]:
    steps = ["With a control, its mean counts as {head_start} · τ better than it is."]
    if p["budget"]:
        steps.append(
            "Answer the leaders when the next round would spend more than {budget} in all."
        )
    return steps
