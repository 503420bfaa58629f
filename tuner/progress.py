"""How long jobs report their progress, without knowing who listens."""

from collections.abc import Callable
from typing import Protocol


class Advance(Protocol):
    def __call__(self, amount: float, note: str) -> None:
        """Report the amount just done, and a short note on the state of things."""


Progress = Callable[[str, float], Advance]
"""Starts a stage, given its title and its total amount."""


def silent(title: str, total: float) -> Advance:
    return lambda amount, note: None
