"""The keys of a space file that apply to all of its problems, such as `tolerance` and `rounds`.

A *round* is a batch of samples that all remaining arms take together, such as a day's visitors. The
*guard* is the option that also certifies a rule on the hardest means that a search can find.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tuner.problems.direction import Direction
from tuner.schema import Real, Schema, Text, Whole

# The number of arms is limited because a run in rounds keeps sums for every pair of them.
MOST_ARMS_IN_ROUNDS = 2000

_Samples = Annotated[Whole, Field(ge=1, le=10**12)]
_Factor = Annotated[Real, Field(ge=1, le=100)]
_WEEK = 7


class Rounds(Schema):
    """The keys under `rounds`, which say how large a round is and when arms may be dropped.

    The defaults below apply when a stored configuration is read. For a space file, the method
    `safeguarded` replaces some of them with more cautious ones.
    """

    # A round has either `total` samples, which the remaining arms share, or `per_arm` for each.
    total: _Samples | None = None
    per_arm: _Samples | None = None
    name: Text = "round"
    # Arms are dropped only in rounds whose number is a multiple of this.
    multiple_of: Annotated[Whole, Field(ge=1, le=10_000)] = 1
    # No arm is dropped before this round.
    min_rounds: Annotated[Whole, Field(ge=1, le=10_000)] = 1
    # The difference between two arms may vary from round to round by more than their noise
    # explains. If this is true, a rule counts the excess as extra noise.
    swings: bool = False
    # This keeps sampling the control until the decision, even if it is behind.
    keep_control: bool = False
    # The guard also covers rounds that are up to `guard_traffic` times larger or smaller, and
    # Bernoulli means that are up to `guard_rate` times higher or lower.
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
        """Return a copy in which the keys that a space file left out have cautious defaults."""
        is_daily = self.name.casefold() in ("day", "days")
        # Rounds that are days, or that have a `total`, suggest real visitors, of whom nobody
        # controls how many come or of what kind they are.
        is_traffic = is_daily or bool(self.total)
        defaults: dict[str, Any] = {
            "keep_control": has_control,
            "min_rounds": _WEEK if is_daily else 1,
            "swings": is_traffic,
        }
        if is_traffic and is_guarded:
            defaults |= {"guard_traffic": 3.0, "guard_rate": 2.0}
        return self.model_copy(update=defaults | self.model_dump(exclude_unset=True))

    @property
    def meaning(self) -> dict[str, Any]:
        """The keys that affect a run, which are those away from their defaults, except `name`."""
        return self.model_dump(exclude={"name"}, exclude_defaults=True)


@dataclass(frozen=True)
class Terms:
    """What all problems of one space file share."""

    # The paths of data files are relative to this folder.
    folder: Path = Path()
    tolerance: float = 0.0
    direction: Direction = "maximize"
    rounds: Rounds | None = None
    # This says whether one arm is the control, which stays unless another beats it.
    control: bool = False
    # An answer names this many arms.
    top: int = 1
