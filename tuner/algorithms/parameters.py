"""Parameters of algorithms: their types, limits and defaults."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from tuner.errors import suggest

Value = bool | int | float | str | None

_LARGEST = 1e15  # whole numbers up to here are exact as floats
_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Context:
    """What a space file says that defaults may depend on."""

    delta: float
    sigma: float
    tolerance: float


Default = Value | Callable[[Context, Mapping[str, Value]], Value]
"""A value, or a function of the file and of the parameters that were given."""


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    default: Default
    safer: Literal["higher", "lower"] | None = None  # which way buys accuracy, for advice
    # Whether it has any effect, given the switches and options among all the parameters.
    matters: Callable[[Mapping[str, Value]], object] = lambda _: True

    def only_if(self, matters: Callable[[Mapping[str, Value]], object]) -> Self:
        return replace(self, matters=matters)

    def parse(self, value: object) -> Value:
        """`value` as this parameter's type. Raises ValueError with advice if it is not allowed."""
        raise NotImplementedError

    def pack(self, value: Value) -> float:
        """`value` as the compiled loop gets it."""
        return math.nan if value is None else float(value)


@dataclass(frozen=True, kw_only=True)
class Number(Parameter):
    whole: bool = False
    at_least: float | None = None  # None: anything above 0
    below: float = _LARGEST

    def parse(self, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"must be a number, not {value!r}. Write it like 0.5 or 1e-3.")
        if self.at_least is None and not value > 0:
            raise ValueError(f"must be above 0, not {value}.")
        if self.at_least is not None and not value >= self.at_least:
            raise ValueError(f"must be at least {self.at_least:g}, not {value}.")
        if not value < self.below:
            raise ValueError(f"must be below {self.below:g}, not {value}.")
        if self.whole and value != int(value):
            raise ValueError(f"must be a whole number, not {value}.")
        return int(value) if self.whole else float(value)


@dataclass(frozen=True, kw_only=True)
class Switch(Parameter):
    def parse(self, value: object) -> bool:
        word = str(value).casefold()
        if word not in _SWITCH_WORDS:
            raise ValueError(f"must be true or false, not {value!r}.")
        return _SWITCH_WORDS[word]


@dataclass(frozen=True, kw_only=True)
class Option(Parameter):
    options: tuple[str, ...]

    def parse(self, value: object) -> str:
        word = str(value).casefold()
        if word not in self.options:
            raise ValueError(f"cannot be {value!r}. {suggest(value, self.options)}")
        return word

    def pack(self, value: Value) -> float:
        return math.nan if value is None else self.options.index(str(value))


SIGMA = Number(name="sigma", default=lambda file, _: file.sigma, safer="higher")
DELTA = Number(name="delta", default=lambda file, _: file.delta, below=1, safer="lower")
WARMUP = Number(name="warmup", default=1, whole=True, at_least=1, safer="higher")
