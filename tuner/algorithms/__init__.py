"""The algorithms. A new one is a file here and a line in `ALGORITHMS`."""

from tuner.algorithms.base import Algorithm
from tuner.algorithms.configuration import Configuration, configure
from tuner.algorithms.heuristic import HEURISTIC
from tuner.algorithms.lil_ucb import LIL_UCB
from tuner.algorithms.top_two import TOP_TWO

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        HEURISTIC,
        LIL_UCB,
        TOP_TWO,
    )
}

__all__ = ["ALGORITHMS", "Algorithm", "Configuration", "configure"]
