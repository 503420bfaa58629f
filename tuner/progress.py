"""How long jobs report their progress, without knowing who listens."""

from collections.abc import Callable

Advance = Callable[[float, str], None]
"""Called with the amount just done, and a short note on the state of things."""

Progress = Callable[[str, float], Advance]
"""Starts a stage, given its title and its total amount."""


def silent(title: str, total: float) -> Advance:
    return lambda amount, note: None
