"""Rows that are not independent: one user's, or the same samples a second time."""

from typing import Any

import numpy as np

from tuner.core.arrays import Integers
from tuner.tables.applying import read_amounts
from tuner.tables.reading import NO_COLUMN, Reading
from tuner.tables.suggesting.profiles import Profile
from tuner.tables.suggesting.question import Question
from tuner.tables.suggesting.totals import is_total
from tuner.tables.table import Table, combined, first_rows
from tuner.tables.timeline import timeline
from tuner.tables.vocabulary import AN_ID, MONEY, UNIT, suggests

_NEARLY_ALL = 0.9
_FEW_SIZES = 2  # planned counts take so few values, and may well be the same in every segment
_MANY_UNITS = 10
_MANY_ROWS, _MOST_PASTES = 20, 3  # so many different rows do not all come twice by chance


def unit_column(table: Table, reading: Reading, spare: list[Profile]) -> str | None:
    """An id whose rows stay within one arm. `spare` may be those of a sample."""
    arm, found, doubt = str(reading.arm), {}, None
    for p in spare:
        is_named = p.role in ("id", None) and suggests(p.name, UNIT)
        is_id = is_named or (p.role == "id" and suggests(p.name, AN_ID))
        is_label = p.role in ("id", None) and (p.is_count or not p.is_numeric)
        if p.distinct <= len(p.table.spellings(arm)) or not (is_named or is_label):
            continue
        source = table if is_id else p.table
        if reading.is_totalled and not is_named:
            continue
        if reading.reward and p.table.is_unique(p.name) and source.is_unique(p.name):
            continue
        units, arms = source.codes(p.name), source.codes(arm)
        sizes, is_pure = np.bincount(units), np.ones(units.max() + 1, bool)
        is_pure[units[arms != arms[first_rows(units)][units]]] = False
        choices: list[dict[str, Any]] = [{"unit": p.name}, {"unit": NO_COLUMN}]
        if is_id and is_pure.mean() >= 0.5:
            found[p.name] = not is_named, len(sizes)
        elif is_id and reading.reward and len(sizes) >= 2 * _MANY_UNITS:
            raise Question(
                f"Most values of {p.name} in {table.path} are in several arms. They may be items "
                "that all arms meet, units to leave out, or of no account.",
                [{"item": p.name}, *choices],
            )
        elif np.sum(sizes > 1) >= _MANY_UNITS and is_pure[sizes > 1].mean() > _NEARLY_ALL:
            problem = f"The rows of each {p.name} in {table.path} stay within one arm."
            doubt = Question(f"{problem} If it was randomised, they count as one.", choices)
    if doubt and not found:
        raise doubt
    unit = min(found, key=found.__getitem__, default=None)
    if unit and reading.is_totalled:
        raise Question(
            f"{table.path} has totals for each {unit}, whose samples are not independent. Name "
            f"the result of one {unit} with --reward, or say that each sample was randomised.",
            [{"unit": NO_COLUMN}],
        )
    return unit


def how_to_combine(table: Table, unit: str, reward: Profile) -> str:
    """Whether it ever converted, what it spent, or else its usual value."""
    if reward.is_binary:
        return "max"
    sizes = np.bincount(table.codes(unit))
    is_additive = reward.role in ("successes", "failures") or suggests(reward.name, MONEY)
    return "sum" if is_additive and not 1 < sizes.min() == sizes.max() else "mean"


def pasted_rounds(table: Table, reading: Reading) -> list[str] | None:
    """The `distinct` of single observations. Two may be alike, so only a whole round can repeat."""
    places = timeline(table, str(reading.round), True).places
    kinds = [table.codes(reading.arm)] if reading.arm else []
    kinds.append(table.is_in(reading.results()[0], [table.cell(0, reading.results()[0])]))  # type: ignore[arg-type]
    is_suspect = (_divisors(places, kinds)[0] > 1)[places]
    if not is_suspect.any():
        return None
    suspects = table.only(is_suspect)
    times, rows = _divisors(places[is_suspect], [suspects.codes(x) for x in table.columns])
    is_pasted = (times > 1) & (times <= _MOST_PASTES) & (rows > _MANY_ROWS)
    if not is_pasted.any():
        return None
    copies = np.ones(places.max() + 1)
    copies[np.flatnonzero(is_pasted)] = times[is_pasted]
    different = combined([table.codes(name) for name in table.columns]).max() + 1
    if different != round(np.sum(np.bincount(places) / copies)):
        row = int(np.argmax(places == is_pasted.argmax()))
        problem = "has each of its rows more than once. Delete the copy of that round."
        raise table.error(row, str(reading.round), problem)
    return list(table.columns)


def _divisors(rounds: Integers, columns: list[Integers]) -> tuple[Integers, Integers]:
    """By round: the greatest divisor of how often its different rows occur, and their number."""
    codes = combined([rounds, *columns])
    own, divisors = rounds[first_rows(codes)], np.zeros(rounds.max() + 1, np.int64)
    np.gcd.at(divisors, own, np.bincount(codes))
    return divisors, np.bincount(own)


def segments_and_repeats(
    table: Table, reading: Reading, spare: list[Profile]
) -> tuple[list[str], list[str] | None]:
    """Of totals that share a round and an arm: the columns that part them, and their `distinct`."""
    names = [name for name in (reading.group, reading.arm) if name]
    key = [timeline(table, str(reading.round), False).places, *map(table.codes, names)]
    cells = combined(key)
    sizes, segments = np.bincount(cells), []
    if np.mean(sizes > 1) > 0.5:
        for p in (p for p in spare if p.table.codes(p.name).any()):
            is_code = p.role in (None, "id", "label", "aside") and p.distinct <= sizes.max()
            if is_code or not p.is_numeric or p.role == "group" or p.name.casefold() == "hour":
                _refuse_overlap(p)
                segments.append(p.name)
        if segments and _are_copies(table, reading, cells, segments):
            segments = []
    has_repeats = combined([cells, *map(table.codes, segments)]).max() + 1 < len(cells)
    return segments, [str(reading.round), *names, *segments] if has_repeats else None


def _refuse_overlap(segment: Profile) -> None:
    """Beside more than one other, a total was left out."""
    for cell in segment.cells if segment.distinct == 2 else []:
        if is_total(cell, segment.name, ()):
            row = int(segment.table.is_in(segment.name, [cell]).argmax())
            problem = f"{cell} seems to include the other rows. Keep either its rows, or those."
            raise segment.table.error(row, segment.name, problem)


def _are_copies(table: Table, reading: Reading, cells: Integers, segments: list[str]) -> bool:
    """Whether the segments are two exports of the same results. Two goals are refused."""
    firsts = first_rows(cells)[cells]
    rows = np.flatnonzero(firsts != np.arange(len(cells)))
    firsts, (size, mean, _) = firsts[rows], read_amounts(table, reading)[0]
    is_as_large = size[rows] == size[firsts]
    if is_as_large.mean() < _NEARLY_ALL or len(np.unique(size[size > 0])) <= _FEW_SIZES:
        return False
    if np.mean(mean[rows] == mean[firsts]) >= _NEARLY_ALL:
        return True
    row, first = rows[is_as_large.argmax()], firsts[is_as_large.argmax()]
    name = max(segments, key=lambda name: table.cell(row, name) != table.cell(first, name))
    raise table.error(
        row,
        name,
        f"has the count of line {table.lines[first]}, as rows that differ in {name} do throughout. "
        f"If they are the same samples, keep the rows of one {name}. If not, add them up.",
    )
