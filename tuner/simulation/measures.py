"""Checks what one call of a user's simulator returned, and picks out what the study needs.

A simulator returns a dict of named numbers, called *measures*, or else the pair (success, cost).
One measure is the cost. A *constraint* is a limit on the mean or on a quantile of a measure.
"""

import numbers
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tuner.simulation.constraints import LARGEST, Constraint
from tuner.simulation.worker import Misconduct, Run

# A result that is a pair is read as two measures with these names.
COST, SUCCESS = "cost", "success"


class Wanted(NamedTuple):
    """The measures that a study needs from each run of one scenario.

    They are the cost and the measure of each constraint. Without constraints, `success` is needed.
    """

    cost: str = COST
    constraints: Sequence[Constraint] = ()

    def read(self, result: Any) -> Run:
        """Read one run's result, or raise `Misconduct` if a measure is missing or impossible.

        With constraints, the `score` of the returned `Run` says only whether all its values were
        within their limits. Each constraint is judged separately later, from the values in
        `Run.measures`.
        """
        try:
            measures = _as_mapping(result)
            if isinstance(cost := _entry(measures, self.cost), bool):
                raise ValueError(f"The cost, `{self.cost}`, must be a number")
            if not self.constraints:
                return Run(_success(_entry(measures, SUCCESS)), _number(self.cost, cost))
            values = [_within_bounds(c, _entry(measures, c.measure)) for c in self.constraints]
            is_within = [
                not c.is_always_met and (x <= c.limit if c.is_upper else x >= c.limit)
                for c, x in zip(self.constraints, values, strict=True)
            ]
            return Run(all(is_within), _number(self.cost, cost), measures=values)
        except ValueError as advice:
            raise Misconduct(f"the result {reprlib.repr(result)}. {advice}") from None


def _as_mapping(result: Any) -> Mapping[str, Any]:
    if isinstance(result, Mapping):
        return result
    is_array = isinstance(result, np.ndarray) and result.shape == (2,)
    if is_array or (isinstance(result, tuple | list) and len(result) == 2):
        return {SUCCESS: result[0], COST: result[1]}
    raise ValueError("Return a dict of named measures, or the pair (success, cost)")


def _entry(measures: Mapping[str, Any], name: str) -> Any:
    """Return the measure of that name, as a Python number if it is a scalar of numpy's."""
    if name not in measures:
        keys = {COST: "Name its cost with `cost`", SUCCESS: "Say what must hold in `constraints`"}
        advice = keys.get(name, "Every run must return it")
        raise ValueError(
            f"It has no measure `{name}`, only {', '.join(map(str, measures))}. {advice}"
        )
    value = measures[name]
    return value.item() if getattr(value, "shape", None) == () else value


def _success(value: Any) -> float:
    if not (isinstance(value, numbers.Real) and value in (0, 1)):
        raise ValueError("Its success must be True or False")
    return float(value)


def _number(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise ValueError(f"`{name}` must be a number")
    if not abs(float(value)) < LARGEST:
        raise ValueError(f"`{name}` must be finite, also in a run that goes badly")
    return float(value)


def _within_bounds(constraint: Constraint, value: Any) -> float:
    """Return a measure's value, and refuse one outside the `bounds` of a constraint on its mean.

    The bounds are the least and the greatest value that the user said a run can give. The
    certificate's statistical test is valid only if they hold.
    """
    number = _number(constraint.measure, value)
    bounds = constraint.bounds if constraint.quantile is None else None
    if bounds and not bounds[0] <= number <= bounds[1]:
        raise ValueError(
            f"`{constraint.measure}` is {number:g}, outside the `bounds` of its constraint, "
            f"{bounds[0]:g} to {bounds[1]:g}. Give bounds that hold for every run, or "
            '`bounds: "normal"`'
        )
    return number
