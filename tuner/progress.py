"""The interface through which a long job reports its progress, without knowing who shows it.

A job calls `advance = progress("Searching", total)` at the start of each stage, and then
`advance(amount, note)` after each piece of work. `tuner.views.progress` shows that in a terminal.
"""

from collections.abc import Callable
from typing import Protocol


class Advance(Protocol):
    def __call__(self, amount: float, note: str) -> None:
        """Report the amount just done, and a short note on the state of things."""


Progress = Callable[[str, float], Advance]
"""A function of this type starts a stage, given its title and its total amount of work."""


def silent(title: str, total: float) -> Advance:
    """Start a stage whose progress is shown nowhere."""
    return lambda amount, note: None
