"""What a pilot's rounds show: its traffic, its weekdays, and whether its split changed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.tables.observations import Amounts, Observations

_STRAY_SHARE, _STRAY_ERRORS = 0.05, 5  # a count that strays by both has had another split
_PARTIAL = 0.7  # of the quietest other round: a first or last one below it was cut short
_SURELY_WEEKDAYS = 0.01  # a p-value


@dataclass(frozen=True)
class PilotRounds:
    pilot: Observations
    column: str  # of the rounds, or of other strata within which arms are compared
    places: Integers  # each observation's among them

    @staticmethod
    def of(pilot: Observations) -> "PilotRounds":
        assert pilot.rounds
        return PilotRounds(pilot, str(pilot.reading.round), pilot.rounds.places)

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
    def comparable(self) -> Observations:
        """The pilot, weighted so that all arms have the same mix of rounds.

        For two arms, the weights are those of Mantel and Haenszel. An arm's count becomes the one
        that would give its mean the same error.
        """
        if not any(_strays(grid) for grid, _ in self._grids):
            return self.pilot
        weights = np.zeros(len(self.places))
        for grid, (rows, arm, round_) in self._grids:
            if not (is_complete := grid.all(axis=0)).any():
                raise InputError(
                    f"No {self.column} in {self.pilot.table.path} has all its arms, so they cannot "
                    "be compared within rounds. Tell separate experiments apart with --group."
                )
            inverse = 1 / np.maximum(grid, 1)
            mix = is_complete / inverse.sum(axis=0)
            counts = mix.sum() / (inverse @ mix**2)
            weights[rows] = counts[arm] * mix[round_] * inverse[arm, round_]
        size, mean, squares = self.pilot.amounts
        outcomes = [(rewards, times * weights) for rewards, times in self.pilot.outcomes]
        amounts = Amounts(size * weights, mean, squares * weights)
        notes = [
            *self.pilot.notes,
            "The split of traffic changed, so arms were compared within rounds. The means are for "
            "the same mix of rounds, and the counts are what those are worth.",
        ]
        if incomplete := sum(np.sum(~grid.all(axis=0)) for grid, _ in self._grids):
            notes.append(f"That leaves out {incomplete} round(s) in which an arm had no traffic.")
        return replace(self.pilot, amounts=amounts, outcomes=outcomes, notes=notes)

    def shows_traffic(self) -> bool:
        """Whether the arms meet in its rounds."""
        try:
            return bool(self.sizes.mean() >= 2 * len(self.pilot.arms.names))
        except InputError:
            return False

    def is_reversed_by_pooling(self) -> bool:
        """Simpson's paradox: another arm is first or last in total than round by round."""
        try:
            fair, pooled = self.comparable.by_arm[1].mean, self.pilot.by_arm[1].mean
        except InputError:  # too few arms meet in a round to tell
            return False
        return bool(fair.argmax() != pooled.argmax() or fair.argmin() != pooled.argmin())

    def weekday_factors(self) -> list[float] | None:
        """On all means, from Monday if days are dates. None unless they differ beyond chance."""
        rounds, usual = self.pilot.rounds, self.comparable.by_arm[1]
        if not rounds or rounds.days is None or usual.mean.min() <= 0:
            return None
        amounts, arm = self.pilot.amounts, self.pilot.series
        weekday = (rounds.days % 7)[self.places]
        seen = np.bincount(weekday, amounts.total, 7)
        expected, variance = (
            np.bincount(weekday, amounts.size * x[arm], 7) for x in (usual.mean, usual.variance)
        )
        if min(seen.min(), variance.min()) <= 0:
            return None
        expected = expected * (seen.sum() / expected.sum())
        if chdtrc(6, np.sum((seen - expected) ** 2 / variance)) > _SURELY_WEEKDAYS:
            return None
        return [float(f"{factor:.3g}") for factor in seen / expected]

    @cached_property
    def _grids(self) -> list[tuple[Floats, tuple[Integers, Integers, Integers]]]:
        """For each experiment: its counts by (arm, round), and its rows with their two places."""
        groups, grids = self.pilot.groups.codes, []
        parts: list[Any] = [slice(None)]  # which copies nothing
        if groups.any():
            parts = np.split(np.argsort(groups, stable=True), np.cumsum(np.bincount(groups))[:-1])
        for rows in parts:
            arm, round_ = (_ranks(x[rows]) for x in (self.pilot.series, self.places))
            arms, rounds = int(arm.max()) + 1, int(round_.max()) + 1
            if arms * rounds > 10 * len(arm) or (arms > 1 and len(arm) == rounds):
                raise InputError(
                    f"In {self.pilot.table.path}, few arms share a value of {self.column}. Rounds "
                    "need a column such as the date, within which arms are compared."
                )
            grid = np.bincount(arm * rounds + round_, self.pilot.amounts.size[rows], arms * rounds)
            grids.append((grid.reshape(arms, rounds).astype(float), (rows, arm, round_)))
        return grids


def _ranks(codes: Integers) -> Integers:
    is_used = np.bincount(codes) > 0
    return codes if is_used.all() else np.asarray((np.cumsum(is_used) - 1)[codes])


def _strays(grid: Floats) -> bool:
    expected = np.outer(grid.sum(axis=1), grid.sum(axis=0)) / max(grid.sum(), 1)
    chance = np.maximum(_STRAY_SHARE * expected, _STRAY_ERRORS * np.sqrt(expected + 1))
    return bool(np.any(abs(grid - expected) > chance))
