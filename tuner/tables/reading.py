"""A `Reading` says what a table's columns mean, such as `arm="variant", reward="revenue"`.

Its keys are the same in a space file (the YAML file that describes a study), as keywords in Python
and as options of a command. An arm is one of the alternatives being compared, and a reward is one
measured result. The user may give some of the keys, and the package `suggesting` then works out the
rest from the table.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import Field

from tuner.errors import InputError
from tuner.schema import AnyCase, Mistake, Real, Schema, Text

# A table's shape is the set of keys that name its results. These are all the valid shapes.
SHAPES = (
    ("reward",),  # Each row is one observation.
    ("successes", "trials"),
    ("success_rate", "trials"),
    ("count", "mean", "sd"),
    ("count", "mean", "variance"),
    ("counts",),  # Each rating has a column, which counts how often it was given.
    ("rewards",),  # Each arm has a column of observations.
)
RESULT_KEYS = (
    *("reward", "successes", "success_rate", "trials"),
    *("count", "mean", "sd", "variance", "counts", "rewards"),
)
# These keys name columns that say whose result a row is, or whether it counts.
LABEL_KEYS = ("arm", "group", "round", "item", "unit", "epoch", "error")
# Only these keys apply to scores, where all arms are tried on the same test items.
SCORE_KEYS = ("arm", "item", "reward", "rewards", "epoch", "error", "missing", "skip", "sheet")
NO_COLUMN = "-"  # As an option's value, this says that the table has no such column.
# If the user answers NO_COLUMN for one of these keys, the space file stores that "denial". The user
# is then not asked again when the tuned rule reads the log of a real experiment.
DENIABLE_KEYS = ("unit", "group", "error")


class ColumnOptions(TypedDict, total=False):
    """The keywords of every function that takes a table. `Reading` explains what they mean.

    Columns that the caller does not name are recognised by their names and values.
    """

    arm: str | None
    reward: str | None
    successes: str | None
    success_rate: str | None
    trials: str | None
    count: str | None
    mean: str | None
    sd: str | None
    variance: str | None
    rewards: Sequence[str] | None
    counts: Mapping[str, float] | None
    group: str | None
    round: str | None
    item: str | None
    unit: str | None
    combine: str | None
    epoch: str | None
    error: str | None
    cumulative: bool | None
    sheet: str | None
    maximize: bool | None  # Larger is better, even if the column has a name such as latency.


class Reading(Schema):
    """The meaning of a table's columns. A key's value is a column's name, unless noted below."""

    arm: Text | None = None
    item: Text | None = None  # An item is a test case, such as a question, that all arms meet.
    # `reward` is for a row per observation. The keys from `successes` to `variance` are for rows
    # that each sum up many observations, and `SHAPES` lists which of them go together.
    reward: Text | None = None
    successes: Text | None = None
    success_rate: Text | None = None
    trials: Text | None = None
    # This maps the column of each rating to the reward that the rating is worth.
    counts: Annotated[dict[Text, Real], Field(min_length=2)] | None = None
    count: Text | None = None
    mean: Text | None = None
    sd: Text | None = None
    variance: Text | None = None
    # This lists the columns of results, if each arm has its own.
    rewards: Annotated[list[Text], Field(min_length=2)] | None = None
    group: Text | None = None  # This column tells separate experiments apart.
    round: Text | None = None  # This column holds the day, or some other period.
    unit: Text | None = None  # A unit is what was randomised. Its rows are one observation.
    # This says how the rewards in the rows of one unit become one reward.
    combine: Annotated[Literal["max", "sum", "mean"], AnyCase] | None = None
    epoch: Text | None = None  # This column numbers an arm's tries on an item, to be averaged.
    error: Text | None = None  # This column marks the failed calls, which have no result.
    cumulative: bool | None = None  # True means running totals, and None that nobody has said.
    # This maps a column to some texts. Rows that have one of them there are left out.
    skip: dict[Text, list[str]] | None = None
    distinct: list[Text] | None = None  # Rows that agree in these columns count once.
    # This says what to do with the items on which some arm has no score.
    missing: Annotated[Literal["refuse", "drop_items"], AnyCase] | None = None
    sheet: Text | None = None  # This is the name of a workbook's sheet.

    @property
    def shape(self) -> tuple[str, ...]:
        """The keys that name results. In a valid reading, they are one of `SHAPES`."""
        return tuple(key for key in RESULT_KEYS if getattr(self, key))

    @property
    def is_totalled(self) -> bool:
        """Whether a row stands for many observations."""
        return not (self.reward or self.rewards)

    @property
    def has_standard_names(self) -> bool:
        """Whether each column of results has its key's name, as in the logs that we write."""
        return self.results() == [*self.shape]

    @property
    def metric(self) -> str | None:
        """The column of rewards, successes, success rates or means, if the table has one."""
        return self.reward or self.successes or self.success_rate or self.mean

    def as_keys(self) -> dict[str, Any]:
        """Return the keys that are set, without any that a subclass adds."""
        return self.model_dump(include={*Reading.model_fields}, exclude_none=True)

    def without_denials(self) -> Self:
        """Return the reading with None in place of each stored `NO_COLUMN`."""
        denied = [key for key in DENIABLE_KEYS if getattr(self, key) == NO_COLUMN]
        return self.model_copy(update=dict.fromkeys(denied))

    def results(self) -> list[str]:
        """Return the names of the columns that hold results."""
        return columns_in(self.as_keys(), RESULT_KEYS)

    def used(self) -> list[str]:
        """Return the columns that the reading gives for `RESULT_KEYS` and `LABEL_KEYS`."""
        return columns_in(self.as_keys())

    def measure(self) -> str | None:
        """Return what was measured in the table's own words, such as "orders ÷ visitors".

        Return None if the columns' names do not say, as when they are just `successes` and
        `trials`.
        """
        if self.has_standard_names:
            return None
        return f"{self.successes} ÷ {self.trials}" if self.successes else self.metric

    def check(self) -> None:
        """Raise `Mistake` unless the keys describe a table of independent samples."""
        self._refuse({"item", "epoch", "missing"}, "is for scores on shared items.")
        if self.shape not in SHAPES:
            raise Mistake(
                (),
                "needs exactly one of: `reward` (a row per observation), `trials` with `successes` "
                "or `success_rate`, `count` and `mean` with `sd` or `variance`, `counts` (a column "
                "per rating), or `rewards` (a column per arm).",
            )
        if bool(self.arm) == bool(self.rewards):
            problem = "has no use beside `rewards`." if self.arm else "is missing. Add it."
            raise Mistake(("arm",), problem)
        if self.cumulative and not self.is_totalled:
            raise Mistake(
                ("cumulative",),
                "needs successes and trials, or a count with a mean and its standard deviation. "
                "Single results, and sums without their spread, cannot be running totals.",
            )
        if not self.reward:
            self._refuse({"unit", "combine", "error"}, "needs a row per observation.")
        if self.unit and not self.combine:
            raise Mistake(("combine",), "is missing. Add max, sum or mean, for a unit's rows.")
        self._refuse_double_use()

    def check_scores(self) -> None:
        """Raise `Mistake` unless the keys describe a table of scores on shared items."""
        self._refuse({*Reading.model_fields} - {*SCORE_KEYS}, "does not go with scores by item.")
        is_long = bool(self.arm and self.item)
        if is_long != bool(self.reward) or (is_long and self.rewards):
            raise Mistake(
                (),
                "needs `arm`, `item` and `reward` for a row per score, at most `item` for a column "
                "per candidate, or only `arm` for a row per candidate.",
            )
        self._refuse_double_use()

    def _refuse(self, keys: set[str], problem: str) -> None:
        """Raise `Mistake` if any of these keys is set."""
        for key in sorted(keys & self.as_keys().keys()):
            raise Mistake((key,), problem)

    def _refuse_double_use(self) -> None:
        if len({*self.used()}) < len(self.used()):
            raise Mistake((), "uses one column for two purposes. Name a different one for each.")


