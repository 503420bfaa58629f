"""From the user's own export to each round's totals: the right ones, or a message with the line."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.live.rounds.recognition import totals_columns
from tuner.live.rounds.repeats import distinct_observations, distinct_totals
from tuner.problems.terms import Rounds
from tuner.tables import traps
from tuner.tables.columns import Columns
from tuner.tables.profiles import Profile
from tuner.tables.shapes import Rows, numbered, read_rows, without
from tuner.tables.table import Table
from tuner.tables.timeline import Timeline, days_of, timeline, whole_dates
from tuner.tables.vocabulary import RUNNING, suggests

_ORDINARY = 1.6  # the factor by which one day's traffic may pass another's
_SURELY_RUNNING = 5  # rounds in which everything has grown


@dataclass
class Export:
    columns: Columns  # with `cumulative` settled
    rows: Rows  # without repeats, and with running totals taken apart
    timeline: Timeline  # of `rows`
    doubts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_export(
    whole: Table, given: Mapping[str, Any], rounds: Rounds, arms: Collection[str]
) -> Export:
    """`arms` are those that are known already."""
    are_days = rounds.name.casefold() == "day"
    columns = totals_columns(whole, given, are_days)
    assert columns.round
    table, skip = _without_totals(whole, columns, arms)
    notes = [
        f"The rows with {name} {cell!r} are left out, as totals of others." for name, cell in skip
    ]
    stamps = whole_dates(table, columns.round)
    labels = days_of(stamps) if are_days else stamps
    table = replace(table, columns=table.columns | {columns.round: labels})
    columns = columns.model_copy(update={"skip": None})
    separate = columns.model_copy(update={"cumulative": False})
    distinct = distinct_totals if columns.is_totalled else distinct_observations
    table, segments, doubts = distinct(table, columns, stamps)
    notes += [f"Rows for each {name} are added up, as different samples." for name in segments]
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


def _without_totals(
    whole: Table, columns: Columns, arms: Collection[str]
) -> tuple[Table, list[tuple[str, str]]]:
    """Also the column and the cell that mark each kind of total."""
    named = columns.skip or {}
    table, summed = _without_idle_results(without(whole, named), columns), {}
    if columns.is_totalled:
        words = [name for name in table.columns if not Profile(table, name).is_numeric]
        found = traps.summed_totals(table, columns, [x for x in words if x != columns.round])
        # With half the traffic, a real arm may equal the others by chance.
        summed = {name: [x for x in cells if x not in arms] for name, cells in found.items()}
    marks = [(name, cell) for name, cells in [*named.items(), *summed.items()] for cell in cells]
    return without(table, summed), marks


def _without_idle_results(table: Table, columns: Columns) -> Table:
    """A row that counts nobody has no results, be they `#DIV/0!` or a late conversion."""
    if not (count := columns.trials or columns.count):
        return table
    is_idle = (table.numbers(count, whole=True) == 0).tolist()
    if not any(is_idle):
        return table
    results = {
        name: ["0" if idle else x for idle, x in zip(is_idle, table.columns[name], strict=True)]
        for name in columns.results()
    }
    return replace(table, columns=table.columns | results)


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
    if not rising:
        return False
    planned = rounds.total or rounds.per_arm or 1
    steps = np.diff(traffic, prepend=0) / planned
    if steps[0] > _ORDINARY and rising > 2 and 1 / _ORDINARY < steps[1:].mean() < _ORDINARY:
        return True  # the export begins in the middle of the test
    if traffic[-1] < _ORDINARY * traffic[0] and rising < _SURELY_RUNNING:
        return False
    adds_a_round = np.all((steps > 1 / _ORDINARY) & (steps < _ORDINARY))
    is_long = rising >= _SURELY_RUNNING
    may_be_told = columns.has_standard_names and not is_long  # by `tell_round`
    if adds_a_round and not may_be_told:
        return True
    if not adds_a_round and (may_be_told or traffic.max() < _ORDINARY * traffic[0]):
        return False
    if is_long and traffic[-1] > 2 * _ORDINARY * planned:
        return True
    raise rows.table.error(
        int(np.argmax(times.places == 1)),
        columns.results()[0],
        "from here on, each arm's figures only grow. If they are running totals, add --cumulative. "
        "If each row stands alone, add --no-cumulative (in Python, cumulative=True or False).",
    )
