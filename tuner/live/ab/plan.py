"""What the first morning of a test fixes, and the advice that has been given since."""

import contextlib
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from tuner.errors import InputError
from tuner.files import read_text
from tuner.schema import Mistake, Positive, Real, Schema, Text, Whole
from tuner.shell import flags
from tuner.tables.cells import plain
from tuner.tables.reading import option_error

_MOST_BYTES = 5_000_000
_FREE_TO_CHANGE = {"split", "uneven_split", "withdrawn", "name"}
# Later rows may show a need for these, which the first morning's did not.
_REPAIRS = {"unit", "combine", "cumulative", "group", "error", "sheet"}


class Size(NamedTuple):
    """A difference, as it is or as a share of the control's mean."""

    value: float
    is_share: bool

    @staticmethod
    def of(text: str | float) -> "Size":
        text = str(text).strip().replace("−", "-")
        is_share = text.endswith("%")
        value = float(text.removesuffix("%"))
        if not abs(value) < 1e15:
            raise ValueError(text)
        return Size(value / 100 if is_share else value, is_share)

    def beside(self, mean: float) -> float:
        return self.value * abs(mean) if self.is_share else self.value

    def __str__(self) -> str:
        return f"{100 * self.value:.10g}%" if self.is_share else f"{self.value:.10g}"


class Limit(NamedTuple):
    """Of a guardrail: how far its column may rise, or with a minus sign, fall."""

    column: str
    size: Size

    @staticmethod
    def of(text: str) -> "Limit":
        if found := re.fullmatch(r"(.+):\s*([-+−].+)", text.strip()):
            with contextlib.suppress(ValueError):
                return Limit(found[1].strip(), Size.of(found[2]))
        raise InputError(
            f"Cannot read --guardrail {text}. Write latency:+5% if that column may not rise by "
            "more, or orders:-1% if it may not fall by more."
        )

    @property
    def sign(self) -> int:
        return int(math.copysign(1, self.size.value))

    @property
    def bound(self) -> str:
        return f"{'+' if self.sign > 0 else ''}{self.size}"

    def __str__(self) -> str:
        return f"{self.column}:{self.bound}"


class Options(Schema):
    """Those of `decide`, besides the ones that name the metric's columns."""

    control: Text | None = None
    tolerance: Text | None = None
    delta: Annotated[Real, Field(ge=0.001, le=0.3)] = 0.05
    minimize: bool = False
    covariate: Text | None = None
    per: Text | None = None
    guardrail: list[Text] = Field(default_factory=list)
    window: Annotated[Whole, Field(ge=0, le=365)] = 0
    split: dict[Text, Positive] | None = None
    uneven_split: bool = False
    withdrawn: list[Text] = Field(default_factory=list)
    name: Text | None = None
    revised: bool = Field(False, exclude=True)  # of one call, so no plan keeps it

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """With each size spelt in one way, so that two spellings are not taken for a change."""
        given = {key: arguments[key] for key in cls.model_fields}
        for key in ("guardrail", "withdrawn"):
            values = given[key] if isinstance(given[key], list | tuple | set) else [given[key]]
            given[key] = [x for x in values if x is not None] or None
        if given["guardrail"]:
            given["guardrail"] = sorted({str(Limit.of(str(x))) for x in given["guardrail"]})
        if given["tolerance"] is not None:
            given["tolerance"] = str(_tolerance(given["tolerance"]))
        try:
            return cls.read({key: x for key, x in given.items() if x is not None})
        except Mistake as mistake:
            raise option_error(mistake) from None

    @property
    def limits(self) -> list[Limit]:
        return [*map(Limit.of, self.guardrail)]


class Drop(Schema):
    round: Annotated[Whole, Field(ge=1)]  # its place in the export
    beaten_by: str | None = None
    broke: str | None = None  # a guardrail's column


class Advice(Schema):
    """It stands, whatever results come late."""

    rounds: Annotated[Whole, Field(ge=0)] = 0  # so many of the export have been judged
    drops: dict[str, Drop] = Field(default_factory=dict)
    tolerance: Positive | None = None  # as a difference, once an arm could be dropped
    waiting: str | None = None  # the arm that has won, but for its guardrails
    sums: dict[str, float] = Field(default_factory=dict)  # by arm, to notice that they change
    # By arm, the count and the sum of each of its first rounds, to notice another test's export.
    first_rounds: dict[str, list[tuple[float, float]]] = Field(default_factory=dict)


class Plan(Schema):
    plan_format: Literal[1]
    options: Options
    columns: dict[str, Any]
    arms: list[str]
    start: int | str  # the first round: its day, or else its label
    advice: Advice
    rule: dict[str, Any]


def read_plan(path: Path) -> Plan | None:
    if not path.exists():
        return None
    try:
        return Plan.read(json.loads(read_text(path, _MOST_BYTES)))
    except (Mistake, json.JSONDecodeError, RecursionError):
        raise InputError(
            f"{path} is not a plan that this version of `tune decide` wrote. Name another file "
            "with --plan."
        ) from None


def how_to_start_over(path: Path | None) -> str:
    if not path:
        return ""
    return f" To start over, on days that you have not looked at, delete {path} or add --plan FILE."


def continued(
    plan: Plan, path: Path | None, options: Options, columns: Mapping[str, Any]
) -> tuple[Options, dict[str, Any]]:
    """The plan's options and columns, with what may be added to them in mid-test."""
    said = options.model_dump(exclude_unset=True)
    fixed = plan.options.model_dump(exclude=_FREE_TO_CHANGE) | plan.columns
    for key, value in (said | dict(columns)).items():
        is_new = key not in fixed and key in (*_FREE_TO_CHANGE, *_REPAIRS, "maximize")
        if not is_new and _spelt(key, value) != _spelt(key, fixed.get(key)):
            was = f"with {as_flags({key: fixed[key]})}" if fixed.get(key) else "without it"
            raise InputError(
                f"Cannot go on with {as_flags({key: value})}: this test began {was}, and a change "
                f"in mid-test voids its guarantee. Leave it out.{how_to_start_over(path)}"
            )
    said = {key: x for key, x in said.items() if key in _FREE_TO_CHANGE}
    said["withdrawn"] = sorted({*plan.options.withdrawn, *options.withdrawn})
    return plan.options.model_copy(update=said), dict(columns) | plan.columns


def as_flags(options: Mapping[str, Any]) -> str:
    """Guardrails are repeated, and no list."""
    limits = (flags(guardrail=limit) for limit in options.get("guardrail", []))
    return " ".join([flags(**{**options, "guardrail": None}), *limits]).strip()


def _tolerance(given: str | float) -> Size:
    with contextlib.suppress(ValueError):
        if (size := Size.of(given)).value > 0:
            return size
    raise InputError(f"--tolerance must be above 0, such as 0.005 or 5%, not {given}.")


def _spelt(key: str, value: object) -> str:
    """Columns are found in any case, and arms are not."""
    return str(value) if key == "control" else plain(str("-" if value is None else value))
