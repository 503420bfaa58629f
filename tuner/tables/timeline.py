"""A log's rounds in the order of time, and the gaps between them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.tables.cells import plain
from tuner.tables.dates import instants, is_date
from tuner.tables.table import Table

_TIME_OF_DAY = re.compile(r"(?<=\d),?(?:T| at | )\d\d?:\d\d.*")
_WEEK = re.compile(r"(\d{4})-W(\d\d?)")
_LEAST_TIMESTAMP = 10**9  # in seconds since 1970


class Timeline(NamedTuple):
    places: Integers  # of each row's round, from 0
    labels: list[str]  # of the rounds, as first spelt
    after_gaps: list[int]  # the rounds whose predecessor is missing
    is_by_row: bool  # whether their order is only that of the file


def days_of(cells: Sequence[str]) -> list[str]:
    """Dates without their time of day. Other cells stay."""
    days = {cell: _TIME_OF_DAY.sub("", cell) for cell in dict.fromkeys(cells)}
    return [days[cell] for cell in cells]


def whole_dates(table: Table, column: str) -> list[str]:
    """Its cells, joined with those of any month and year that have columns of their own."""
    days = table.names(column)
    parts = {plain(name): cells for name, cells in table.columns.items() if name != column}
    months, years = parts.get("month"), parts.get("year")
    if months and not months[0].isdecimal() and all(map(str.isdecimal, days)):
        dates = [" ".join(date) for date in zip(days, months, *filter(None, [years]), strict=True)]
        return dates if _in_days([*{*dates}]) is not None else days
    if not months or not all(re.fullmatch(r"\d\d?", cell) for cell in {*days, *months}):
        return days
    # A later month has lower days, unless they are counted from the start of the test.
    order = [month for _, month in sorted({*zip(map(int, days), map(int, months), strict=True)})]
    if all((later - earlier) % 12 <= 1 for earlier, later in pairwise(order)):
        return days
    if not years:
        return [f"{month}/{day}" for month, day in zip(months, days, strict=True)]
    return ["-".join(date) for date in zip(years, months, days, strict=True)]


def timeline(table: Table, column: str, are_days: bool) -> Timeline:
    cells = table.names(column)
    spellings = list(dict.fromkeys(cells))
    digits = [re.findall(r"\d{1,15}", cell) for cell in spellings]
    are_dates = 2 * sum(map(is_date, spellings)) > len(spellings)
    is_numbered = all(len(found) == 1 for found in digits)
    if are_dates:
        times = _in_days(spellings)
        if times is None:
            odd = next((cell for cell in spellings if _in_days([cell]) is None), spellings[0])
            problem = f"{odd} cannot be read as a date. Write it like 2026-03-31."
            raise table.error(cells.index(odd), column, problem)
    else:
        times = np.array([int(x[0]) for x in digits] if is_numbered else range(len(spellings)))
    moments, firsts, places = np.unique(times, return_index=True, return_inverse=True)
    steps, place_of = np.diff(moments), dict(zip(spellings, places, strict=True))
    is_by_clock = not are_days if are_dates else moments[0] > _LEAST_TIMESTAMP
    usual = min(steps, default=1) if is_by_clock else 1
    return Timeline(
        np.array([place_of[cell] for cell in cells], np.int64),
        [spellings[k] for k in firsts],
        (np.flatnonzero(steps > 1.5 * usual) + 1).tolist(),
        not (are_dates or is_numbered),
    )


def _in_days(dates: list[str]) -> Floats | None:
    weeks = [week for cell in dates if (week := _WEEK.fullmatch(cell))]
    if len(weeks) == len(dates):
        return np.array([365.25 * int(week[1]) + 7 * int(week[2]) for week in weeks])
    if not all(map(is_date, dates)) or (times := instants(dates)) is None:
        return None
    return np.asarray((times - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
