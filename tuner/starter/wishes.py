"""What the user asks of a first space file, beside a pilot's columns."""

import warnings
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field

from tuner.errors import InputError, InputWarning
from tuner.problems.direction import Direction
from tuner.problems.item_families import ItemCount
from tuner.problems.terms import MOST_ARMS_IN_ROUNDS, Terms
from tuner.schema import Mistake, Real, Schema, Text, Whole


class Wishes(Schema):
    tolerance: float | None = None
    minimize: bool | None = None
    guard: bool | None = None  # None leaves it to the kind of experiment
    control: Text | None = None
    top: Annotated[Whole, Field(ge=1)] | None = None
    arms: Annotated[Whole, Field(ge=2, le=MOST_ARMS_IN_ROUNDS)] | None = None
    items: ItemCount | None = None
    rate: Real | None = None
    per_round: Annotated[Whole, Field(ge=1, le=10**10)] | None = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        try:
            wishes = cls.read(options)
        except Mistake as mistake:
            raise as_error(mistake) from None
        if wishes.tolerance is not None and not 0 < wishes.tolerance < 1e15:
            raise InputError(f"--tolerance must be above 0, not {wishes.tolerance:g}.")
        if wishes.rate is not None and not 0 < wishes.rate < 1:
            raise InputError("--rate must lie between 0 and 1. For 4.5%, write 0.045.")
        if wishes.control and (wishes.top or 1) > 1:
            raise InputError("--top cannot go with --control, which one arm must beat.")
        return wishes

    @property
    def direction(self) -> Direction:
        return "minimize" if self.minimize else "maximize"

    @property
    def terms(self) -> Terms:
        return Terms(direction=self.direction, control=bool(self.control))

    def refuse(self, keys: Iterable[str], reason: str) -> None:
        for key in keys:
            if getattr(self, key) is not None:
                raise as_error(Mistake((key,), reason))

    def check_arms(self, fewest: int, most: int) -> None:
        if most > MOST_ARMS_IN_ROUNDS:
            limit = f"Rounds take up to {MOST_ARMS_IN_ROUNDS:,} arms"
            raise InputError(f"{limit}, not {most:,}. Say how many will compete with --arms.")
        if fewest <= (self.top or 1):
            raise InputError(f"--top must be below the number of arms, which is {fewest:,}.")


def as_error(mistake: Mistake) -> InputError:
    """Of the option that has the key's name."""
    option = "".join(f"--{key}".replace("_", "-") for key in mistake.location[:1])
    return InputError(f"{option or 'The choice of columns'} {mistake.message}")


def raised(*doubts: str | None) -> list[str]:
    """Those that there are, once they have been raised as warnings."""
    for doubt in filter(None, doubts):
        warnings.warn(doubt, InputWarning, stacklevel=4)
    return list(filter(None, doubts))
