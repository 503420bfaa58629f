"""The options of `tune init`, besides those that name a table's columns."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field

from tuner.errors import InputError
from tuner.problems.direction import Direction
from tuner.problems.item_families import ItemCount
from tuner.problems.terms import MOST_ARMS_IN_ROUNDS, Terms
from tuner.schema import Mistake, Real, Schema, Text, Whole
from tuner.tables.reading import Reading, blaming_options, option_error
from tuner.tables.suggesting.question import ask_of_direction

IN_ROUNDS = ("control", "top", "arms", "rate", "per_round", "items")


class InitOptions(Schema):
    tolerance: float | None = None
    minimize: bool = False
    maximize: bool = False
    guard: bool = True
    one_at_a_time: bool = False
    control: Text | None = None
    top: Annotated[Whole, Field(ge=1)] | None = None
    arms: Annotated[Whole, Field(ge=2, le=MOST_ARMS_IN_ROUNDS)] | None = None
    items: ItemCount | None = None
    rate: Real | None = None
    per_round: Annotated[Whole, Field(ge=1, le=10**10)] | None = None

    @classmethod
    def of(cls, **values: Any) -> Self:
        with blaming_options():
            options = cls.read({key: x for key, x in values.items() if x is not None})
        if options.tolerance is not None and not 0 < options.tolerance < 1e15:
            raise InputError(f"--tolerance must be above 0, not {options.tolerance:g}.")
        if options.rate is not None and not 0 < options.rate < 1:
            raise InputError("--rate must lie between 0 and 1. For 4.5%, write 0.045.")
        if options.control and options.has_shortlist:
            raise InputError("--top cannot go with --control, which one arm must beat.")
        if options.minimize and options.maximize:
            raise InputError("Give either --minimize or --maximize.")
        if options.one_at_a_time:
            options.refuse(IN_ROUNDS, "is for rules in rounds. Remove it, or --one-at-a-time.")
        return options

    @property
    def direction(self) -> Direction:
        return "minimize" if self.minimize else "maximize"

    @property
    def terms(self) -> Terms:
        return Terms(direction=self.direction, control=bool(self.control))

    @property
    def has_shortlist(self) -> bool:
        return (self.top or 1) > 1

    @property
    def needs_rounds(self) -> bool:
        return any(getattr(self, key) for key in IN_ROUNDS)

    def refuse(self, keys: Iterable[str], reason: str) -> None:
        for key in keys:
            if getattr(self, key) is not None:
                raise option_error(Mistake((key,), reason))

    def ask_of_direction(self, reading: Reading) -> None:
        if not (self.minimize or self.maximize):
            ask_of_direction(reading)

    def check_arms(self, fewest: int, most: int) -> None:
        if most > MOST_ARMS_IN_ROUNDS:
            limit = f"Rounds take up to {MOST_ARMS_IN_ROUNDS:,} arms"
            raise InputError(f"{limit}, not {most:,}. Say how many will compete with --arms.")
        if fewest <= (self.top or 1):
            raise InputError(f"--top must be below the number of arms, which is {fewest:,}.")
