"""Validates the options of `tune init`, besides those that name a table's columns.

The docstring of `tuner.init` says what each option means. The modules that write the space file all
take one `InitOptions`.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field

from tuner.errors import InputError
from tuner.problems.direction import Direction
from tuner.problems.item_families import ItemCount
from tuner.problems.terms import MOST_ARMS_IN_ROUNDS, Terms
from tuner.schema import Mistake, Positive, Real, Schema, Text, Whole
from tuner.tables.reading import Reading, blaming_options, option_error
from tuner.tables.suggesting.question import ask_of_direction

# These options apply only to rules that sample in rounds, and not to those that choose each pull.
IN_ROUNDS = ("control", "top", "arms", "rate", "per_round", "items")


class InitOptions(Schema):
    """The options as the user gave them, with None for a number or name that was left out."""

    tolerance: Positive | None = None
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
        """Return the options, or refuse one that is out of range or conflicts with another."""
        with blaming_options():
            options = cls.read({key: x for key, x in values.items() if x is not None})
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
        """The study's direction and whether it has a control, which simulating a pilot needs."""
        return Terms(direction=self.direction, control=bool(self.control))

    @property
    def has_shortlist(self) -> bool:
        """Whether the answer is several arms, and not just the best."""
        return (self.top or 1) > 1

    @property
    def needs_rounds(self) -> bool:
        return any(getattr(self, key) for key in IN_ROUNDS)

    def refuse(self, keys: Iterable[str], reason: str) -> None:
        """Refuse any of these options that was given. `reason` follows its name in the message."""
        for key in keys:
            if getattr(self, key) is not None:
                raise option_error(Mistake((key,), reason))

    def ask_of_direction(self, reading: Reading) -> None:
        """Ask whether smaller is better, if the user has not said and the result may be a cost.

        That is judged by the name of the column of results, such as `latency`.
        """
        if not (self.minimize or self.maximize):
            ask_of_direction(reading)

    def check_arms(self, fewest: int, most: int) -> None:
        """Refuse more arms than a rule in rounds can take, or too few to choose --top from.

        `fewest` and `most` are the smallest and largest numbers of arms in a simulated experiment.
        """
        if most > MOST_ARMS_IN_ROUNDS:
            raise InputError(
                f"Rounds take up to {MOST_ARMS_IN_ROUNDS:,} arms, not {most:,}. Say how many will "
                "compete with --arms."
            )
        if fewest <= (self.top or 1):
            raise InputError(f"--top must be below the number of arms, which is {fewest:,}.")
