"""Days and other rounds, however they are spelt."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuner.core.arrays import Integers
from tuner.tables.vocabulary import DAYS, suggests

_MONTH = r"(?:jan|feb|fév|mar|mär|apr|avr|abr|ma[iy]|ju[nil]|aug|ago|sep|o[ck]t|nov|d[eéi][cz])\w*"
_DATE = re.compile(
    r"(?:\w+\.?,? )?(?:"  # after a weekday
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?([-/.])\d\d?\1\d\d(?:\d\d)?|\d\d?/\d\d?$|\d\d?:\d\d"
    r"|20\d\d[01]\d[0-3]\d$|20\d\d-W?\d\d$"
    rf"|\d\d?\w{{0,2}}\.?[ -]{_MONTH}|{_MONTH}\.? \d\d?(?!\d)"
    r").*",
    re.IGNORECASE,
)


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def round_numbers(cells: Sequence[str]) -> Integers:
    """Each cell's place in time, from 0: by its date, or its one number, or its first row."""
    spellings = list(dict.fromkeys(cells))
    digits = [re.findall(r"\d+", cell) for cell in spellings]
    times: NDArray[Any] | None = instants(spellings) if all(map(is_date, spellings)) else None
    if times is None:
        is_numbered = all(len(found) == 1 and len(found[0]) < 19 for found in digits)
        times = np.array([int(x[0]) for x in digits] if is_numbered else range(len(spellings)))
    places = dict(zip(spellings, np.unique(times, return_inverse=True)[1], strict=True))
    return np.array([places[cell] for cell in cells], np.int64)


def day_numbers(cells: Sequence[str], column: str) -> Integers | None:
    """Each cell's day, if they count days. With dates, a multiple of 7 is a Monday."""
    spellings = list(dict.fromkeys(cells))
    digits = [re.findall(r"\d+", cell) for cell in spellings]
    if all(map(is_date, spellings)) and (times := instants(spellings)) is not None:
        days = times.astype("datetime64[D]").astype(np.int64) + 3  # time starts on a Thursday
        steps = np.diff(np.unique(times)) / np.timedelta64(1, "D")
        if len(steps) and round(steps.min(), 1) != 1:
            return None
    elif suggests(column, DAYS) and all(len(x) == 1 and len(x[0]) < 19 for x in digits):
        days = np.array([int(x[0]) for x in digits])
    else:
        return None
    places = dict(zip(spellings, days.tolist(), strict=True))
    return np.array([places[cell] for cell in cells], np.int64)


def instants(dates: list[str]) -> NDArray[np.datetime64] | None:
    """If 01/02 can be read both ways: the way that keeps an experiment's days closest together."""
    import pandas as pd

    readings = []
    for day_first in (False,) if re.match(r"\d{4}", dates[0]) else (False, True):
        with warnings.catch_warnings(action="ignore"):
            read = pd.to_datetime(
                dates, format="mixed", dayfirst=day_first, errors="coerce", utc=True
            )
        if not read.hasnans:
            readings.append(read.tz_localize(None).to_numpy())
    return min(readings, key=lambda times: times.max() - times.min(), default=None)
