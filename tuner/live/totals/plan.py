"""Defines the plan, which is the file in which `tune decide` remembers a test between calls.

The first call fixes the options, the rule, and the meaning of the columns in the export (the user's
table of results), because choosing them after seeing results would void the guarantee. Each call
then adds its advice, such as "stop C", so that results which arrive late cannot rewrite what the
user was told.
"""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from tuner.errors import InputError
from tuner.files import read_text
from tuner.live.totals.options import PlanOptions, Split
from tuner.schema import Mistake, Schema, Whole
from tuner.shell import flags
from tuner.tables.cells import plain

Splits = dict[int, Split]  # Each split is under the index, from 0, of its first day in the export.

FORMAT: Final = 3

_MOST_BYTES = 5_000_000  # A larger file is no plan, and is not read.
_ADDED_TO = ("withdrawn", "skip_day", "also")  # A later call may add to these lists.
_FREE_TO_CHANGE = {*_ADDED_TO, "uneven_split", "name", "statistics", "min_days", "counted"}
# These options say how to read the export's columns. A later call may set one if the plan has no
# value for it. The need for one can show late: a user's id, say, may first repeat on the second
# day.
_MAY_COME_LATE = {"unit", "combine", "cumulative", "group", "error", "sheet", "maximize"}


class Drop(Schema):
    """A drop is the advice to stop one arm, with its reason."""

    round: Annotated[Whole, Field(ge=1)]  # This is the number, from 1, of the arm's last day.
    # The advice rested on results up to this day, which is spelt as in the export.
    day: str | None = None
    beaten_by: str | None = None  # This names the arm that put it out.
    broke: str | None = None  # This names the column of a guardrail that put it out.
    is_harmful: bool = False  # This is true if the arm was shown to be worse than the control.

    @property
    def is_for_harm(self) -> bool:
        """Tell whether the arm was stopped for harming any metric, and not just for trailing."""
        return self.is_harmful or bool(self.broke)


class Advice(Schema):
    """This record has all the advice that has been given so far, and what it rested on."""

    rounds: Annotated[Whole, Field(ge=0)] = 0  # So many days of the export have been judged.
    drops: dict[str, Drop] = Field(default_factory=dict)
    # Each arm has a pair for each call that could have ended the test: its lead over the control,
    # in tolerances, and the squared standard error of that lead. A test tends to stop on a lucky
    # lead, which inflates the final lift, and these pairs are needed to remove that bias. An arm
    # has no entry if the plan may have missed some of its looks.
    looks: dict[str, list[tuple[float, float]]] = Field(default_factory=dict)
    # Each arm has the number of units and the sum of their results on each of its first days. By
    # these, a later call notices if it was given the export of another test.
    first_rounds: dict[str, list[tuple[float, float]]] = Field(default_factory=dict)


class Plan(Schema):
    # Format 1 did not record whether a guardrail's column is read as a sum, a mean, a max or a
    # count (`options.statistics`). That was guessed from the column's name.
    plan_format: Literal[1, 2, 3]
    options: PlanOptions
    columns: dict[str, Any]  # These say what each column holds, as in {"arm": "variant"}.
    arms: list[str]
    # This says where the export starts: the first date as a count of days, or else the first
    # round's label.
    start: int | str
    splits: Splits = Field(default_factory=dict)
    advice: Advice
    rule: dict[str, Any]
    is_tuned: bool = False  # This is true for a rule that the user gave with --rule.
    path: Path | None = Field(None, exclude=True)  # This is None on a test's first call.

    @property
    def start_over(self) -> str:
        """Return a sentence to append to a refusal, or "" if there is no plan file to delete."""
        advice = f"delete {self.path} or add --plan FILE"
        return (
            f" To start over, on days that you have not looked at, {advice}." if self.path else ""
        )

    def continued(
        self, options: PlanOptions, columns: Mapping[str, Any]
    ) -> tuple[PlanOptions, dict[str, Any]]:
        """Merge a later call's options and columns into the plan's. Refuse a forbidden change."""
        given, known = options.model_dump(exclude_unset=True), self.options.statistics
        fixed = self.options.model_dump(exclude=_FREE_TO_CHANGE) | self.columns
        if any(known.get(column, x) != x for column, x in options.statistics.items()):
            # The call reads a column in another way than the plan, such as latency:max in place of
            # latency:mean. Put those endings back on the options, so that the loop below sees the
            # change and refuses it.
            given |= options.spelt_with(options.statistics)
            fixed |= self.options.spelt_with(known)
        for key, value in (given | dict(columns)).items():
            is_new = key not in fixed and key in _FREE_TO_CHANGE | _MAY_COME_LATE
            if not is_new and _comparable(key, value) != _comparable(key, fixed.get(key)):
                was = f"with {flags(**{key: fixed[key]})}" if fixed.get(key) else "without it"
                raise InputError(
                    f"Cannot go on with {flags(**{key: value})}: this test began {was}, and a "
                    f"change in mid-test voids its guarantee. Leave it out.{self.start_over}"
                )
        changes = {key: x for key, x in given.items() if key in _FREE_TO_CHANGE} | {
            **{x: sorted({*getattr(self.options, x), *getattr(options, x)}) for x in _ADDED_TO},
            "split": options.split,
            "statistics": options.statistics | known,
        }
        return self.options.model_copy(update=changes), dict(columns) | self.columns

    def standing_advice(self, options: PlanOptions) -> Advice:
        """Return the earlier advice that still stands under today's `options`.

        If the user leaves out another day, such as one with an outage, the harm that stopped an arm
        may have been on that day. So arms that were stopped for harm are then judged again.
        """
        if {*options.skip_day} <= {*self.options.skip_day}:
            return self.advice
        drops = {arm: x for arm, x in self.advice.drops.items() if not x.is_for_harm}
        return self.advice.model_copy(update={"drops": drops})


def read_plan(path: Path) -> Plan | None:
    """Return the plan that is stored at `path`, or None if there is no such file."""
    if not path.exists():
        return None
    try:
        content = _upgraded(json.loads(read_text(path, _MOST_BYTES)))
        return Plan.read(content).model_copy(update={"path": path})
    except (Mistake, json.JSONDecodeError, RecursionError) as error:
        key = ".".join(map(str, error.location)) if isinstance(error, Mistake) else ""
        raise InputError(
            f"{path} is not a plan that this version of `tune decide` can read"
            f"{key and f': check its key {key}'}. Name another file with --plan FILE."
        ) from None


def _upgraded(content: Any) -> Any:
    """Give the content of a plan of format 1 or 2 the keys of format 3.

    Those formats had one split for the whole test, assumed that each visitor is counted on one day
    only, and kept three more keys in their advice.
    """
    # Damaged content is passed on as it is, since `Plan.read` gives the better message.
    with contextlib.suppress(LookupError, TypeError, AttributeError):
        if content["plan_format"] < FORMAT:
            split = content["options"].pop("split", None)
            content["splits"], content["options"]["counted"] = {0: split} if split else {}, "once"
            for key in ("tolerance", "waiting", "sums"):
                content["advice"].pop(key, None)
    return content


def _comparable(key: str, value: object) -> str:
    """Return an option's value as text. Case matters in the control's name, but not in columns."""
    return str(value) if key == "control" else plain(str("-" if value is None else value))
