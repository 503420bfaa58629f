"""A table of scores by candidate and item, long or wide."""

from pathlib import Path

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.tables.table import read_table, read_whole_table


def read_scores(
    path: Path, arm: str | None, item: str | None, reward: str | None, drop: bool
) -> tuple[list[str], Floats]:
    """The candidates' names, and their scores as (candidates, items), sorted by name."""
    if arm and item and reward:
        table = read_table(path, [arm, item, reward])
        names, rows = np.unique(table.labels(arm), return_inverse=True)
        items, columns = np.unique(table.names(item), return_inverse=True)
        scores = np.full((len(names), len(items)), np.nan)
        scores[rows, columns] = table.numbers(reward, may_be_empty=True)
        found = names.tolist()
    else:
        table = read_whole_table(path, [item] if item else [], lambda _: True)
        found = [name for name in table.columns if name != item]
        scores = np.array([table.numbers(name, may_be_empty=True) for name in found])
    if np.isnan(scores).any() and not drop:
        raise InputError(f"{path} lacks scores.")
    return found, scores[:, ~np.isnan(scores).any(axis=0)]
