"""Asks whether less of a result is better, if its name, such as `latency`, suggests so.

The name only prompts the question, and never answers it. Larger is better unless the user says
otherwise.
"""

from tuner.question import Question
from tuner.tables.reading import Reading
from tuner.tables.vocabulary import SMALLER_IS_BETTER, suggests


def ask_of_direction(reading: Reading) -> None:
    """Ask whether to minimise or maximise, if the result's name suggests a cost.

    Call this only if the user has not said which. `reading` names the table's columns of results.
    """
    if cost := cost_in(reading):
        choices = [{"minimize": True}, {"maximize": True}]
        raise Question(f"Should the arm with the least {cost!r} win, or the most?", choices)


def cost_in(reading: Reading) -> str | None:
    """Return the measured column if its name suggests that less of it is better, or else None.

    If each arm has a column, all their names must suggest so, and the first is returned.
    """
    names = [reading.metric] if reading.metric else reading.rewards or []
    return names[0] if names and all(suggests(x, SMALLER_IS_BETTER) for x in names) else None
