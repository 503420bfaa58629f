"""What a table's columns are for: the keys of a `data` problem, and the options that name them."""

from typing import Annotated, Any

from pydantic import Field

from tuner.schema import Mistake, Real, Schema, Text

SHAPES = {
    ("reward",): "a row per observation",
    ("successes", "trials"): "totals",
    ("success_rate", "trials"): "a rate with its count",
    ("count", "mean", "sd"): "a summary",
    ("count", "mean", "variance"): "a summary",
    ("counts",): "a column per rating",
    ("rewards",): "a column per arm",
}
RESULT_KEYS = (
    *("reward", "successes", "success_rate", "trials"),
    *("count", "mean", "sd", "variance", "counts", "rewards"),
)


class Columns(Schema):
    arm: Text | None = None
    reward: Text | None = None
    successes: Text | None = None
    success_rate: Text | None = None
    trials: Text | None = None
    counts: Annotated[dict[Text, Real], Field(min_length=2)] | None = None
    count: Text | None = None
    mean: Text | None = None
    sd: Text | None = None
    variance: Text | None = None
    rewards: Annotated[list[Text], Field(min_length=2)] | None = None
    group: Text | None = None
    round: Text | None = None
    cumulative: bool | None = None  # whether rows hold running totals; None if nobody has said
    skip: dict[Text, list[str]] | None = None  # by column, the cells that mark rows to leave out

    @property
    def shape(self) -> tuple[str, ...]:
        """Its key in `SHAPES`, once checked."""
        return tuple(key for key in RESULT_KEYS if getattr(self, key))

    @property
    def is_totalled(self) -> bool:
        """Whether a row stands for many observations."""
        return not (self.reward or self.rewards)

    @property
    def has_standard_names(self) -> bool:
        return self.results() == [*self.shape]

    def results(self) -> list[str]:
        return names_in({key: getattr(self, key) for key in RESULT_KEYS})

    def measure(self) -> str | None:
        """What a mean is of, if the table has its own words for that."""
        if self.has_standard_names:
            return None
        if self.successes:
            return f"{self.successes} ÷ {self.trials}"
        return self.success_rate or self.mean or self.reward

    def used(self) -> list[str]:
        return [name for name in (self.arm, self.group, self.round) if name] + self.results()

    def check(self) -> None:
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
            raise Mistake(("cumulative",), "needs totals, and these rows are single observations.")
        if len(set(self.used())) < len(self.used()):
            raise Mistake((), "uses one column for two purposes. Name a different one for each.")


def names_in(keys: dict[str, Any]) -> list[str]:
    """The columns that some of `Columns`' keys name."""
    values = (x for x in keys.values() if x and not isinstance(x, bool))
    return [name for x in values for name in ([x] if isinstance(x, str) else x)]


def as_options(keys: dict[str, Any]) -> list[str]:
    """The words on a command line that say the same."""
    words = []
    for key, value in keys.items():
        option = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        elif isinstance(value, dict | list):
            cells = [f"{k}={x:g}" for k, x in value.items()] if isinstance(value, dict) else value
            quoted = ('"' + x.replace('"', '""') + '"' if {*x} & {*',"'} else x for x in cells)
            words += [f"--{option}", ",".join(quoted)]
        elif value is not None:
            words += [f"--{option}", str(value)]
    return [" ".join(word.splitlines()) for word in words]
