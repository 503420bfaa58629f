"""A metric's totals by round and arm, with a ratio linearised and a covariate taken out.

That is the delta method, and CUPED. Both rest only on the rounds that are asked for, so that no
look sees later data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuner.core.arrays import Flags, Floats, Integers

RESULT, DENOMINATOR, COVARIATE = range(3)

_FEW_DAYS = 6  # a variance from k degrees of freedom is taken as 1 + this/k times as large


@dataclass(frozen=True)
class Metric:
    counts: Floats  # (rounds, arms)
    means: Floats  # (rounds, arms, 3); without such a column, the denominator is 1 and covariate 0
    squares: Floats | None  # (rounds, arms, 3, 3), of deviations; None if only sums are known

    @staticmethod
    def of_units(cells: Integers, shape: tuple[int, ...], columns: dict[int, Floats]) -> "Metric":
        """`cells` number each unit's round and arm. Those past the last are left out."""
        size = shape[0] * shape[1]
        counts = np.bincount(cells, minlength=size + 1)
        means, squares = _blank_means(len(counts)), np.zeros((len(counts), 3, 3))
        deviations = {}
        for i, values in columns.items():
            means[:, i] = np.bincount(cells, values, len(counts)) / np.maximum(counts, 1)
            deviations[i] = values - means[:, i][cells]
            for j, other in deviations.items():
                products = np.bincount(cells, deviations[i] * other, len(counts))
                squares[:, i, j] = squares[:, j, i] = products
        return Metric(
            counts[:size].reshape(shape).astype(float),
            means[:size].reshape(*shape, 3),
            squares[:size].reshape(*shape, 3, 3),
        )

    @staticmethod
    def of_totals(totals: Floats) -> "Metric":
        counts, own, variances = totals.transpose(2, 0, 1)
        means, squares = _blank_means(*counts.shape), np.zeros((*counts.shape, 3, 3))
        means[..., RESULT], squares[..., RESULT, RESULT] = own, variances * (counts - 1)
        return Metric(counts, means, squares)

    @staticmethod
    def of_sums(cells: Integers, counts: Floats, sums: dict[int, Floats]) -> "Metric":
        means = _blank_means(*counts.shape)
        for i, values in sums.items():
            added = np.bincount(cells, values, counts.size)[: counts.size].reshape(counts.shape)
            means[..., i] = added / np.maximum(counts, 1)
        return Metric(counts, means, None)

    def totals(self, rounds: Sequence[int], is_alive: Flags) -> Floats:
        """(rounds, arms, 3): a count, a mean and a variance, for the arms that were running."""
        counts, means = self.counts[rounds] * is_alive, self.means[rounds]
        ratios, weights = _linearised(np.einsum("ra,rai->ai", counts, means), counts.sum(axis=0))
        values = ratios + np.einsum("rai,ai->ra", means, weights)
        if self.squares is None:
            variances = np.broadcast_to(_from_the_rounds(counts, values), counts.shape)
            return np.stack([counts, values, variances], axis=2)
        squares = self.squares[rounds] * is_alive[..., None, None]
        if squares[..., COVARIATE, COVARIATE].any():
            usual = np.einsum("ra,rai->ri", counts, means) / _sizes(counts)
            slope = _slope(counts, means, squares, usual)
            weights[:, COVARIATE] = -slope
            values -= slope * (means - usual[:, None])[..., COVARIATE]
        spreads = np.einsum("ai,raij,aj->ra", weights, squares, weights)
        variances = np.maximum(spreads, 0) / np.maximum(counts - 1, 1)
        return np.stack([counts, values, variances], axis=2)

    def all_totals(self) -> Floats:
        return self.totals(range(len(self.counts)), self.counts > 0)

    def sums(self, column: int) -> Floats:
        """By round and arm."""
        return self.counts * self.means[..., column]

    def of_column(self, column: int) -> "Metric":
        assert self.squares is not None
        variances = self.squares[..., column, column] / np.maximum(self.counts - 1, 1)
        return Metric.of_totals(np.stack([self.counts, self.means[..., column], variances], axis=2))


def _blank_means(*shape: int) -> Floats:
    return np.tile([0.0, 1.0, 0.0], (*shape, 1))


def _sizes(counts: Floats) -> Floats:
    return np.asarray(np.maximum(counts.sum(axis=1, keepdims=True), 1))


def _linearised(sums: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """By row: the ratio, and what a unit's three columns each add to it."""
    below = np.where(sums[:, DENOMINATOR] > 0, sums[:, DENOMINATOR], np.inf)
    ratios, scale = sums[:, RESULT] / below, counts / below
    return ratios, np.column_stack([scale, -ratios * scale, np.zeros(len(scale))])


def _slope(counts: Floats, means: Floats, squares: Floats, usual: Floats) -> float:
    """Of the metric on the covariate, within rounds and with all arms pooled."""
    apart = means - usual[:, None]
    pooled = squares.sum(axis=(0, 1)) + np.einsum("ra,rai,raj->ij", counts, apart, apart)
    sums = np.einsum("ra,rai->i", counts, means)
    weights = _linearised(sums[None], counts.sum()[None])[1][0]
    return float(weights @ pooled[:, COVARIATE] / pooled[COVARIATE, COVARIATE])


def _from_the_rounds(counts: Floats, values: Floats) -> float:
    """The variance of one unit, from how the arms' differences vary between rounds."""
    residuals = values.copy()
    for _ in range(3):  # one pass is exact until an arm is dropped
        residuals -= (counts * residuals).sum(axis=1, keepdims=True) / _sizes(counts)
        residuals -= (counts * residuals).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    freedom = int(np.count_nonzero(counts) - len(counts) - counts.any(axis=0).sum() + 1)
    if freedom < 1:  # nothing is known, so the error is as large as the mean
        return float(np.max(counts * values**2, initial=0))
    return float((counts * residuals**2).sum() / freedom * (1 + _FEW_DAYS / freedom))
