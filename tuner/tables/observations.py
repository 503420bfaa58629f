"""`Observations` hold the results of a user's table in one form, whatever its layout.

Each of their entries is a batch of rewards (measured results) from one arm (one of the alternatives
being compared), with the batch's size, mean and spread. A batch may be a single reward. An entry
also knows its round, such as its day, and its group, which is the experiment that it belongs to.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.tables.codes import codes_of, combined, first_rows
from tuner.tables.reading import Reading
from tuner.tables.table import Labels, Table
from tuner.tables.timeline import Timeline

# `Outcomes` say which rewards occurred, and how often. Each pair has two arrays with an element for
# every entry: a reward, and the number of times that the entry had it. So a single entry with 30
# successes in 100 trials is the two pairs ([1], [30]) and ([0], [70]).
Outcomes = list[tuple[Floats, Floats]]

_BLOCK = 250_000  # This many rows are pooled at a time, which keeps temporary arrays small.


class Amounts(NamedTuple):
    """The size, mean and spread of several batches of rewards, such as one for each row or arm."""

    size: Floats  # A batch has this many rewards.
    mean: Floats  # The mean of an empty batch is 0.
    squares: Floats  # This is the sum of the squared deviations from the batch's mean.

    @staticmethod
    def of(outcomes: Outcomes) -> "Amounts":
        """Return each batch's size, mean and spread, given how often it had each reward."""
        if len(outcomes) == 1:  # Long tables take this path, which copies nothing.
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
        """Merge the batches, adding batch k to the merged batch with the index `into[k]`.

        Empty batches are appended if there would be fewer than `length`.
        """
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
    """The results in a table, as arrays with an entry for each batch of rewards.

    Running totals have been turned into increments, and the rows of one unit, such as a user, into
    one entry. Rewards keep the user's sign, even if smaller is better.
    """

    table: Table  # The rows that were left out are gone from this table.
    # This says what each column of the table means.
    reading: Reading
    rows: Integers  # Each entry is from this row of `table`. One row may give several entries.
    arms: Labels
    groups: Labels  # If no column tells experiments apart, all entries are in one group called "".
    rounds: Timeline | None
    amounts: Amounts  # A missing score has a size of 0.
    outcomes: Outcomes  # This is empty if the table gives only means and spreads.
    notes: list[str]  # These tell the user what was left out or repaired.
    # This names each entry's item, in a table where all arms are scored on the same test items.
    items: Labels = field(default_factory=lambda: Labels([], np.zeros(0, int)))

    @property
    def lines(self) -> Integers:
        return self.table.lines[self.rows]

    @cached_property
    def series(self) -> Integers:
        """A number for each entry's pair of group and arm, from 0 in order of first appearance."""
        if len(self.groups.names) == 1 and not (self.reading.unit or self.reading.rewards):
            return self.arms.codes
        return combined([self.groups.codes, self.arms.codes])

    @cached_property
    def by_arm(self) -> tuple[list[tuple[str, str]], Amounts]:
        """The names of each pair of group and arm, and all its rewards merged into one batch."""
        (groups, group), (arms, arm) = self.groups, self.arms
        keys = [(groups[group[k]], arms[arm[k]]) for k in first_rows(self.series)]
        return keys, self.amounts.pooled(self.series)

    def counted(self) -> "Observations":
        """Merge the single rewards that agree in group, arm, round and value into one batch."""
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
        """Return only the `kept` entries, with new rounds and outcomes for them."""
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
    """Return for each row the previous one in time with the same value of `series`, or else −1."""
    order = np.lexsort((times, series))
    previous = np.full(len(series), -1)
    previous[order[1:]] = np.where(np.diff(series[order]) == 0, order[:-1], -1)
    return previous
