"""Finds what the rounds of a pilot show: its traffic, its weekday pattern, and a changed split.

A pilot is data from an earlier experiment, a round is a period such as a day, and the split is each
arm's share of the traffic. If the split changed, an arm that got more traffic on good days looks
better than it is, so the arms must be compared within rounds. `tune init` and studies use this.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.tables.observations import Amounts, Observations

# The split has changed if an arm's count in some round differs from what a constant split would
# give, both by more than this share of the expected count and by more than this many standard
# errors.
_STRAY_SHARE = 0.05
_STRAY_ERRORS = 5
# A first or last round was cut short if it has under this share of the samples of the smallest
# round between those two. That is tested only if there are at least four rounds.
_PARTIAL = 0.7
_SURELY_WEEKDAYS = 0.01  # A weekday pattern is taken to be real if its p-value is at most this.


@dataclass(frozen=True)
class PilotRounds:
    """A pilot that is divided into rounds, or into other parts ("strata"), such as devices.

    The methods call every stratum a round.
    """

    pilot: Observations
    column: str  # This column of the table holds the strata.
    places: Integers  # Each observation is in the stratum with this number.

    @staticmethod
    def of(pilot: Observations) -> "PilotRounds":
        """Divide a pilot by its own rounds, which it must have."""
        assert pilot.rounds
        return PilotRounds(pilot, str(pilot.reading.round), pilot.rounds.places)

    @cached_property
    def sizes(self) -> Floats:
        """The number of samples in each round, except a first or last one that was cut short."""
        sizes = []
        for grid, _ in self._grids:
            own = grid.sum(axis=0)
            is_whole = own >= _PARTIAL * own[1:-1].min() if len(own) > 3 else own > 0
            sizes.append(own[is_whole])
        return np.concatenate(sizes)

    @cached_property
    def comparable(self) -> Observations:
        """The pilot, weighted so that all arms have the same mix of rounds.

        If the split never changed, the pilot is returned as it is. Otherwise a round's weight is
        proportional to 1 / Σ(1 / n), over its arms' counts n, and is 0 if it lacks an arm. For two
        arms, these are the weights of Mantel and Haenszel. An arm's count becomes its effective
        sample size, which is the count that would give its mean the same standard error.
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
            "the same mix of rounds, and the counts are effective sample sizes.",
        ]
        if incomplete := sum(np.sum(~grid.all(axis=0)) for grid, _ in self._grids):
            notes.append(f"That leaves out {incomplete} round(s) in which an arm had no traffic.")
        return replace(self.pilot, amounts=amounts, outcomes=outcomes, notes=notes)

    def shows_traffic(self) -> bool:
        """Return whether the rounds average two or more samples per arm, and so show the traffic.

        If the column holds the time of each single sample, they do not.
        """
        try:
            return bool(self.sizes.mean() >= 2 * len(self.pilot.arms.names))
        except InputError:
            return False

    def is_reversed_by_pooling(self) -> bool:
        """Return whether adding up the rounds changes the best or worst arm (Simpson's paradox).

        The plain means over all rounds are compared with the weighted ones of `comparable`.
        """
        try:
            fair, pooled = self.comparable.by_arm[1].mean, self.pilot.by_arm[1].mean
        except InputError:  # Too few arms share a round to tell.
            return False
        return bool(fair.argmax() != pooled.argmax() or fair.argmin() != pooled.argmin())

    def weekday_factors(self) -> list[float] | None:
        """Return the factor by which each weekday scales all means, from Monday if days are dates.

        Return None unless a chi-squared test shows that the weekdays differ beyond chance.
        """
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
        """A matrix of sample counts, by arm and round, for each experiment that the pilot holds.

        Each matrix comes with the indices of that experiment's observations, and with the row (arm)
        and column (round) of each of them.
        """
        groups, grids = self.pilot.groups.codes, []
        parts: list[Any] = [slice(None)]  # With one experiment, a slice takes all without a copy.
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
    """Renumber codes from 0 without gaps, keeping their order: 7, 2, 7 becomes 1, 0, 1."""
    is_used = np.bincount(codes) > 0
    return codes if is_used.all() else np.asarray((np.cumsum(is_used) - 1)[codes])


def _strays(grid: Floats) -> bool:
    """Return whether the counts by arm and round are far from any constant split."""
    expected = np.outer(grid.sum(axis=1), grid.sum(axis=0)) / max(grid.sum(), 1)
    chance = np.maximum(_STRAY_SHARE * expected, _STRAY_ERRORS * np.sqrt(expected + 1))
    return bool(np.any(abs(grid - expected) > chance))
