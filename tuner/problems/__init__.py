"""Families of problem instances, and recorded data."""

from collections.abc import Mapping

from tuner.problems.contextual import RecordedContexts, Sine
from tuner.problems.families import CloseRival, Difficulty, Means, Power, Random, Sparse
from tuner.problems.item_families import Items, Scores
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
    "sine": Sine,
    "scores": Scores,
    "items": Items,
}


def schema_of(family: str, keys: Mapping[str, object]) -> type[Problem]:
    """What reads an entry of `family` that has these `keys`."""
    is_contextual = family == "data" and not {"features", "label"}.isdisjoint(keys)
    return RecordedContexts if is_contextual else FAMILIES[family]
