"""Reads the entries under a space file's `search`.

An *entry* is an algorithm under a label. Each of its parameters is fixed to one value, searched
over a range or a list of choices, or left at its default. A study searches each entry for its best
*configuration*, which has a value for every parameter.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from tuner.algorithms import Algorithm, Configuration, configure
from tuner.algorithms.parameters import Context, Number, Parameter, Value, Values
from tuner.schema import Location, Mistake, Positive, Real, Schema, shown
from tuner.space.dimensions import Choices, Dimension, Range
from tuner.space.naming import ReadCode, find_algorithm, find_parameters, read_value

_MOST_CHOICES = 100


@dataclass(frozen=True)
class Entry:
    """One algorithm to tune, with the values that its parameters may take."""

    label: str
    algorithm: Algorithm
    fixed: dict[str, Value]
    # These are in the algorithm's order, so that the file's order of keys changes nothing.
    searched: dict[str, Dimension]
    context: Context
    # The search tries these *points* first. A point gives a value to every searched parameter.
    start: tuple[dict[str, Value], ...] = ()
    # This function of all parameters is false for a point that must not be run.
    valid: Callable[[dict[str, Value]], object] | None = None

    def allows(self, values: Mapping[str, Value]) -> bool:
        """Say whether the point with these searched `values` may be run."""
        return not self.valid or bool(self.valid(self.configuration(values).parameters))

    def configuration(self, values: Mapping[str, Value]) -> Configuration:
        """Return the algorithm with its fixed parameters, `values`, and defaults for the rest."""
        return configure(self.algorithm, {**self.fixed, **values}, self.context)

    def extremes(self) -> Iterator[Configuration]:
        """Yield configurations that between them use every choice, and the top of every range.

        If these can all run on a problem, the entry's other configurations are taken to run too.
        """
        highest = {name: dimension.value(1) for name, dimension in self.searched.items()}
        yield self.configuration(highest)
        for name, dimension in self.searched.items():
            if isinstance(dimension, Choices):
                yield from (self.configuration({**highest, name: x}) for x in dimension.values)

    def relevant(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Return `values` without the parameters that have no effect, given the other values."""
        everything = self.configuration(values).parameters
        return {
            parameter.name: values[parameter.name]
            for parameter in self.algorithm.parameters
            if parameter.name in values and parameter.matters(everything)
        }


class _RangeKeys(Schema):
    low: Real
    high: Real
    log: bool = False
    step: Positive | None = None


def read_entry(label: str, content: object, context: Context, read_code: ReadCode) -> Entry:
    """Read an entry, whose `label` is also its algorithm's name unless it has a key `algorithm`."""
    location = ("search", label)
    if not isinstance(content, dict | None):
        raise Mistake(location, f"must hold parameters, or be {{}}, not {shown(content)}.")
    given = dict(content or {})
    name_at = (*location, "algorithm") if "algorithm" in given else location
    algorithm = find_algorithm(given.pop("algorithm", label), name_at, read_code)
    return entry_of(label, algorithm, given, location, context)


def entry_of(
    label: str, algorithm: Algorithm, given: Values, location: Location, context: Context
) -> Entry:
    """Sort the parameters that are `given` for an algorithm into fixed and searched ones."""
    fixed: dict[str, Value] = {}
    searched: dict[str, Dimension] = {}
    for parameter in find_parameters(algorithm, given, location):
        name, at = parameter.name, (*location, parameter.name)
        if not isinstance(given[name], dict | list):
            fixed[name] = read_value(parameter, given[name], at)
        elif (dimension := _read_dimension(parameter, given[name], at)).size == 1:
            fixed[name] = dimension.value(0)
        else:
            searched[name] = dimension
    return Entry(label, algorithm, fixed, searched, context)


def _read_dimension(parameter: Parameter, content: object, location: Location) -> Dimension:
    if isinstance(content, list):
        if not 1 <= len(content) <= _MOST_CHOICES:
            raise Mistake(location, f"must list 1 to {_MOST_CHOICES} choices.")
        values = [read_value(parameter, value, (*location, k)) for k, value in enumerate(content)]
        return Choices(tuple(dict.fromkeys(values)))
    if not isinstance(parameter, Number):
        raise Mistake(location, "is not a number, so it has no range. List its choices as [a, b].")
    return _read_range(parameter, _RangeKeys.read(content, location), location)


def _read_range(parameter: Number, given: _RangeKeys, location: Location) -> Dimension:
    low, high, step = given.low, given.high, given.step
    if low > high:
        raise Mistake(location, f"has low {low:g} above high {high:g}. Swap them.")
    if given.log and low <= 0:
        advice = f"Use a small one such as {max(high, 1) / 100:g}, or remove `log: true`."
        raise Mistake(
            (*location, "low"), f"is {low:g}, but a log range needs a positive low. {advice}"
        )
    if given.log and step:
        raise Mistake(location, "has both `log` and `step`. Keep one.")
    # Reading both ends checks that they are values which the parameter may take.
    lowest = read_value(parameter, low, (*location, "low"))
    read_value(parameter, high, (*location, "high"))
    if low == high:
        return Choices((lowest,))
    if step:
        _check_step(parameter, low, high, step, (*location, "step"))
    return Range(low, high, given.log, step, parameter.whole)


def _check_step(parameter: Number, low: float, high: float, step: float, at: Location) -> None:
    if parameter.whole and step != int(step):
        raise Mistake(at, f"must be a whole number, as {parameter.name} is one.")
    steps = (high - low) / step
    if steps > 1e9:
        raise Mistake(at, "is too small for this range. Remove it.")
    if not math.isclose(steps, round(steps), rel_tol=1e-12):
        below = low + math.floor(steps) * step
        raise Mistake(
            at,
            f"never reaches high: steps of {step:g} from {low:g} miss {high:g}. "
            f"Set high to {below:g} or {below + step:g}, or change the step.",
        )
