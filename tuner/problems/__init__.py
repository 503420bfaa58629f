"""The kinds of problem that a space file can list under `problems`, each called a *family*.

A family is a schema for the keys of one entry, such as `{family: random, arms: 5}`. It turns those
keys into a `Source`, the object from which each simulated run draws its true means and its rewards.
Some families make up their arms, and others read them from the user's data.
"""

from collections.abc import Mapping

from tuner.problems.contextual import RecordedContexts, Sine
from tuner.problems.families import CloseRival, Difficulty, Means, Power, Random, Sparse
from tuner.problems.item_families import MadeUpItems, RecordedItems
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
    "scores": RecordedItems,
    "items": MadeUpItems,
}


def schema_of(family: str, keys: Mapping[str, object]) -> type[Problem]:
    """Return the schema that reads a problem of this `family` with these `keys`.

    The family `data` has two schemas, because its table is read differently if the key `features`
    or `label` is given. Each row is then a context.
    """
    is_contextual = family == "data" and not {"features", "label"}.isdisjoint(keys)
    return RecordedContexts if is_contextual else FAMILIES[family]
