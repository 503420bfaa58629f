"""Puts a table's rounds in the order of time, however they are spelt.

A round is a period within which arms are compared, usually a day. Its label may be a date, a time
stamp, a number, or a text such as "Day 3". Other labels keep the order of the file. dateutil parses
the dates, once the names of their months are translated into English.
"""

import contextlib
import re
from datetime import datetime, timedelta
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from tuner.core.arrays import Floats, Integers
from tuner.tables.cells import plain
from tuner.tables.codes import combined, first_rows
from tuner.tables.column import Column
from tuner.tables.table import Labels, Table
from tuner.tables.vocabulary import DAYS, MONTHS, WEEKS, suggests

_ANY_MONTH = rf"(?:{'|'.join(' '.join(MONTHS.values()).split())})\w*"
# In a date without a year, only these months are recognised. Otherwise a label such as "Set 2"
# would be taken for the 2nd of September, which is "setembro" in Portuguese.
_MONTH = r"(?:jan|feb|fév|mar|mär|apr|avr|abr|ma[iy]|ju[nil]|aug|ago|sep|o[ck]t|nov|d[eéi][cz])\w*"
# This tells dates and times from other labels, which dateutil would too readily accept. It matches
# the likes of 2026-03-31, 31.03.26, 14:05, 3/31, 20260331, 2026-W13, 31 Mar and marzo de 2026.
_DATE = re.compile(
    r"(?:\w+\.?,? )?(?:"  # A weekday may come first.
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?|\d\d?([-/.]) ?\d\d?\1 ?\d\d(?:\d\d)?|\d\d?:\d\d"
    r"|\d\d?/\d\d?$|\d\d?\.\d\d?\.$|\d\d?月\d\d?日|20\d\d[01]\d[0-3]\d$|20\d\d-W?\d\d$"
    rf"|\d\d?\w{{0,2}}\.?[ -]{_MONTH}|{_MONTH}\.?[ -]\d\d?(?!\d)|\d\d?/20\d\d$"
    rf"|(?:\d\d?\.? ?(?:de )?)?{_ANY_MONTH}\.?[ -]?(?:de )?\d{{4}}"
    r").*",
    re.IGNORECASE,
)
_TIME = r"(?:,? at |,? |T)(\d\d?:\d\d.*)"
# This matches a time zone that dateutil cannot read, such as [Europe/Berlin] or (Central Time).
_ZONE_NAME = re.compile(r" ?[\[(]?[A-Z]\w+/[\w/]+[\])]?$| \(\D*\)$")
# This matches a Unix time from 2017 to 2033, in seconds, milliseconds or microseconds.
SINCE_1970 = re.compile(r"(1[5-9]\d{8})(?:\d{3}|\d{6}|\.\d+)?")
_NUMBER = re.compile(r"((?:^-)?\d{1,16}(?:\.\d+)?)")
# With more different time stamps than this, `_stamps` cuts them to their days before parsing.
_FEW = 1000
_MOST_ROUNDS = 200_000
_SUMMER_TIME = 1.01 / 24  # Summer time shifts a time stamp by an hour, here in days and rounded up.
_WEEK = 7  # A week has this many days.
_SERIAL_ORIGIN = (datetime(1899, 12, 30) - datetime.min).days  # Spreadsheets count days from here.


class Timeline(NamedTuple):
    """The rounds of a table, numbered from 0 in the order of time."""

    places: Integers  # Each row belongs to the round with this number.
    labels: list[str]  # Each round is spelt as in its first row.
    after_gaps: list[int]  # The table lacks the round just before each of these rounds.
    # If the rounds are days, each has a day number. For dates with a year, Mondays are the
    # multiples of 7.
    days: Integers | None
    is_by_row: bool  # This is true if the labels show no order, and the file's order was taken.
    are_weeks: bool = False  # This is true if the rounds are weekly dates.

    def of_rows(self, places: Integers) -> "Timeline":
        """Return a timeline for rows that are in these rounds, dropping the rounds left empty."""
        is_used = np.bincount(places, minlength=len(self.labels)) > 0
        before: Integers = (np.cumsum(is_used) - is_used).astype(places.dtype)
        return self._replace(
            places=before[places],
            labels=list(compress(self.labels, is_used)),
            after_gaps=[int(before[r]) for r in self.after_gaps if is_used[r] and before[r]],
            days=None if self.days is None else self.days[is_used],
        )


def is_date(cell: str) -> bool:
    return len(cell) < 100 and bool(_DATE.fullmatch(cell))


