"""The values that a search may give one parameter: a `Range` of numbers, or a list of `Choices`.

The search's statistical models work with *positions* from 0 to 1, one for each parameter, so that
all parameters have the same scale. Both classes convert between a value and its position, through
the same methods.
"""

import math
from dataclasses import dataclass

import numpy as np

from tuner.algorithms.parameters import Value
from tuner.core.arrays import Floats


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, perhaps only whole ones or those a `step` apart.

    With `log`, equal distances between positions stand for equal ratios between values.
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None
    whole: bool = False

    @property
    def size(self) -> float:
        """The number of values, which is infinite for a continuous range."""
        step = self.step or (1 if self.whole else None)
        return math.inf if step is None else round((self.high - self.low) / step) + 1

    def __contains__(self, value: Value) -> bool:
        if not isinstance(value, int | float) or not self.low <= value <= self.high:
            return False
        return self.step is None or math.isclose(self.value(self.position(value)), value)

    def position(self, value: Value) -> float:
        """Return the position of `value`, which is 0 at `low` and 1 at `high`."""
        assert isinstance(value, int | float)
        return float(self._positions(np.float64(value)))

    def value(self, position: float) -> float:
        """Return the value at `position`, with few enough digits to be typed again exactly."""
        if not 0 < position < 1:
            exact = self.low if position <= 0 else self.high
        else:
            exact = float(self._values(np.float64(position)))
            if self.step and abs(exact) < 1e-6 * self.step < -self.low:
                # Steps from a negative `low` can miss 0 by a rounding error, as −0.3 + 3·0.1 does.
                return 0 if self.whole else 0.0
            # A value on a step keeps 12 significant digits, which drops only rounding errors. Any
            # other keeps 4, or more if the range is narrow, as from 1000 to 1001.
            digits = 12 if self.size < math.inf else 4 + int(math.log10(self._narrowness))
            exact = min(max(float(f"{exact:.{digits}g}"), self.low), self.high)
        return round(exact) if self.whole else exact

    def all_values(self) -> list[Value]:
        """Return every value of a range whose `size` is finite."""
        return [
            self.value(self.position(x)) for x in np.linspace(self.low, self.high, int(self.size))
        ]

    def snap(self, positions: Floats) -> Floats:
        """Move each position to the nearest one that stands for an allowed value."""
        return np.asarray(self._positions(self._values(positions)))

    @property
    def _narrowness(self) -> float:
        """The size of the range's largest values as a multiple of its width, and at least 1."""
        return max(self.high, -self.low, self.high - self.low) / (self.high - self.low)

    def _values(self, positions: Floats | np.float64) -> Floats | np.float64:
        if self.log:
            values = self.low * (self.high / self.low) ** positions
        else:
            values = self.low + (self.high - self.low) * positions
        if self.size == math.inf:
            return values
        step = self.step or 1
        return self.low + step * np.round((values - self.low) / step)

    def _positions(self, values: Floats | np.float64) -> Floats | np.float64:
        if self.log:
            return np.log(values / self.low) / math.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Choices:
    """A list of values, each of which owns an equal slice of the positions from 0 to 1."""

    values: tuple[Value, ...]

    @property
    def size(self) -> int:
        return len(self.values)

    def __contains__(self, value: Value) -> bool:
        return value in self.values

    def position(self, value: Value) -> float:
        return (self.values.index(value) + 0.5) / self.size

    def value(self, position: float) -> Value:
        return self.values[min(int(position * self.size), self.size - 1)]

    def all_values(self) -> list[Value]:
        return list(self.values)

    def snap(self, positions: Floats) -> Floats:
        return (np.minimum(np.floor(positions * self.size), self.size - 1) + 0.5) / self.size


Dimension = Range | Choices
