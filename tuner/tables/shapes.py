"""Reads a table of any shape into the same rows: whose, when, how many, their mean and spread."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.tables.columns import Columns
from tuner.tables.dates import round_numbers
from tuner.tables.table import Table
from tuner.tables.vocabulary import PERCENT


class Amounts(NamedTuple):
    """By row, or by arm once pooled."""

    size: Floats  # observations
    mean: Floats  # 0 where there are none
    squares: Floats  # of their deviations from the mean, added up

    @property
    def total(self) -> Floats:
        return self.size * self.mean

    @property
    def variance(self) -> Floats:
        return np.asarray(np.maximum(self.squares, 0) / np.maximum(self.size - 1, 1))

    def pooled(self, into: Integers) -> "Amounts":
        """With the rows added up that have the same number in `into`."""
        size = np.bincount(into, self.size).astype(float)
        mean = np.bincount(into, self.total) / np.maximum(size, 1)
        between = self.size * (self.mean - mean[into]) ** 2
        return Amounts(size, mean, np.bincount(into, self.squares + between).astype(float))


Outcomes = list[tuple[Floats, Floats]]  # a reward for each row, and how often it was seen there


@dataclass(frozen=True)
class Rows:
    """Each holds what one arm gave, in the user's own sign. Running totals are taken apart."""

    table: Table  # without the skipped rows
    origins: Integers  # each one's row in `table`; a column per arm gives several from one
    arms: list[str]
    groups: list[str]  # empty without a `group`
    rounds: list[str]  # as spelt, or empty; `round_numbers` puts them in order
    amounts: Amounts
    outcomes: Outcomes  # none for a summary

    @property
    def lines(self) -> list[int]:
        return [self.table.lines[row] for row in self.origins]

    @cached_property
    def arm_numbers(self) -> tuple[list[tuple[str, ...]], Integers]:
        """Each (group, arm) in the order of its first row, and each row's."""
        return numbered(self.groups, self.arms)

    def by_arm(self) -> tuple[list[tuple[str, str]], Amounts]:
        """Each (group, arm) in the order of its first row, and what it gave in all."""
        keys, into = self.arm_numbers
        return [(group, arm) for group, arm in keys], self.amounts.pooled(into)


def numbered(*columns: list[str]) -> tuple[list[tuple[str, ...]], Integers]:
    """The combinations of cells in the order of their first rows, and each row's number."""
    into = np.zeros(len(columns[0]), np.int64)
    for cells in columns:
        places = {cell: k for k, cell in enumerate(dict.fromkeys(cells))}
        if len(places) > 1:
            own = np.fromiter(map(places.__getitem__, cells), np.int64, len(cells))
            into = _renumbered(into * len(places) + own) if into.any() else own
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(into), prepend=-1))
    return [tuple(cells[row] for cells in columns) for row in firsts.tolist()], into


def repeated_rows(*columns: list[str]) -> tuple[list[int], list[int]]:
    """The rows whose cells an earlier one has, and for each the first with those cells."""
    into = numbered(*columns)[1]
    firsts = np.unique(into, return_index=True)[1][into]
    rows = np.flatnonzero(firsts != np.arange(len(into)))
    return rows.tolist(), firsts[rows].tolist()


def _renumbered(codes: Integers) -> Integers:
    """From 0, in the order of their first rows."""
    _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]


def read_rows(table: Table, columns: Columns) -> Rows:
    """`columns` must have been checked."""
    table = without(table, columns.skip or {})
    if columns.rewards:
        grid = np.column_stack([table.numbers(x, may_be_empty=True) for x in columns.rewards])
        origins, places = np.nonzero(~np.isnan(grid))
        for place in {*range(len(columns.rewards))} - {*places.tolist()}:
            raise table.error(0, columns.rewards[place], "is empty, as is the whole column.")
        arms = [columns.rewards[place] for place in places]
        outcomes = [(grid[origins, places], np.ones(len(arms)))]
        amounts = _of_outcomes(outcomes)
    else:
        assert columns.arm
        # With a row per arm, a missing name loses nothing. Several suggest merged cells.
        arms = table.labels(columns.arm, one_may_be_empty=columns.is_totalled)
        origins = np.arange(len(arms))
        amounts, outcomes = read_amounts(table, columns)
    if spread := columns.sd or columns.variance:
        for row in np.flatnonzero(np.isnan(amounts.squares))[:1]:
            raise table.error(int(row), spread, "is empty. Fill it in or delete the row.")
    blank = [""] * len(table.lines)
    groups = table.labels(columns.group) if columns.group else blank
    rounds = table.names(columns.round) if columns.round else blank
    if columns.rewards:
        groups, rounds = [groups[k] for k in origins], [rounds[k] for k in origins]
    rows = Rows(table, origins, arms, groups, rounds, amounts, outcomes)
    return _increments(rows, columns) if columns.cumulative else rows


