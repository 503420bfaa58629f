"""Compares the means of two arms, with a standard error that can be trusted on skewed data.

`tune decide` builds a `PairComparison` for an arm and its reference, which is the arm that it is
compared with, usually the control. A unit is whatever was assigned to an arm, usually a visitor.
Every figure is an array whose last axis is the day up to which results are included: a decision
takes the last entry, and a chart takes them all. Further axes before that one let a benchmark
compare many simulated tests at once.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, stdtrit

from tuner.core.arrays import Flags, Floats
from tuner.core.standings import overdispersion
from tuner.live.rounds.intervals import confidence_radius

_TINY = 1e-300  # This stands in for a divisor of 0.
# An interval needs 3 degrees of freedom, and so four units in each arm. The limit is a little below
# 3 because weighted counts are not whole numbers.
_LEAST_DEGREES_OF_FREEDOM = 2.5
# While all results are equal, their variance of 0 would claim certainty. Each arm then gets the
# sum of squared deviations of five tosses of a fair coin, which is 5 × ¼.
_SQUARES_WITHOUT_SPREAD = 1.25


@dataclass(frozen=True)
class PairComparison:
    """A comparison holds the figures of one arm and of its reference.

    The first axis of `means`, `variances` and `sizes` has two entries: the arm, and the reference.
    """

    means: Floats
    variances: Floats  # These are the variances of a single unit's result.
    # These are effective numbers of units. A mean may weight its days unequally, and is as precise
    # as an unweighted mean of this many units.
    sizes: Floats
    # The variances are multiplied by this factor. It is above 1 if the difference between the two
    # arms varies from day to day by more than chance explains.
    overdispersion: Floats
    degrees_of_freedom: Floats  # These say how well the variances are known.
    are_rates: bool  # This is true if every result is 0 or 1.

    @staticmethod
    def of_running(totals: Floats, are_rates: bool) -> "PairComparison":
        """Compare running totals: the count, mean and variance of all units up to each day.

        `totals` has the shape (2, ..., days, 3).
        """
        sizes, means, variances = np.moveaxis(totals, -1, 0)
        return PairComparison(
            means,
            variances,
            np.maximum(sizes, 1e-9),
            overdispersion=np.ones(sizes.shape[1:]),
            degrees_of_freedom=sizes.min(axis=0) - 1,
            are_rates=are_rates,
        )

    @staticmethod
    def of_days(cells: Floats, is_start: Flags, are_rates: bool) -> "PairComparison":
        """Compare daily totals: the count, mean and variance of each day's new units.

        `cells` has the shape (2, ..., days, 3). The days form periods, each of which begins on a
        day that `is_start` marks, as when the split of the traffic changes. Simply adding up the
        days would favour the arm that had more traffic in a period with high results. So both arms
        give a period the same weight: the harmonic mean of their two counts in it, as in the
        Mantel-Haenszel method.
        """
        counts, means, variances = np.moveaxis(cells, -1, 0)
        # Sums of squares lose precision if the mean is large, so the arm's mean on the first day is
        # subtracted from all means.
        centre = means[:1, ..., :1]
        firsts, is_end = np.flatnonzero(is_start)[np.cumsum(is_start) - 1], np.roll(is_start, -1)

        def in_its_period(daily: Floats) -> Floats:
            """Return for each day the sum from the start of its period up to that day."""
            sums = daily.cumsum(axis=-1)
            return np.asarray(sums - (sums - daily)[..., firsts])

        def over_the_periods(so_far: Floats) -> Floats:
            """Return for each day its own value plus the final values of all earlier periods."""
            return np.asarray((so_far * is_end).cumsum(axis=-1) + so_far * ~is_end)

        n, total = in_its_period(counts), in_its_period(counts * (means - centre))
        squares = np.maximum(counts - 1, 0) * variances + counts * (means - centre) ** 2
        weight, n = _pairs(n), np.maximum(n, 1)
        # Each unit of a period has the weight `weight / n`. The square of that, `influence`, is the
        # factor with which the unit's variance enters the variance of the weighted sum.
        squares, influence = in_its_period(squares) - total**2 / n, (weight / n) ** 2
        weights = np.maximum(over_the_periods(weight), _TINY)
        spread = over_the_periods(influence * np.maximum(squares, 0))
        spread /= np.maximum(over_the_periods(influence * (n - 1)), _TINY)
        sizes = np.maximum(weights**2 / np.maximum(over_the_periods(influence * n), _TINY), 1e-9)
        pooled = centre + over_the_periods(weight * total / n) / weights

        # Cochran's Q measures how much the days' differences disagree. It is computed as in the
        # simulations in which the rule for stopping the test was certified.
        pairs, gaps = _pairs(counts), means[0] - means[1]
        sum_of_pairs = np.maximum(pairs.cumsum(axis=-1), _TINY)
        q = (pairs * gaps**2).cumsum(axis=-1) - (pairs * gaps).cumsum(axis=-1) ** 2 / sum_of_pairs
        noise = (spread / sizes).sum(axis=0) * sum_of_pairs
        days = np.maximum((pairs > 0).cumsum(axis=-1) - 1, 1)
        factor = overdispersion(q / np.where(noise > 0, noise, np.inf), days)
        return PairComparison(pooled, spread, sizes, factor, sizes.min(axis=0) - 1, are_rates)

    def last(self) -> "PairComparison":
        """Return the comparison up to the last day, without an axis for the days."""
        arrays = {key: x[..., -1] for key, x in vars(self).items() if key != "are_rates"}
        return replace(self, **arrays)

    @property
    def has_units(self) -> bool:
        """Tell whether both arms have results. An arm without any has a tiny size, and not 0."""
        return bool(self.sizes.min() > 0.5)

    @property
    def has_interval(self) -> Flags:
        """Tell whether the noise is known well enough for an interval that says anything."""
        return np.asarray(self.degrees_of_freedom >= _LEAST_DEGREES_OF_FREEDOM)

    @property
    def pairs(self) -> Floats:
        """Return the size of two equal arms whose difference would be as precise as this one."""
        return _pairs(self.sizes)

    @property
    def difference(self) -> Floats:
        """Return the arm's mean less the reference's."""
        return np.asarray(self.means[0] - self.means[1])

    @property
    def squared_errors(self) -> Floats:
        """Return the squared standard error of each of the two means."""
        return self._squared_errors(self.variances, self._pooled_variance())

    @property
    def error(self) -> Floats:
        """Return the standard error of the `difference`."""
        return np.asarray(np.sqrt(self.squared_errors.sum(axis=0)))

    def log_ratio(self) -> tuple[Floats, Floats]:
        """Return ln(arm's mean / reference's mean), and its standard error by the delta method.

        If both means are negative, the logarithm is negated, so that it always has the sign of the
        `difference`. If one is 0 or their signs differ, the standard error is infinite.
        """
        is_defined = self.means[0] * self.means[1] > 0
        means = np.where(is_defined, self.means, 1)
        floor = self._pooled_variance() / self.pooled(means) ** 2
        squared = self._squared_errors(self.variances / means**2, floor).sum(axis=0)
        ratio = np.sign(means[1]) * np.log(means[0] / means[1])
        return ratio, np.where(is_defined, np.sqrt(squared), np.inf)

    def critical_value(self, horizon: float, alpha: float) -> Floats:
        """Return the half-width, in standard errors, of an interval that holds on all days at once.

        The interval is tightest when each arm has `horizon` units. The chance that it ever misses
        is about `alpha` at most. Since the variance is estimated, the half-width for normal data is
        widened to the quantile of Student's t with the same tail probability. That matters if there
        are few units or days.
        """
        pairs = np.maximum(self.pairs, 1)
        normal = confidence_radius(pairs, horizon, alpha) / np.sqrt(pairs)
        return np.asarray(-stdtrit(np.maximum(self.degrees_of_freedom, 1), ndtr(-normal)))

    def pooled(self, by_arm: Floats) -> Floats:
        """Return the average of the two arms' values, weighted by their sizes."""
        return np.asarray((self.sizes * by_arm).sum(axis=0) / self.sizes.sum(axis=0))

    def _pooled_variance(self) -> Floats:
        pooled = self.pooled(self.variances)
        return np.where(pooled > 0, pooled, _SQUARES_WITHOUT_SPREAD / np.maximum(self.sizes, 1))

    def _squared_errors(self, own: Floats, pooled: Floats) -> Floats:
        """Return each arm's squared standard error, from its `own` variance or the `pooled` one.

        Take revenue, where a few large orders make up much of the mean. An arm with few units that
        has had no large order yet has both a low mean and a low variance, and so looks clearly
        worse than it is. So no arm's variance counts as less than the pooled one. Results of 0 or 1
        have no such outliers. For them, the pooled variance is used only if it gives a larger sum
        of the two squared errors, which makes no difference when the arms are equally large.
        """
        errors, floors = own / self.sizes, pooled / self.sizes
        is_too_low = errors.sum(axis=0) < floors.sum(axis=0) if self.are_rates else errors < floors
        return np.asarray(np.where(is_too_low, floors, errors) * self.overdispersion)


def _pairs(counts: Floats) -> Floats:
    """Return the harmonic mean of the two arms' counts."""
    return np.asarray(2 * counts[0] * counts[1] / np.maximum(counts[0] + counts[1], 1))
