"""The fixed design that people use today: no arm is dropped, and the leader wins at the end."""

from tuner.algorithms.parameters import Number
from tuner.algorithms.rounds.base import BUDGET, HEAD_START, RoundsAlgorithm, shared_steps
from tuner.core.arrays import Floats
from tuner.core.standings import Standings, answer, rounds


def even_split(s: Standings, parameters: Floats, scratch: Floats) -> None:
    planned, _head_start, _budget = parameters
    if rounds(s) >= planned:
        answer(s)


EVEN_SPLIT = RoundsAlgorithm(
    name="even_split",
    source="Bechhofer 1954; Dunnett 1955",
    parameters=(
        Number("rounds", 14, "how many it plays", whole=True, at_least=1, safer="higher"),
        HEAD_START,
        BUDGET,
    ),
    steps=lambda p: ("Answer the leaders after {rounds} rounds.", *shared_steps(p)),
    step=even_split,
)
