"""What a pilot's rounds show: its traffic, its weekdays, and whether its split changed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.tables.dates import day_numbers, round_numbers
from tuner.tables.shapes import Amounts, Rows, numbered
from tuner.tables.timeline import days_of

_STRAY_SHARE, _STRAY_ERRORS = 0.05, 5  # a count that strays by both has had another split
_PARTIAL = 0.7  # of the quietest other round: a first or last one below it was cut short
_SURELY_WEEKDAYS = 0.01  # a p-value


@dataclass(frozen=True)
class PilotRounds:
    rows: Rows
    column: str  # of the rounds

    @cached_property
    def days(self) -> Integers | None:
        """Each row's day, if the rounds are days."""
        return day_numbers(self._cells, self.column)

    @cached_property
    def sizes(self) -> Floats:
        """The samples of each round, but for a first or last one that was cut short."""
        sizes = []
        for grid, _ in self._grids:
            own = grid.sum(axis=0)
            is_whole = own >= _PARTIAL * own[1:-1].min() if len(own) > 3 else own > 0
            sizes.append(own[is_whole])
        return np.concatenate(sizes)

    @cached_property
    def has_changed_split(self) -> bool:
        return any(_strays(grid) for grid, _ in self._grids)

    @property
    def incomplete(self) -> int:
        """How many rounds lack an arm."""
        return sum(int(np.sum(~grid.all(axis=0))) for grid, _ in self._grids)

    @cached_property
    def comparable(self) -> Rows:
        """The rows, weighted so that all arms have the same mix of rounds.

        For two arms, the weights are those of Mantel and Haenszel. An arm's count becomes the one
        that would give its mean the same error.
        """
        if not self.has_changed_split:
            return self.rows
        weights = np.zeros(len(self.rows.arms))
        for grid, (places, arm, round_) in self._grids:
            if not (is_complete := grid.all(axis=0)).any():
                raise InputError(
                    f"No {self.column} in {self.rows.table.path} has all its arms, so they cannot "
                    "be compared within rounds. Tell separate experiments apart with --group."
                )
            inverse = 1 / np.maximum(grid, 1)
            mix = is_complete / inverse.sum(axis=0)
            counts = mix.sum() / (inverse @ mix**2)
            weights[places] = counts[arm] * mix[round_] * inverse[arm, round_]
        size, mean, squares = self.rows.amounts
        outcomes = [(rewards, times * weights) for rewards, times in self.rows.outcomes]
        amounts = Amounts(size * weights, mean, squares * weights)
        return replace(self.rows, amounts=amounts, outcomes=outcomes)

    def weekday_factors(self) -> list[float] | None:
        """On all means, from Monday if days are dates. None unless they differ beyond chance."""
        amounts, arm = self.rows.amounts, self.rows.arm_numbers[1]
        usual = self.comparable.by_arm()[1]
        if self.days is None or usual.mean.min() <= 0:
            return None
        seen, expected, variance = (
            np.bincount(self.days % 7, x, 7)
            for x in (amounts.total, *(amounts.size * y[arm] for y in (usual.mean, usual.variance)))
        )
        if min(seen.min(), variance.min()) <= 0:
            return None
        expected *= seen.sum() / expected.sum()
        if chdtrc(6, np.sum((seen - expected) ** 2 / variance)) > _SURELY_WEEKDAYS:
            return None
        return [float(f"{factor:.3g}") for factor in seen / expected]

    @cached_property
    def _cells(self) -> list[str]:
        """The time of a single observation stands for its day."""
        are_totals = self.rows.amounts.size.max() > 1
        return self.rows.rounds if are_totals else days_of(self.rows.rounds)

    @cached_property
    def _grids(self) -> list[tuple[Floats, tuple[Integers, Integers, Integers]]]:
        """For each experiment: its counts by (arm, round), and its rows with their two places."""
        groups, rounds = numbered(self.rows.groups)[1], round_numbers(self._cells)
        grids = []
        for places in np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1]):
            arm, round_ = (
                np.unique(x[places], return_inverse=True)[1]
                for x in (self.rows.arm_numbers[1], rounds)
            )
            shape = arm.max() + 1, round_.max() + 1
            if shape[0] * shape[1] > 10 * len(places) or (shape[0] > 1 and len(places) == shape[1]):
                raise InputError(
                    f"In {self.rows.table.path}, few arms share a value of {self.column}. Rounds "
                    "need a column such as the date, within which arms are compared."
                )
            grid = np.zeros(shape)
            np.add.at(grid, (arm, round_), self.rows.amounts.size[places])
            grids.append((grid, (places, arm, round_)))
        return grids


def _strays(grid: Floats) -> bool:
    expected = np.outer(grid.sum(axis=1), grid.sum(axis=0)) / max(grid.sum(), 1)
    chance = np.maximum(_STRAY_SHARE * expected, _STRAY_ERRORS * np.sqrt(expected + 1))
    return bool(np.any(abs(grid - expected) > chance))
