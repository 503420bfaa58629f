"""What a problem takes from the rest of its space file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tuner.problems.direction import Direction
from tuner.schema import Real, Schema, Text, Whole

MOST_ARMS_IN_ROUNDS = 2000  # each pair of them has its sums

_Samples = Annotated[Whole, Field(ge=1, le=10**12)]
_Factor = Annotated[Real, Field(ge=1, le=100)]
_WEEK = 7


class Rounds(Schema):
    """As a configuration has them. A space file has other defaults: see `safeguarded`."""

    total: _Samples | None = None  # split among the survivors
    per_arm: _Samples | None = None
    name: Text = "round"
    multiple_of: Annotated[Whole, Field(ge=1, le=10_000)] = 1  # only then may an arm be dropped
    min_rounds: Annotated[Whole, Field(ge=1, le=10_000)] = 1  # before any is
    swings: bool = False  # whether rounds that disagree beyond chance count as noise
    keep_control: bool = False  # whether the control runs until the decision
    # The guard covers so many times more and less:
    guard_traffic: _Factor = 1.0
    guard_rate: _Factor = 1.0

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if (self.total is None) == (self.per_arm is None):
            raise ValueError(
                "needs either `total` (a round's samples, split among the surviving arms) or "
                "`per_arm` (the samples of each)."
            )
        return self

    def safeguarded(self, has_control: bool, is_guarded: bool) -> Self:
        """With what a space file gets, unless it says otherwise."""
        is_daily = self.name.casefold() in ("day", "days")
        usual: dict[str, Any] = {"keep_control": has_control}
        if is_daily:
            usual["min_rounds"] = _WEEK
        if is_daily or self.total:  # the samples come as they will, and are not ordered
            usual["swings"] = True
            usual |= {"guard_traffic": 3.0, "guard_rate": 2.0} if is_guarded else {}
        unsaid = {key: x for key, x in usual.items() if key not in self.model_fields_set}
        return self.model_copy(update=unsaid)

    @property
    def meaning(self) -> dict[str, Any]:
        """All but its name."""
        return self.model_dump(exclude={"name"}, exclude_defaults=True)


@dataclass(frozen=True)
class Terms:
    folder: Path = Path()  # where paths start
    tolerance: float = 0.0
    direction: Direction = "maximize"
    rounds: Rounds | None = None
    control: bool = False  # whether one arm is the incumbent
    top: int = 1  # how many arms an answer has
