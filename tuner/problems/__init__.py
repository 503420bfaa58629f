"""Families of problem instances, and recorded data."""

from tuner.problems.families import CloseRival, Difficulty, Means, Power, Random, Sparse
from tuner.problems.problem import Problem
from tuner.problems.recorded import Recorded

FAMILIES: dict[str, type[Problem]] = {
    "means": Means,
    "difficulty": Difficulty,
    "random": Random,
    "sparse": Sparse,
    "close_rival": CloseRival,
    "power": Power,
    "data": Recorded,
}
