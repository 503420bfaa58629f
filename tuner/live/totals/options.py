"""Checks the options of `tune decide`, and spells each in one standard way.

A test's plan stores its options, and refuses a later call that changes them. The standard spelling
makes sure that `--tolerance 5e-3` is not taken for a change from `--tolerance 0.005`.
"""

import contextlib
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from tuner.errors import InputError
from tuner.schema import AnyCase, Positive, Real, Schema, Text, Whole
from tuner.tables.reading import blaming_options

# A statistic says how to read the column of a guardrail or of a further metric, which is one that
# --also shows but that decides nothing. Several rows of one user are combined by their sum, mean or
# max. A row of daily totals holds a sum or a mean over its users, or a count of the users to whom
# something happened.
Statistic = Literal["sum", "mean", "max", "count"]
Split = dict[Text, Positive]  # A split gives each arm's part of the traffic, such as 90 and 10.

_COLUMN = re.compile(r"(.+?)(?::\s*(sum|mean|max|count))?", re.DOTALL)  # as in revenue:sum
_LIMIT = re.compile(r"(.+):\s*([-+−][^:]+)(?::\s*(sum|mean|max|count))?")  # as in latency:+5%:mean
_SIZE_EXAMPLES = {"tolerance": "0.005 or 5%", "margin": "0.002 or 2%", "cap": "500 or 99.9%"}


class Size(NamedTuple):
    """A size is a difference between means, either absolute or as a share of the control's mean."""

    value: float
    is_share: bool

    @staticmethod
    def of(text: str | float) -> "Size":
        """Read a size such as 0.005 or 5%. Raise `ValueError` for anything else."""
        text = str(text).strip().replace("−", "-")
        is_share = text.endswith("%")
        value = float(text.removesuffix("%"))
        if not abs(value) < 1e15:  # This also refuses NaN.
            raise ValueError(text)
        return Size(value / 100 if is_share else value, is_share)

    def beside(self, mean: float) -> float:
        """Return the size as an absolute difference, given the control's `mean`."""
        return self.value * abs(mean) if self.is_share else self.value

    def __str__(self) -> str:
        return f"{100 * self.value:.10g}%" if self.is_share else f"{self.value:.10g}"


class Limit(NamedTuple):
    """A guardrail's limit says how far a column's mean may rise, or if it is negative, fall."""

    column: str
    size: Size
    statistic: str | None = None

    @staticmethod
    def of(text: str) -> "Limit":
        """Read a guardrail such as latency:+5% or latency:+5%:mean."""
        if found := _LIMIT.fullmatch(text.strip()):
            with contextlib.suppress(ValueError):
                return Limit(found[1].strip(), Size.of(found[2]), found[3])
        raise InputError(
            f"Cannot read --guardrail {text}. Write latency:+5% if that column may not rise by "
            "more, or orders:-1% if it may not fall by more. Add :sum, :mean, :max or :count to "
            "say what the column holds."
        )

    @property
    def sign(self) -> int:
        """Return the sign of the size. It is −1 for a limit of -0, which forbids any fall."""
        return int(math.copysign(1, self.size.value))

    @property
    def bound(self) -> str:
        """Return the size as text that always has a sign, such as +5%."""
        return f"{'+' if self.sign > 0 else ''}{self.size}"

    def __str__(self) -> str:
        return f"{self.column}:{self.bound}"


class PlanOptions(Schema):
    """The options that a plan keeps, each of which is described in `tuner.decide`.

    The options that name the export's columns of arms, dates and results are in `Plan.columns`.
    """

    control: Text | None = None
    tolerance: Text | None = None
    margin: Text | None = None
    delta: Annotated[Real, Field(ge=0.001, le=0.3)] = 0.05
    minimize: bool = False
    covariate: Text | None = None
    per: Text | None = None
    # An ending such as :mean is cut off each entry of `guardrail` and `also`, and kept in
    # `statistics` under the entry's column.
    guardrail: list[Text] = Field(default_factory=list)
    also: list[Text] = Field(default_factory=list)
    statistics: dict[Text, Statistic] = Field(default_factory=dict)
    cap: Text | None = None
    event: Text | None = None
    counted: Annotated[Literal["once", "daily"], AnyCase] | None = None
    min_days: Annotated[Whole, Field(ge=1, le=1000)] | None = None
    skip_day: list[Text] = Field(default_factory=list)
    window: Annotated[Whole, Field(ge=0, le=365)] = 0
    # This has the splits that the current call states. The key is a split's first day as the user
    # typed it, or "" if no day was given. This field is not stored, since `Plan.splits` keeps the
    # splits of all calls.
    split: dict[str, Split] = Field(default_factory=dict, exclude=True)
    uneven_split: bool = False
    withdrawn: list[Text] = Field(default_factory=list)
    name: Text | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the options out of the `arguments` of `decide`. One that is None counts as unset."""
        given: dict[str, Any] = {key: arguments.get(key) for key in cls.model_fields}
        limits = [*map(Limit.of, _texts(given["guardrail"]))]
        also = [x.groups() for text in _texts(given["also"]) if (x := _COLUMN.fullmatch(text))]
        endings = [*also, *((x.column, x.statistic) for x in limits)]
        given |= {
            "guardrail": sorted({*map(str, limits)}) or None,
            "also": [*dict.fromkeys(column for column, _ in also)] or None,
            "statistics": {column: ending for column, ending in endings if ending} or None,
            "withdrawn": _texts(given["withdrawn"]) or None,
            "skip_day": _texts(given["skip_day"]) or None,
        }
        given |= {key: _size(key, given[key]) for key in _SIZE_EXAMPLES if given[key] is not None}
        if given["tolerance"] and given["margin"]:
            raise InputError(
                "Give either --tolerance, to look for a gain, or --margin, to rule out a loss."
            )
        if isinstance(split := given["split"], Mapping):
            is_dated = all(isinstance(x, Mapping) for x in split.values())
            given["split"] = {str(x): split[x] for x in split} if is_dated else {"": split}
        with blaming_options():
            return cls.read({key: x for key, x in given.items() if x is not None})

    def spelt_with(self, statistics: Mapping[str, str]) -> dict[str, list[str]]:
        """Return `guardrail` and `also` as a user types them, with these statistics as endings."""
        endings = {column: f":{statistic}" for column, statistic in statistics.items()}
        spelt = {
            "guardrail": [str(limit) + endings.get(limit.column, "") for limit in self.limits],
            "also": [column + endings.get(column, "") for column in self.also],
        }
        return {key: texts for key, texts in spelt.items() if texts}

    @property
    def size(self) -> Size:
        """Return the tolerance, or the margin that was given in its place."""
        return Size.of(str(self.margin or self.tolerance))

    @property
    def limits(self) -> list[Limit]:
        return [*map(Limit.of, self.guardrail)]

    @property
    def other_columns(self) -> list[str]:
        """Return the columns of the guardrails and of the further metrics."""
        return [*(x.column for x in self.limits), *self.also]


def _texts(given: object) -> list[str]:
    """Return an option that may be None, one value or several as a list of texts."""
    values = given if isinstance(given, list | tuple | set) else [given]
    return [str(x) for x in values if x is not None]


def _size(key: str, given: str | float) -> str:
    """Check the tolerance, the margin or the cap on large results. Return its standard spelling."""
    with contextlib.suppress(ValueError):
        size = Size.of(given)
        if size.value > 0 and (key == "tolerance" or not size.is_share or size.value < 1):
            return str(size)
    most = "" if key == "tolerance" else " and below 100%"
    raise InputError(f"--{key} must be above 0{most}, such as {_SIZE_EXAMPLES[key]}, not {given}.")
