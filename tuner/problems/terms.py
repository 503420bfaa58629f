"""What a problem takes from the rest of its space file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from tuner.problems.direction import Direction
from tuner.schema import Schema, Text, Whole

MOST_ARMS_IN_ROUNDS = 2000  # each pair of them has its sums

_Samples = Annotated[Whole, Field(ge=1, le=10**12)]


class Rounds(Schema):
    total: _Samples | None = None  # split among the survivors
    per_arm: _Samples | None = None
    name: Text = "round"
    multiple_of: Annotated[Whole, Field(ge=1, le=10_000)] = 1  # only then may an arm be dropped

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if (self.total is None) == (self.per_arm is None):
            raise ValueError(
                "needs either `total` (a round's samples, split among the surviving arms) or "
                "`per_arm` (the samples of each)."
            )
        return self

    @property
    def meaning(self) -> dict[str, int]:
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
