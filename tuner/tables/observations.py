"""What every table becomes: for each row whose it is, when, how many, their mean and spread."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.tables.codes import codes_of, combined, first_rows
from tuner.tables.reading import Reading
from tuner.tables.table import Labels, Table
from tuner.tables.timeline import Timeline

Outcomes = list[tuple[Floats, Floats]]  # a reward for each row, and how often it was seen there

_BLOCK = 250_000  # rows; pooling all at once would take several times their memory


class Amounts(NamedTuple):
    """By row, or by arm once pooled."""

    size: Floats  # observations
    mean: Floats  # 0 where there are none
    squares: Floats  # of their deviations from the mean, added up

    @staticmethod
    def of(outcomes: Outcomes) -> "Amounts":
        if len(outcomes) == 1:
            rewards, times = outcomes[0]
            return Amounts(times, rewards, np.broadcast_to(0.0, len(times)))
        rewards, times = np.array(outcomes).transpose(1, 0, 2)
        size = times.sum(axis=0)
        mean = (rewards * times).sum(axis=0) / np.maximum(size, 1)
        return Amounts(size, mean, (times * (rewards - mean) ** 2).sum(axis=0))

    @property
    def total(self) -> Floats:
        return self.size * self.mean

    @property
    def variance(self) -> Floats:
        return np.asarray(np.maximum(self.squares, 0) / np.maximum(self.size - 1, 1))

    def pooled(self, into: Integers, length: int = 0) -> "Amounts":
        """With the rows added up that have the same number in `into`."""
        size, total, squares = np.zeros((3, max(length, into.max(initial=-1) + 1)))
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(into), _BLOCK)]
        for rows in blocks:
            size += np.bincount(into[rows], self.size[rows], len(size))
            total += np.bincount(into[rows], self.size[rows] * self.mean[rows], len(size))
        mean = total / np.maximum(size, 1)
        for rows in blocks:
            between = self.size[rows] * (self.mean[rows] - mean[into[rows]]) ** 2
            squares += np.bincount(into[rows], self.squares[rows] + between, len(size))
        return Amounts(size, mean, squares)


@dataclass(frozen=True)
class Observations:
    """In the user's own sign. Running totals are taken apart, and a unit's rows are one."""

    table: Table  # without the rows that were left out
    reading: Reading
    rows: Integers  # each one's row in `table`; a column per arm gives several from one
    arms: Labels
    groups: Labels  # one, without a name, unless the reading has a `group`
    rounds: Timeline | None
    items: Labels | None
    amounts: Amounts  # a missing score has a size of 0
    outcomes: Outcomes  # none for a summary
    notes: list[str]  # on what was left out or repaired

    @property
    def lines(self) -> Integers:
        return self.table.lines[self.rows]

    @cached_property
    def series(self) -> Integers:
        """Numbers each one's (group, arm), in the order of their first rows."""
        if len(self.groups.names) == 1 and not (self.reading.unit or self.reading.rewards):
            return self.arms.codes
        return combined([self.groups.codes, self.arms.codes])

    @cached_property
    def by_arm(self) -> tuple[list[tuple[str, str]], Amounts]:
        """Each (group, arm) of `series`, and what it gave in all."""
        (groups, group), (arms, arm) = self.groups, self.arms
        keys = [(groups[group[k]], arms[arm[k]]) for k in first_rows(self.series)]
        return keys, self.amounts.pooled(self.series)

    def counted(self) -> "Observations":
        """With one row, and a count, for all single observations that are alike."""
        if self.reading.is_totalled:
            return self
        ((rewards, _),), days = self.outcomes, [self.rounds.places] if self.rounds else []
        cells = combined([self.series, *days, codes_of(rewards)])
        firsts = first_rows(cells)
        outcomes: Outcomes = [(rewards[firsts], np.bincount(cells).astype(float))]
        rounds = self.rounds and self.rounds._replace(places=self.rounds.places[firsts])
        return self.with_rewards(firsts, rounds, outcomes)

    def with_rewards(
        self, kept: Integers, rounds: Timeline | None, outcomes: Outcomes
    ) -> "Observations":
        """Only the `kept` ones, each of which now stands for others."""
        return replace(
            self,
            rows=self.rows[kept],
            arms=self.arms.of_rows(kept),
            groups=self.groups.of_rows(kept),
            rounds=rounds,
            amounts=Amounts.of(outcomes),
            outcomes=outcomes,
        )


def previous_rows(series: Integers, times: Floats | Integers) -> Integers:
    """For each row, the one before it in its series, or −1."""
    order = np.lexsort((times, series))
    previous = np.full(len(series), -1)
    previous[order[1:]] = np.where(np.diff(series[order]) == 0, order[:-1], -1)
    return previous
