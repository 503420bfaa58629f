"""From the user's own export to each round's totals: the right ones, or a message with the line."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.live.rounds.recognition import totals_columns
from tuner.problems.terms import Rounds
from tuner.tables import traps
from tuner.tables.columns import Columns
from tuner.tables.profiles import Profile
from tuner.tables.shapes import Rows, numbered, read_rows, without
from tuner.tables.table import Table
from tuner.tables.timeline import Timeline, days_of, timeline
from tuner.tables.vocabulary import RUNNING, suggests

_ONCE = "Rows that repeat others count once. Check that no date is wrong."
_ORDINARY = 1.6  # the factor by which one day's traffic may pass another's
_SURELY_RUNNING = 5  # rounds in which everything has grown


@dataclass
class Export:
    columns: Columns  # with `cumulative` settled
    rows: Rows  # without repeats, and with running totals taken apart
    timeline: Timeline  # of `rows`
    doubts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_export(whole: Table, given: Mapping[str, Any], rounds: Rounds) -> Export:
    are_days = rounds.name.casefold() == "day"
    columns = totals_columns(whole, given, are_days)
    assert columns.round
    notes = [
        f"The rows with {name} {cell!r} are left out, as totals of others."
        for name, cells in (columns.skip or {}).items()
        for cell in cells
    ]
    table = without(whole, columns.skip or {})
    stamps = table.names(columns.round)
    if are_days:
        table = replace(table, columns=table.columns | {columns.round: days_of(stamps)})
    columns = columns.model_copy(update={"skip": None})
    doubts: dict[str, str] = {}
    separate = columns.model_copy(update={"cumulative": False})
    segments: list[str] = []
    if columns.is_totalled:
        table, segments, doubts = _without_repeats(table, columns, stamps)
    rows, times = read_rows(table, separate), timeline(table, str(columns.round), are_days)
    times = times._replace(places=times.places[rows.origins])
    if times.is_by_row and len(times.labels) > 1:
        notes.append(f"{columns.round} holds no dates or numbers, so the file's order counts.")
    is_running = columns.cumulative
    if is_running is None and columns.is_totalled:
        is_running = _is_running(rows, times, columns, segments, rounds)
        notes += [
            "The rows only ever grow, so they are taken as running totals. If each stands alone, "
            "add --no-cumulative (in Python, cumulative=False)."
        ] * is_running
    if is_running and len({*zip(times.places, rows.arms, strict=True)}) < len(rows.arms):
        problem = "Running totals need one row for each arm and round. Add up the segments first."
        raise table.error(0, str(columns.arm), problem)
    columns = columns.model_copy(update={"cumulative": bool(is_running)})
    return Export(columns, read_rows(table, columns) if is_running else rows, times, doubts, notes)


def _without_repeats(
    table: Table, columns: Columns, stamps: list[str]
) -> tuple[Table, list[str], dict[str, str]]:
    """Also the columns, such as a device or an hour, that cut an arm's rounds into segments."""
    assert columns.arm
    assert columns.round
    days = [str(place) for place in timeline(table, columns.round, False).places]
    key = [days, table.columns[columns.arm]]
    sizes = Counter(zip(*key, strict=True))
    segments = []
    if 2 * sum(size > 1 for size in sizes.values()) > len(sizes):
        spare = [Profile(table, name) for name in table.columns if name not in columns.used()]
        for profile in spare:
            if profile.role == "group" and profile.distinct > 1:
                other = next(k for k, cell in enumerate(profile.cells) if cell != profile.cells[0])
                problem = "names another experiment than the first row. Keep the rows of one."
                raise table.error(other, profile.name, problem)
        segments = [p.name for p in spare if not p.is_numeric or p.name.casefold() == "hour"]
        key += [stamps, *(table.columns[name] for name in segments)]

    into = numbered(*key)[1]
    firsts = np.unique(into, return_index=True)[1]
    doubts: dict[str, str] = {}
    for row in np.flatnonzero(firsts[into] != np.arange(len(into))).tolist():
        first, cells = firsts[into[row]], table.columns
        repeat = f"repeats {cells[columns.arm][row]} in {cells[columns.round][row]}"
        repeat += f" from line {table.lines[first]}"
        if any(cells[name][row] != cells[name][first] for name in columns.results()):
            problem = f"{repeat}, with other figures. Delete the wrong row, or add the two up."
            raise table.error(row, columns.round, problem)
        doubts.setdefault("repeat", str(table.error(row, columns.round, f"{repeat}. {_ONCE}")))
    return table.only(sorted(firsts.tolist())), segments, doubts


def _is_running(
    rows: Rows, times: Timeline, columns: Columns, segments: list[str], rounds: Rounds
) -> bool:
    """Where the figures leave it open, the traffic that the rule was tuned for may settle it."""
    if any(suggests(name, RUNNING) for name in columns.results()):
        return True
    series = numbered(rows.arms, *(rows.table.columns[name] for name in segments))[1]
    rising = traps.rising_rounds(rows, series)
    traffic: Floats = np.bincount(times.places, rows.amounts.size).astype(float)
    if rounds.per_arm:
        traffic /= np.bincount(times.places)
    if not rising or (traffic[-1] < _ORDINARY * traffic[0] and rising < _SURELY_RUNNING):
        return False
    planned = rounds.total or rounds.per_arm or 1
    steps = np.diff(traffic, prepend=0) / planned
    if np.all((steps > 1 / _ORDINARY) & (steps < _ORDINARY)):
        return True
    if traffic.max() < _ORDINARY * traffic[0]:
        return False
    if rising >= _SURELY_RUNNING and traffic[-1] > 2 * _ORDINARY * planned:
        return True
    raise rows.table.error(
        int(np.argmax(times.places == 1)),
        columns.results()[0],
        "from here on, each arm's figures only grow. If they are running totals, add --cumulative. "
        "If each row stands alone, add --no-cumulative (in Python, cumulative=True or False).",
    )