def without(table: Table, skip: dict[str, list[str]]) -> Table:
    if not skip:
        return table
    marks = [(table.columns[name], {*cells}) for name, cells in skip.items()]
    kept = [k for k in range(len(table.lines)) if not any(x[k] in cells for x, cells in marks)]
    if not kept:
        raise InputError(f"{table.path} has no rows but totals.")
    return table.only(kept)


def read_amounts(table: Table, columns: Columns) -> tuple[Amounts, Outcomes]:
    """Of each row as it stands, in any shape but a column per arm."""
    ones = np.ones(len(table.lines))
    if columns.count and columns.mean:
        return _summary(table, columns.count, columns.mean, columns), []
    if columns.reward:
        outcomes = [(table.numbers(columns.reward), ones)]
    elif columns.counts:
        outcomes = [(ones * x, table.numbers(k, whole=True)) for k, x in columns.counts.items()]
    else:
        assert columns.trials
        trials = table.numbers(columns.trials, whole=True)
        if columns.successes:
            successes = table.numbers(columns.successes, whole=True)
            for row in np.flatnonzero(successes > trials)[:1]:
                problem = f"is larger than {columns.trials}. Are the two columns swapped?"
                raise table.error(int(row), columns.successes, problem)
        else:
            successes = np.round(read_rates(table, str(columns.success_rate)) * trials)
        outcomes = [(ones, successes), (ones * 0, trials - successes)]
    return _of_outcomes(outcomes), outcomes


def read_rates(table: Table, column: str) -> Floats:
    """From 0.045, from 4.5%, or from 4.5 where the header says percent."""
    rates = table.numbers(column)
    if are_bare_percents(table, column):
        rates = rates / 100
    for row in np.flatnonzero((rates < 0) | (rates > 1))[:1]:
        problem = "is not a rate from 0 to 1. If these are percentages, add % to the header."
        raise table.error(int(row), column, f"{table.columns[column][row]} {problem}")
    return rates


def are_bare_percents(table: Table, column: str) -> bool:
    return bool(PERCENT.search(column)) and not any("%" in cell for cell in table.columns[column])


def _summary(table: Table, count: str, mean: str, columns: Columns) -> Amounts:
    size, name = table.numbers(count, whole=True), str(columns.sd or columns.variance)
    spread = table.numbers(name, may_be_empty=True)  # as it is for one observation, or in a total
    for row in np.flatnonzero(spread < 0)[:1]:
        raise table.error(int(row), name, "is negative, which no spread can be.")
    squares = np.where(size > 1, (size - 1) * (spread**2 if columns.sd else spread), 0)
    return Amounts(size, table.numbers(mean) * (size > 0), squares)


def _of_outcomes(outcomes: Outcomes) -> Amounts:
    rewards, times = np.array(outcomes).transpose(1, 0, 2)
    size = times.sum(axis=0)
    mean = (rewards * times).sum(axis=0) / np.maximum(size, 1)
    return Amounts(size, mean, (times * (rewards - mean) ** 2).sum(axis=0))


def previous_rows(series: Integers, times: Floats | Integers) -> Integers:
    """For each row, the one before it in its series, or −1."""
    order = np.lexsort((times, series))
    previous = np.full(len(series), -1)
    previous[order[1:]] = np.where(np.diff(series[order]) == 0, order[:-1], -1)
    return previous


def _increments(rows: Rows, columns: Columns) -> Rows:
    """What each running total adds to the one before it."""
    now = rows.amounts
    times = round_numbers(rows.rounds) if columns.round else now.size
    previous = previous_rows(rows.arm_numbers[1], times)

    def earlier(values: Floats) -> Floats:
        return np.where(previous < 0, 0, values[previous])

    before = Amounts(*map(earlier, now))
    size = now.size - before.size
    for row in np.flatnonzero(size < 0)[:1]:
        problem = (
            f"counts less than line {rows.lines[previous[row]]}, which no running total can. "
            "Correct one of the two. If each row stands alone, add --no-cumulative."
        )
        raise rows.table.error(int(row), str(columns.arm), problem)
    mean = (now.total - before.total) / np.maximum(size, 1) * (size > 0)
    between = before.size * (before.mean - now.mean) ** 2 + size * (mean - now.mean) ** 2
    amounts = Amounts(size, mean, now.squares - before.squares - between)
    outcomes = [(rewards, seen - earlier(seen)) for rewards, seen in rows.outcomes]
    return replace(rows, amounts=amounts, outcomes=outcomes)
