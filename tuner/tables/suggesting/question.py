"""Asks whether less of a result is better, if its name, such as `latency`, suggests so.

A name never decides the direction. Larger is better unless the user says otherwise.
"""

from tuner.question import Question
from tuner.tables.reading import Reading
from tuner.tables.vocabulary import SMALLER_IS_BETTER, suggests


def ask_of_direction(reading: Reading) -> None:
    """Ask for the direction if the result looks like a cost. Call this only if none was given."""
    if cost := cost_in(reading):
        choices = [{"minimize": True}, {"maximize": True}]
        raise Question(f"Should the arm with the least {cost!r} win, or the most?", choices)


def cost_in(reading: Reading) -> str | None:
    """Return the measured column if its name suggests that less of it is better, or else None."""
    names = [reading.metric] if reading.metric else reading.rewards or []
    return names[0] if names and all(suggests(x, SMALLER_IS_BETTER) for x in names) else None