def timeline(table: Table, column: str, by_day: bool) -> Timeline:
    """Return the rounds in a column. With `by_day`, all times of one day are one round."""
    spellings, codes = _stamps(table, column, by_day)
    if len(spellings) > _MOST_ROUNDS:
        raise table.error(0, column, f"has over {_MOST_ROUNDS:,} rounds. Name the one of days.")
    are_dates = 2 * sum(map(is_date, spellings)) > len(spellings)
    numbers = None if are_dates else _numbers(spellings, column, by_day)
    is_numbered = numbers is not None
    if not are_dates:
        times = np.arange(len(spellings), dtype=float) if numbers is None else numbers
    elif dates := _dates(spellings):
        times = _in_days(dates, by_day)
    else:
        odd = next((cell for cell in spellings if not _dates([cell])), spellings[0])
        raise table.error(
            Labels(spellings, codes).first_row(odd),
            column,
            f"{odd} cannot be read as a date. Write it like 2026-03-31.",
        )
    moments, firsts, places = np.unique(times, return_index=True, return_inverse=True)
    steps, labels = np.diff(moments), [spellings[k] for k in firsts]
    if by_day and len({*(days := [re.sub(_TIME, "", label) for label in labels])}) == len(days):
        labels = days
    # A round is missing wherever the step from one to the next is over 1.5 times the usual step.
    # The usual step is 1 for days and numbered rounds. For times of day, weeks and months, it is
    # the smallest step that occurs.
    is_by_clock = not by_day if are_dates else bool(SINCE_1970.fullmatch(spellings[0]))
    least = min(steps, default=1)
    usual = least if is_by_clock or (are_dates and least >= _WEEK) else 1
    are_weeks = bool(are_dates and least == _WEEK and not np.any(steps % _WEEK))
    are_dates |= is_numbered and suggests(column, "date")
    are_days = least == 1 if are_dates else is_numbered and suggests(column, DAYS)
    return Timeline(
        places.astype(codes.dtype)[codes],
        labels,
        (np.flatnonzero(steps > 1.5 * usual) + 1).tolist(),
        moments.astype(np.int64) if are_days else None,
        not (are_dates or is_numbered),
        are_weeks,
    )


def _numbers(cells: list[str], column: str, by_day: bool) -> Floats | None:
    """Return the number in each label, such as "3" or "Day 3".

    Return None unless each has exactly one, or if the numbers would merge different rounds, such as
    "Day 3 am" and "Day 3 pm".
    """
    parts = [_NUMBER.split(plain(cell)) for cell in cells]
    if any(len(own) != 3 for own in parts):
        return None
    worded = {(float(x), before.strip(), after) for before, x, after in parts if before or after}
    if len({number for number, *_ in worded}) < len(worded):
        return None
    numbers: Floats = np.array([float(number) for _, number, _ in parts])
    if suggests(column, "date"):  # These are a spreadsheet's day numbers, such as 46083.25.
        return np.asarray(np.floor(numbers) if by_day else numbers) + _SERIAL_ORIGIN
    if suggests(column, WEEKS) and numbers.max() in (52, 53) and 26 not in numbers:
        # The weeks run across the new year, so that week 1 comes after week 52.
        return np.where(numbers < 26, numbers + numbers.max(), numbers)
    return numbers


