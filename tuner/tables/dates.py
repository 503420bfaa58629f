"""Days and other rounds, however they are spelt."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuner.core.arrays import Integers
from tuner.tables.vocabulary import DAYS, suggests

_MONTHS = {  # how their names begin
    "Jan": "jan ene gen",
    "Feb": "feb fév fev",
    "Mar": "mar mär mrz maa",
    "Apr": "apr avr abr",
    "May": "may mai mag mei maj",
    "Jun": "jun juin giu",
    "Jul": "jul juil lug",
    "Aug": "aug ago aoû",
    "Sep": "sep set",
    "Oct": "oct okt out ott",
    "Nov": "nov",
    "Dec": "dec dez déc dic",
}
_ANY_MONTH = rf"(?:{'|'.join(' '.join(_MONTHS.values()).split())})\w*"
# Without a year, only these are more likely a month than a name such as "Set 2".
_MONTH = r"(?:jan|feb|fév|mar|mär|apr|avr|abr|ma[iy]|ju[nil]|aug|ago|sep|o[ck]t|nov|d[eéi][cz])\w*"
_DATE = re.compile(
    r"(?:\w+\.?,? )?(?:"  # after a weekday
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?|\d\d?([-/.]) ?\d\d?\1 ?\d\d(?:\d\d)?|\d\d?:\d\d"
    r"|\d\d?/\d\d?$|\d\d?\.\d\d?\.$|\d\d?月\d\d?日|20\d\d[01]\d[0-3]\d$|20\d\d-W?\d\d$"
    rf"|\d\d?\w{{0,2}}\.?[ -]{_MONTH}|{_MONTH}\.?[ -]\d\d?(?!\d)"
    rf"|\d\d?\.? ?(?:de )?{_ANY_MONTH}\.? ?(?:de )?\d{{4}}"
    r").*",
    re.IGNORECASE,
)
_ASIDE = re.compile(r" ?\(\D*\)$|(?<=\d\.) (?=\d)")  # a weekday, or a space after a point
_BY_SIGNS = re.compile(r"(?:(\d{4})[年.])?(\d\d?)[月.](\d\d?)(?:日|\.$)(.*)")
_NAMED_MONTH = re.compile(
    r"(?:[^\W\d]+\.?,? )?(\d\d?)[a-z]{0,2}\.? (?:de )?([^\W\d]{3,})\.?(.*)"  # day, month, rest
)
_WITHOUT_YEAR = re.compile(r"\D*\d\d?(?:/\d\d?)?\D*")


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_time_of_day(cell: str) -> bool:
    return bool(re.match(r"\d\d?:\d\d", cell))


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
    dates = [_in_english(date) for date in dates]
    if not all(_WITHOUT_YEAR.fullmatch(date) for date in dates):
        return min(_readings(dates), key=np.ptp, default=None)
    for year, length in ((2001, 365), (2004, 366)):  # only a 29th of February needs the leap year
        if readings := _readings([_in_year(date, year) for date in dates]):
            return min((_across_new_year(times, length) for times in readings), key=np.ptp)
    return None


def _readings(dates: list[str]) -> list[NDArray[np.datetime64]]:
    import pandas as pd

    def read(cells: Any, **order: bool) -> NDArray[np.datetime64]:
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(cells, format="mixed", errors="coerce", utc=True, **order)  # type: ignore[call-overload]
        return np.asarray(times.tz_localize(None), "datetime64[us]")

    usual = read(dates)
    readings = [usual]
    # After a whole year, the month comes next however the other dates are spelt.
    if open_ := [k for k, date in enumerate(dates) if not date[:4].isdecimal()]:
        for order in ("dayfirst", "yearfirst"):
            readings.append(usual.copy())
            readings[-1][open_] = read([dates[k] for k in open_], **{order: True})
    return [times for times in readings if not np.isnat(times).any()]


def _in_english(date: str) -> str:
    date = _ASIDE.sub("", date)
    if found := _BY_SIGNS.fullmatch(date):
        return "/".join(filter(None, found.groups()[:3])) + found[4]
    if found := _NAMED_MONTH.fullmatch(date):
        day, name, rest = found.groups()
        for month, starts in _MONTHS.items():
            if name.casefold().startswith(tuple(starts.split())):
                return f"{day} {month}{rest.replace(' de ', ' ')}"
    return date


def _in_year(date: str, year: int) -> str:
    day = re.sub(r"^\D+(?=\d+/)", "", date)  # without a weekday
    return f"{day}/{year}" if "/" in day else f"{day.replace('-', ' ')} {year}"


def _across_new_year(times: NDArray[np.datetime64], length: int) -> NDArray[np.datetime64]:
    """Days before a pause of over half a year belong to the next year."""
    days, year = np.unique(times), np.timedelta64(length, "D")
    pauses = np.flatnonzero(np.diff(days) > year / 2)
    return np.where(times <= days[pauses[0]], times + year, times) if len(pauses) else times
