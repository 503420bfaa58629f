"""This module defines the kinds of parameters that algorithms declare, with limits and defaults.

The reader of space files (the YAML files that describe a study) checks users' values with them, and
`tune algorithms` lists them. The parameters that many rules share are at the end.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

from tuner.errors import suggest

Value = bool | int | float | str | None
# This maps the name of each parameter to its value.
Values = Mapping[str, Any]

# Compiled code gets all parameters as floats, which hold whole numbers up to this size exactly.
_LARGEST = 1e15
_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Context:
    """The values from a space file on which a parameter's default may depend."""

    delta: float  # This share of the answers may be wrong.
    sigma: float  # This is the largest noise among the file's problems.
    tolerance: float  # An answer within this distance of the best mean is correct.


@dataclass(frozen=True)
class Derived:
    """A default that is computed from the space file, or from the parameters that were given."""

    in_words: str
    compute: Callable[[Context, Values], Value]


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Value | Derived  # The user may set a parameter to null only if its default is None.
    meaning: str = ""
    _: KW_ONLY
    # Moving the value in this direction tends to make the rule more accurate.
    safer: Literal["higher", "lower"] | None = None
    # This tells from the values of all parameters whether this one has any effect. For example,
    # `gap_exponent` has none unless `gap_function` is polynomial.
    matters: Callable[[Values], object] = lambda _: True

    def only_if(self, matters: Callable[[Values], object]) -> Self:
        """Return a copy of this parameter that has an effect only where `matters` is true."""
        return replace(self, matters=matters)

    def default_in(self, context: Context, given: Values) -> Value:
        """Return the value to use if this parameter is not among the `given` ones."""
        default = self.default
        return default.compute(context, given) if isinstance(default, Derived) else default

    def parse(self, value: object) -> Value:
        """Convert a user's `value` to this parameter's type, or raise ValueError with advice.

        The caller puts the parameter's name before the message, as in "warmup must be at least 1".
        """
        if value is None and self.default is not None:
            raise ValueError("is empty. Give it a value, or delete it to get the default.")
        return None if value is None else self._parse(value)

    def pack(self, value: Value) -> float:
        """Return `value` as the float that compiled code gets, with NaN for null."""
        return math.nan if value is None else float(value)

    def _parse(self, value: object) -> Value:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Number(Parameter):
    """A numeric parameter. It must be above 0, unless `at_least` sets another limit."""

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
    """A parameter that is true or false."""

    def _parse(self, value: object) -> bool:
        word = str(value).casefold()
        if word not in _SWITCH_WORDS:
            raise ValueError(f"must be true or false, not {value!r}.")
        return _SWITCH_WORDS[word]


@dataclass(frozen=True, kw_only=True)
class Option(Parameter):
    """A parameter that is one of several words. Compiled code gets the word's index."""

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
    "the assumed standard deviation of a reward; u is twice this",
    safer="higher",
)
DELTA = Number(
    "delta",
    Derived("the file's", lambda file, _: file.delta),
    "the δ in its formulas; the study's required accuracy stays as it is",
    below=1,
    safer="lower",
)
WARMUP = Number("warmup", 1, "initial pulls of every arm", whole=True, at_least=1, safer="higher")