def columns_in(
    keys: Mapping[str, Any], among: Sequence[str] = (*LABEL_KEYS, *RESULT_KEYS)
) -> list[str]:
    """Return the columns that `keys`, a reading as a dict, names under the keys in `among`."""
    values = (keys[key] for key in among if keys.get(key) not in (None, NO_COLUMN))
    return [name for x in values for name in ([x] if isinstance(x, str) else x)]


def given_columns(options: Mapping[str, Any]) -> dict[str, Any]:
    """Validate a caller's `ColumnOptions`, and return those that are not None."""
    given = {key: x for key, x in options.items() if x is not None}
    direction = {"maximize": True} if given.pop("maximize", None) else {}
    with blaming_options():
        return Reading.read(given).as_keys() | direction


@contextlib.contextmanager
def blaming_options() -> Iterator[None]:
    """Within this block, report a `Mistake` in a key as an error in the option of that name."""
    try:
        yield
    except Mistake as mistake:
        raise option_error(mistake) from None


def option_error(mistake: Mistake) -> InputError:
    """Return the mistake as an error about an option, such as --success-rate for `success_rate`."""
    option = "".join(f"--{key}".replace("_", "-") for key in mistake.location[:1])
    return InputError(f"{option or 'The choice of columns'} {mistake.message}")
