"""This module has the usual A/B test, which drops no arm and names the leader at a fixed end.

Studies compare tuned rules with it, to show what they save.
"""

import math

from tuner.algorithms.parameters import Number, Values
from tuner.algorithms.rounds.base import BUDGET, HEAD_START, RoundsAlgorithm, shared_steps
from tuner.core.arrays import Floats
from tuner.core.standings import Standings, answer, rounds

# The test lasts this many rounds unless it is told otherwise: two weeks, if a round is a day.
_USUAL_ROUNDS = 14


def even_split(s: Standings, parameters: Floats, scratch: Floats) -> None:
    """Name the best arms so far as the answer, once the planned number of rounds is over."""
    planned, _head_start, budget = parameters
    # If only a budget of samples is given, no end is planned here. The loop that calls this
    # function ends the run when the budget is spent.
    if math.isnan(planned):
        planned = _USUAL_ROUNDS if math.isnan(budget) else math.inf
    if rounds(s) >= planned:
        answer(s)


def _steps(p: Values) -> list[str]:
    if p["budget"] and not p["rounds"]:
        return ["Drop no arm.", *shared_steps(p)]
    return [f"Answer the leaders after {p['rounds'] or _USUAL_ROUNDS} rounds.", *shared_steps(p)]


EVEN_SPLIT = RoundsAlgorithm(
    name="even_split",
    source="Bechhofer 1954; Dunnett 1955",
    parameters=(
        Number(
            "rounds",
            None,
            f"how many it plays; null means all that `budget` pays for, or else {_USUAL_ROUNDS}",
            whole=True,
            at_least=1,
            safer="higher",
        ),
        HEAD_START,
        BUDGET,
    ),
    steps=_steps,
    step=even_split,
)