def _stamps(table: Table, column: str, by_day: bool) -> Labels:
    """Return each row's label, prepared for parsing.

    With `by_day`, Unix times become dates, and other times are cut to their day if there are too
    many to parse one by one. Days of the month are joined with their month and year, if needed.
    """
    cells = table.columns[column]
    if by_day and SINCE_1970.fullmatch(cells[0]):
        seconds = table.with_column(column, cells.map(_ten_characters)).numbers(column)
        days = pa.chunked_array([pa.array((seconds // 86400).astype(np.int32), pa.date32())])
        spelt = Column.of(days).map(lambda own: own.cast(pa.string()))
        return table.with_column(column, spelt).labels(column)
    if by_day and len(cells.values) > _FEW:
        days = cells.map(_ten_characters)
        if not all(re.fullmatch(r"\d{4}-\d\d-\d\d", x) for x in days.values.unique().to_pylist()):
            days = cells.map(lambda stamps: pc.replace_substring_regex(stamps, _TIME, ""))
        return table.with_column(column, days).labels(column)
    return _with_months(table, column) or table.labels(column)


def _ten_characters(stamps: pa.Array) -> pa.Array:
    """Return the date of each ISO time stamp, or the whole seconds of each Unix time."""
    return pc.utf8_slice_codeunits(stamps, 0, 10)


def _with_months(table: Table, column: str) -> Labels | None:
    """If the column holds days of the month, join them with the columns `month` and `year`."""
    month, year = table.find("month"), table.find("year")
    if month in (None, column) or not all(map(str.isdecimal, table.spellings(column))):
        return None
    parts = [name for name in (year, month, column) if name]
    codes = combined([table.codes(name) for name in parts])
    dates = [[table.cell(row, name) for name in parts] for row in first_rows(codes)]
    if all(date[-2].isdecimal() for date in dates):
        # Sort the rows by their day numbers. If the month then only stays or moves on by one, the
        # numbers alone give the right order, and need no month. That also covers days that are
        # counted from the start of the test.
        months = [m for _, m in sorted((int(date[-1]), int(date[-2])) for date in dates)]
        if all((later - earlier) % 12 <= 1 for earlier, later in pairwise(months)):
            return None
        spellings = ["/".join(date) for date in dates]
    else:
        spellings = [" ".join(reversed(date)) for date in dates]
    return Labels(spellings, codes) if _dates(spellings) else None


def _dates(cells: list[str]) -> list[datetime] | None:
    """Parse all cells as dates, or return None if that fails.

    If dates such as 01/02 can be read with the day or the month first, the order is taken that puts
    them closest together, because an experiment's days follow one another.
    """
    with contextlib.suppress(ValueError):
        return [datetime.fromisoformat(cell) for cell in cells]
    if not all(map(is_date, cells)):
        return None
    # A date without a year gets 1801, which no real table has. If that fails, as it does for 29
    # February, the leap year 1804 is tried.
    for year in (1801, 1804):
        readings = []
        for order in ({}, {"dayfirst": True}, {"yearfirst": True}):
            with contextlib.suppress(ValueError, OverflowError):
                dates = [_date(cell, year, order) for cell in cells]
                readings.append(_across_new_year(dates) if dates[0].year == year else dates)
        if readings:
            return min(readings, key=lambda dates: np.ptp([x.toordinal() for x in dates]))
    return None


def _date(cell: str, year: int, order: dict[str, bool]) -> datetime:
    """Parse one date. `year` is used if it has none, and `order` holds options for dateutil."""
    day, *time = re.split(_TIME, f" {_ZONE_NAME.sub('', cell)}")
    parts = re.findall(r"\d+|[^\W\d]{3,}", day.casefold())
    months = {
        k: month
        for k, part in enumerate(parts)
        for month, starts in MONTHS.items()
        if part.startswith(tuple(starts.split()))
    }
    # A weekday can look like a month, as martes (Tuesday) does. It comes first, so only the last
    # such word is the month, and none is if the date has three numbers.
    last = max(months, default=-1) if sum(map(str.isdecimal, parts)) < 3 else -1
    kept = [
        months[k] if k == last else x for k, x in enumerate(parts) if x.isdecimal() or k == last
    ]
    date: datetime = parser.parse(
        " ".join(["/".join(kept), *time]),
        default=datetime(year, 1, 1),
        tzinfos=lambda name, offset: offset,
        # A date that begins with its year is always in the order year, month, day.
        **({} if kept and len(kept[0]) >= 4 else order),
    )
    return date


def _across_new_year(dates: list[datetime]) -> list[datetime]:
    """Move January after December, for dates that were all given the same stand-in year.

    If the sorted dates have a gap of over half a year, those before it belong to the next year.
    """
    for last, following in pairwise(sorted({date.toordinal() for date in dates})):
        if following - last > 183:
            year = timedelta(365 + (dates[0].year % 4 == 0))
            return [date + year if date.toordinal() <= last else date for date in dates]
    return dates


def _in_days(dates: list[datetime], by_day: bool) -> Floats:
    """Return the times as numbers of days since 1 January of the year 1.

    With `by_day`, a time counts as the date that is written in it, whatever its time zone.
    Otherwise it is converted to UTC, and keeps its fraction of a day. Times that lie whole days
    apart become whole days in either case.
    """
    day = timedelta(1)
    local = np.array([(date.replace(tzinfo=None) - datetime.min) / day for date in dates])
    exact = local - [(date.utcoffset() or timedelta()) / day for date in dates]
    since = exact - exact.min()
    if np.all(abs(since - since.round()) < _SUMMER_TIME) and np.all(
        np.diff(np.unique(since)) > 0.9
    ):
        # The times lie whole days apart, give or take the hour of summer time, so each stands for
        # one day.
        return np.asarray(np.floor(local[exact.argmin()]) + since.round())
    return np.asarray(np.floor(local) if by_day else exact)
