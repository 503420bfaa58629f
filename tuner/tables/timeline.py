"""A log's rounds in the order of time, and the gaps between them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Integers
from tuner.tables.dates import _times as _instants
from tuner.tables.dates import is_date, round_numbers

_TIME_OF_DAY = re.compile(r"(?<=\d),?(?:T| at | )\d\d?:\d\d.*")


class Timeline(NamedTuple):
    places: Integers  # of each cell's round, from 0
    labels: list[str]  # of the rounds, as first spelt
    after_gaps: list[int]  # the rounds whose predecessor is missing


def days_of(cells: Sequence[str]) -> list[str]:
    """Dates without their time of day. Other cells stay."""
    days = {cell: _TIME_OF_DAY.sub("", cell) for cell in dict.fromkeys(cells)}
    return [days[cell] for cell in cells]


def timeline(cells: Sequence[str], are_days: bool) -> Timeline:
    places = round_numbers(cells)
    labels = [cells[row] for row in np.unique(places, return_index=True)[1]]
    steps = np.diff(_times(labels))
    if not len(steps):
        return Timeline(places, labels, [])
    usual = 1 if are_days or not is_date(labels[0]) else steps.min()
    return Timeline(places, labels, (np.flatnonzero(steps > 1.5 * usual) + 1).tolist())


def _times(labels: list[str]) -> list[float]:
    """In days or in the labels' own numbers. None if they tell neither."""
    if not all(map(is_date, labels)):
        digits = [re.findall(r"\d{1,18}", label) for label in labels]
        return [int(x[0]) for x in digits] if all(len(x) == 1 for x in digits) else []
    times = _instants(labels)
    if times is None:
        return []
    import pandas as pd

    tick = pd.to_datetime(["2000-01-01"], utc=True).unit
    return list(times / (np.timedelta64(1, "D") / np.timedelta64(1, tick)))
