"""Gives a metric's count, mean and variance for each round and arm.

A unit is whatever was assigned to an arm, usually a visitor. `Moments` is for a plain mean over the
units. `JointMoments` is for a ratio of two sums, such as revenue per order, for a mean that is
adjusted by a covariate, and for daily sums that come without a standard deviation (their spread). A
covariate is a value from before the test, such as a user's earlier spending. Subtracting what it
predicts, a method called CUPED, takes noise out of the result. Both give their figures in the same
form, so the code that compares arms need not know which kind it has.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuner.core.arrays import Flags, Floats, Integers
from tuner.live.rounds.played import are_rates
from tuner.sampling.rounds.feed import COUNT, MEAN

RESULT, DENOMINATOR, COVARIATE = range(3)  # These index the three values that a unit has.

# A variance that is estimated from few days may be much too low. With k degrees of freedom, it is
# therefore multiplied by 1 + this / k.
_FEW_DAYS_PENALTY = 6


@dataclass(frozen=True)
class Moments:
    """These moments are of a metric that is a plain mean, with no denominator or covariate."""

    # The shape is (rounds, arms, 3), for the count, mean and variance of the metric's own column,
    # before any denominator or covariate is applied.
    plain: Floats

    @property
    def has_spread(self) -> bool:
        """Tell whether the units' variance is known. If not, it comes from how the days differ."""
        return True

    @property
    def are_rates(self) -> bool:
        """Tell whether every value in the metric's own column is 0 or 1."""
        return self.has_spread and are_rates(*self.plain.transpose(2, 0, 1))

    def totals(self, rounds: Sequence[int], is_running: Flags) -> Floats:
        """Return the metric's count, mean and variance in these `rounds`, for each arm.

        The count is 0 wherever `is_running`, which is by round and arm, is false. Rounds that are
        not listed have no effect on the result.
        """
        totals = self.plain[rounds]
        totals[..., COUNT] *= is_running
        return totals

    def sums(self) -> Floats:
        """Return the sum of the metric's own column, by round and arm."""
        return self.plain[..., COUNT] * self.plain[..., MEAN]


@dataclass(frozen=True)
class JointMoments(Moments):
    """Joint moments cover each unit's result, its denominator and its covariate.

    A metric without a denominator has 1 in its place, and one without a covariate has 0.
    """

    means: Floats  # The shape is (rounds, arms, 3), for the three values.
    # The shape is (rounds, arms, 3, 3), for the sums of products of the three values' deviations
    # from their means. This is None if the export has only sums.
    squares: Floats | None

    @staticmethod
    def of_units(plain: Floats, cells: Integers, columns: dict[int, Floats]) -> "JointMoments":
        """Add up the units' values, which `columns` has under RESULT, DENOMINATOR and COVARIATE.

        A unit's entry in `cells` is round × arms + arm, or rounds × arms if it is to be left out.
        """
        shape, size = plain.shape[:2], plain[..., COUNT].size
        counts = np.maximum(np.bincount(cells, minlength=size + 1), 1)
        means, squares = np.tile([0.0, 1.0, 0.0], (size + 1, 1)), np.zeros((size + 1, 3, 3))
        deviations = {}
        for i, values in columns.items():
            means[:, i] = np.bincount(cells, values, size + 1) / counts
            deviations[i] = values - means[:, i][cells]
            for j, other in deviations.items():
                products = np.bincount(cells, deviations[i] * other, size + 1)
                squares[:, i, j] = squares[:, j, i] = products
        return JointMoments(
            plain, means[:size].reshape(*shape, 3), squares[:size].reshape(*shape, 3, 3)
        )

    @staticmethod
    def of_sums(plain: Floats, denominators: Floats | float = 1) -> "JointMoments":
        """Take daily sums that come without a spread. `denominators` are means over the units."""
        columns = np.broadcast_arrays(plain[..., MEAN], denominators, 0)
        return JointMoments(plain, np.stack(columns, axis=2), None)

    @property
    def has_spread(self) -> bool:
        return self.squares is not None

    def totals(self, rounds: Sequence[int], is_running: Flags) -> Floats:
        # In each `einsum`, r is the round, a is the arm, and i and j index a unit's three values.
        counts, means = self.plain[rounds][..., COUNT] * is_running, self.means[rounds]
        ratios, weights = _linearised(np.einsum("ra,rai->ai", counts, means), counts.sum(axis=0))
        values = ratios + np.einsum("rai,ai->ra", means, weights)
        if self.squares is None:
            variances = np.broadcast_to(_variance_from_rounds(counts, values), counts.shape)
            return np.stack([counts, values, variances], axis=2)
        squares = self.squares[rounds] * is_running[..., None, None]
        if squares[..., COVARIATE, COVARIATE].any():
            # CUPED subtracts the part of each result that the covariate predicts.
            overall = np.einsum("ra,rai->i", counts, means) / counts.sum()
            slope = _slope(counts, means, squares, overall)
            weights[:, COVARIATE] = -slope
            values -= slope * (means - overall)[..., COVARIATE]
        spreads = np.einsum("ai,raij,aj->ra", weights, squares, weights)
        variances = np.maximum(spreads, 0) / np.maximum(counts - 1, 1)
        return np.stack([counts, values, variances], axis=2)

    def column(self, column: int) -> Moments:
        """Return one of the units' three values as a plain metric."""
        counts = self.plain[..., COUNT]
        squares = 0 * counts if self.squares is None else self.squares[..., column, column]
        variances = squares / np.maximum(counts - 1, 1)
        return Moments(np.stack([counts, self.means[..., column], variances], axis=2))


def _linearised(sums: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return each arm's ratio, and the weights that turn it into a mean (the delta method).

    A unit with the result y and the denominator d counts as ratio + (y − ratio × d) / mean of d.
    These values have the ratio as their mean, and their variance gives its standard error.
    """
    below = np.where(sums[:, DENOMINATOR] > 0, sums[:, DENOMINATOR], np.inf)
    ratios, scale = sums[:, RESULT] / below, counts / below
    return ratios, np.column_stack([scale, -ratios * scale, np.zeros(len(scale))])


def _slope(counts: Floats, means: Floats, squares: Floats, overall: Floats) -> float:
    """Return the regression slope of the metric on the covariate, pooling all arms and rounds."""
    apart = means - overall
    pooled = squares.sum(axis=(0, 1)) + np.einsum("ra,rai,raj->ij", counts, apart, apart)
    weights = _linearised(overall[None], np.ones(1))[1][0]
    return float(weights @ pooled[:, COVARIATE] / pooled[COVARIATE, COVARIATE])


def _variance_from_rounds(counts: Floats, values: Floats) -> float:
    """Estimate one unit's variance from means alone, as a two-way analysis of variance does.

    Each round's average and each arm's average are subtracted from the means, and what is left is
    taken as noise.
    """
    residuals = values.copy()
    # One pass is exact if the split never changed. After an arm's drop, further passes get closer.
    for axis in (1, 0) * 3:
        sizes = np.maximum(counts.sum(axis=axis, keepdims=True), 1)
        residuals -= (counts * residuals).sum(axis=axis, keepdims=True) / sizes
    freedom = int(np.count_nonzero(counts) - len(counts) - counts.any(axis=0).sum() + 1)
    if freedom < 1:  # The noise is unknown, so each standard error is made as large as the mean.
        return float(np.max(counts * values**2, initial=0))
    return float((counts * residuals**2).sum() / freedom * (1 + _FEW_DAYS_PENALTY / freedom))
