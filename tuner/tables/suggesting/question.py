"""A refusal that lists the ways to go on."""

from collections.abc import Mapping, Sequence
from typing import Any

from tuner.errors import InputError
from tuner.shell import flags
from tuner.tables.reading import Reading
from tuner.tables.vocabulary import SMALLER_IS_BETTER, suggests

_MOST_CHOICES = 8


class Question(InputError):
    """Each of its `choices` holds the options that give one answer."""

    def __init__(self, problem: str, choices: Sequence[Mapping[str, Any]]) -> None:
        super().__init__(problem, choices)
        self.problem, self.choices = problem, choices[:_MOST_CHOICES]
        self.command = ""  # as it was typed, where that is known

    def __str__(self) -> str:
        lead = "Run the one that you mean:" if self.command else "Add the one that you mean:"
        lines = [f"{self.command} {flags(**keys)}".strip() for keys in self.choices]
        return "\n  ".join([f"{self.problem} {lead}", *lines])


def ask_of_direction(reading: Reading) -> None:
    """For a user who has not said which way is better."""
    if cost := cost_in(reading):
        choices = [{"minimize": True}, {"maximize": True}]
        raise Question(f"Should the arm with the least {cost!r} win, or the most?", choices)


def cost_in(reading: Reading) -> str | None:
    """The measured column, if its name says that less of it is better."""
    names = [reading.metric] if reading.metric else reading.rewards or []
    return names[0] if names and all(suggests(x, SMALLER_IS_BETTER) for x in names) else None
