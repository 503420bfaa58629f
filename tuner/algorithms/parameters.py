"""Parameters of algorithms: their types, limits and defaults."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

from tuner.errors import suggest

Value = bool | int | float | str | None
Values = Mapping[str, Any]  # by parameter

_LARGEST = 1e15  # whole numbers up to here are exact as floats
_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Context:
    """What a space file says that defaults may depend on."""

    delta: float
    sigma: float
    tolerance: float


@dataclass(frozen=True)
class Derived:
    """A default that depends on the file, or on the parameters that were given."""

    in_words: str
    compute: Callable[[Context, Values], Value]


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Value | Derived  # a parameter may be null only if this is
    meaning: str = ""
    _: KW_ONLY
    safer: Literal["higher", "lower"] | None = None  # which way buys accuracy, for advice
    # Whether it has any effect, given the switches and options among all the parameters.
    matters: Callable[[Values], object] = lambda _: True

    def only_if(self, matters: Callable[[Values], object]) -> Self:
        return replace(self, matters=matters)

    def parse(self, value: object) -> Value:
        """`value` as this parameter's type. Raises ValueError with advice if it is not allowed."""
        if value is None and self.default is not None:
            raise ValueError("is empty. Give it a value, or delete it to get the default.")
        return None if value is None else self._parse(value)

    def pack(self, value: Value) -> float:
        """`value` as the compiled loop gets it."""
        return math.nan if value is None else float(value)

    def _parse(self, value: object) -> Value:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Number(Parameter):
    """A number above 0, unless `at_least` says otherwise."""

    whole: bool = False
    at_least: float | None = None
    at_most: float = _LARGEST
    below: float = math.inf

    def _parse(self, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"must be a number, not {value!r}. Write it like 0.5 or 1e-3.")
        if self.at_least is None and not value > 0:
            raise ValueError(f"must be above 0, not {value}.")
        if self.at_least is not None and not value >= self.at_least:
            raise ValueError(f"must be at least {self.at_least:g}, not {value}.")
        if not value <= self.at_most:
            raise ValueError(f"must be at most {self.at_most:g}, not {value}.")
        if not value < self.below:
            raise ValueError(f"must be below {self.below:g}, not {value}.")
        if self.whole and value != int(value):
            raise ValueError(f"must be a whole number, not {value}.")
        return int(value) if self.whole else float(value)


@dataclass(frozen=True, kw_only=True)
class Switch(Parameter):
    """True or false."""

    def _parse(self, value: object) -> bool:
        word = str(value).casefold()
        if word not in _SWITCH_WORDS:
            raise ValueError(f"must be true or false, not {value!r}.")
        return _SWITCH_WORDS[word]


@dataclass(frozen=True, kw_only=True)
class Option(Parameter):
    """One of some words. The loop gets its position."""

    options: tuple[str, ...]

    def _parse(self, value: object) -> str:
        word = str(value).casefold()
        if word not in self.options:
            raise ValueError(f"cannot be {value!r}. {suggest(value, self.options)}")
        return word

    def pack(self, value: Value) -> float:
        return math.nan if value is None else self.options.index(str(value))


SIGMA = Number(
    "sigma",
    Derived("the problems' noise", lambda file, _: file.sigma),
    "the noise that it assumes; u is twice this",
    safer="higher",
)
DELTA = Number(
    "delta",
    Derived("the file's", lambda file, _: file.delta),
    "its own δ, which never loosens the constraint",
    below=1,
    safer="lower",
)
WARMUP = Number("warmup", 1, "first pulls of every arm", whole=True, at_least=1, safer="higher")
