"""Rows that share a round and an arm: segments to add up, or the same samples a second time."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from tuner.tables import traps
from tuner.tables.columns import Columns
from tuner.tables.profiles import Profile
from tuner.tables.shapes import read_amounts, repeated_rows
from tuner.tables.table import Table
from tuner.tables.timeline import timeline

_ONCE = "Rows that repeat others count once. Check that no date is wrong."
_NEARLY_ALL = 0.9
_FEW_SIZES = 2  # planned counts take so few values, and may well be the same in every segment
# So many different rows do not all come twice, or all three times, by chance.
_MANY_ROWS, _MOST_PASTES = 20, 3


class Distinct(NamedTuple):
    table: Table
    segments: list[str]  # columns such as a device or an hour
    doubts: dict[str, str]


def distinct_totals(table: Table, columns: Columns, stamps: list[str]) -> Distinct:
    """`stamps` are the rounds as they are spelt, with any time of day."""
    assert columns.arm
    assert columns.round
    days = [str(place) for place in timeline(table, columns.round, False).places]
    key, cells = [days, table.columns[columns.arm]], table.columns
    sizes = Counter(zip(*key, strict=True))
    segments = []
    if 2 * sum(size > 1 for size in sizes.values()) > len(sizes):
        segments = _segments(table, columns, max(sizes.values()))
        key.append(stamps)
        if _are_copies(table, columns, key, segments):
            segments = []
        key += [cells[name] for name in segments]

    rows, firsts = repeated_rows(*key)
    doubts: dict[str, str] = {}
    for row, first in zip(rows, firsts, strict=True):
        repeat = f"repeats {cells[columns.arm][row]} in {cells[columns.round][row]}"
        repeat += f" from line {table.lines[first]}"
        if any(cells[name][row] != cells[name][first] for name in columns.results()):
            problem = f"{repeat}, with other figures. Delete the wrong row, or add the two up."
            raise table.error(row, columns.round, problem)
        doubts.setdefault("repeat", str(table.error(row, columns.round, f"{repeat}. {_ONCE}")))
    return Distinct(table.only(sorted({*range(len(days))} - {*rows})), segments, doubts)


def distinct_observations(table: Table, columns: Columns, stamps: list[str]) -> Distinct:
    """Two observations may be alike, so only a whole round counts as repeated."""
    assert columns.round
    rounds = table.columns[columns.round]
    rows = list(zip(rounds, stamps, *table.columns.values(), strict=True))
    copies, by_round = Counter(rows), defaultdict(list)
    for row, times in copies.items():
        by_round[row[0]].append(times)
    pastes = {name: math.gcd(*times) for name, times in by_round.items() if len(times) > _MANY_ROWS}
    pastes = {name: times for name, times in pastes.items() if 1 < times <= _MOST_PASTES}
    if not pastes:
        return Distinct(table, [], {})
    left = {row: times // pastes.get(row[0], 1) for row, times in copies.items()}
    is_kept = np.zeros(len(rows), bool)
    for k, row in enumerate(rows):
        is_kept[k], left[row] = left[row] > 0, left[row] - 1
    first = int(is_kept.argmin())
    problem = f"every row of {rounds[first]} is there {pastes[rounds[first]]} times. {_ONCE}"
    doubts = {"repeat": str(table.error(first, columns.round, problem))}
    return Distinct(table.only(np.flatnonzero(is_kept).tolist()), [], doubts)


def _segments(table: Table, columns: Columns, most_rows: int) -> list[str]:
    """Words, hours, and codes with no more values than an arm has rows in a round."""
    spare = [Profile(table, name) for name in table.columns if name not in columns.used()]
    spare = [profile for profile in spare if len({*profile.cells}) > 1]
    _refuse_overlaps(table, spare)
    return [
        p.name
        for p in spare
        if not p.is_numeric
        or p.name.casefold() == "hour"
        or (p.role in (None, "id", "label", "aside") and p.distinct <= most_rows)
    ]


def _refuse_overlaps(table: Table, spare: list[Profile]) -> None:
    """Of columns whose rows must not be added up."""
    for profile in spare:
        if profile.role == "group" and profile.distinct > 1:
            other = next(k for k, cell in enumerate(profile.cells) if cell != profile.cells[0])
            problem = (
                "may name another experiment than the first row. Keep the rows of one. If they are "
                "parts of one test, call the column `segment`."
            )
            raise table.error(other, profile.name, problem)
    for profile in (p for p in spare if p.distinct == 2):  # beside more, a total was left out
        for cell in dict.fromkeys(profile.cells):
            if traps.is_total(cell, profile.name, ()):
                problem = f"{cell} seems to include the other rows. Keep either its rows, or those."
                raise table.error(profile.cells.index(cell), profile.name, problem)


def _are_copies(table: Table, columns: Columns, key: list[list[str]], segments: list[str]) -> bool:
    """Whether the segments are two exports of the same results. Two goals are refused."""
    rows, firsts = repeated_rows(*key)
    if not rows or not segments:
        return False
    size, mean, _ = read_amounts(table, columns)[0]
    is_as_large = size[rows] == size[firsts]
    if is_as_large.mean() < _NEARLY_ALL or len(np.unique(size[size > 0])) <= _FEW_SIZES:
        return False
    if np.mean(mean[rows] == mean[firsts]) >= _NEARLY_ALL:
        return True
    row, first = rows[is_as_large.argmax()], firsts[is_as_large.argmax()]
    name = max(segments, key=lambda name: table.columns[name][row] != table.columns[name][first])
    raise table.error(
        row,
        name,
        f"has the count of line {table.lines[first]}, as rows that differ in {name} do throughout. "
        f"If they are the same samples, keep the rows of one {name}. If not, add them up.",
    )
