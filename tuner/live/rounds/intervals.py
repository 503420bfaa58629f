"""Gives intervals for the difference between two arms that stay valid however often you look.

An ordinary interval is valid only at a sample size that was fixed beforehand. These form a
confidence sequence (Robbins's normal mixture), which holds after all rounds at once. Live
experiments whose arms are sampled in rounds use them to report each arm's difference from the
reference arm, which is the control, or the leader if there is no control.
"""

import math
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.standings import overdispersion

# A few samples can all be equal, and so show no noise. The estimate of a variance therefore starts
# as if this many differences with the expected variance had been seen already.
_PRIOR_DIFFERENCES = 5


class Differences(NamedTuple):
    """This record sums each arm's differences from the reference arm, within each round.

    One difference is one result of the arm less one result of the reference. All three arrays have
    the shape (rounds, arms).
    """

    pairs: Floats  # This is the number of differences.
    total: Floats  # This is their sum.
    squares: Floats  # This is the sum of their squares.


def paired(counts: Floats, means: Floats, variances: Floats, reference: int) -> Differences:
    """Return the `Differences` that match these counts, means and variances, by round and arm.

    Such summaries do not pair one result with another. So, as in the simulations, two arms are
    taken to have as many pairs as the harmonic mean of their counts. That gives their difference
    the right standard error.
    """
    other = counts[:, [reference]]
    pairs = 2 * counts * other / np.maximum(counts + other, 1)
    difference, errors = means - means[:, [reference]], variances / np.maximum(counts, 1)
    within = (pairs - 1) * pairs * (errors + errors[:, [reference]])
    return Differences(pairs, pairs * difference, pairs * difference**2 + within)


def confidence_radius(time: Floats, horizon: float, alpha: float) -> Floats:
    """Return a bound that a sum of `time` standard normal numbers stays within, at all times.

    The chance that the sum ever leaves ± this bound is at most `alpha`. Measured in standard
    deviations of the sum, the bound is tightest when `time` is near `horizon`.
    """
    level = -2 * math.log(alpha)
    mixture = horizon / (level + math.log1p(level))
    return np.asarray(np.sqrt((time + mixture) * (np.log1p(time / mixture) + level)))


class RunningDifferences:
    """Tracks each arm's mean difference from the reference arm, as it stood after each round.

    `means` and their `squared_errors` have the shape (rounds, arms). `overdispersion` has one
    factor for each arm. The factor is above 1 if the arm's difference varies between rounds by more
    than chance explains, and the squared standard errors have been multiplied by it.
    """

    def __init__(
        self, rounds: Differences, expected_variance: float, items: float, may_overdisperse: bool
    ) -> None:
        """Add up the `rounds`. `items` is the number of shared items, or infinite without any."""
        pairs, total, squares = np.cumsum(rounds, axis=1)
        self.means, self._items = total / pairs, items
        deviations = np.maximum(squares - total * self.means, 0)
        variances = deviations + _PRIOR_DIFFERENCES * expected_variance
        # Cochran's Q measures how much the rounds' mean differences disagree with each other.
        between = np.cumsum(rounds.total**2 / np.maximum(rounds.pairs, 1), axis=0)
        q = (between - total * self.means) * (pairs - 1) / np.maximum(deviations, 1e-300)
        degrees_of_freedom = np.maximum(np.cumsum(rounds.pairs > 0, axis=0) - 1, 1)
        factors = overdispersion(q * (may_overdisperse & (deviations > 0)), degrees_of_freedom)
        self._variances = variances / (pairs - 1 + _PRIOR_DIFFERENCES) * factors
        self.overdispersion = factors[-1]
        # Items are drawn without replacement, so n of N items tell as much about the mean of all N
        # as n / (1 − n/N) independent draws would. Once all items are in, that number is infinite.
        with np.errstate(divide="ignore"):
            self._sizes = pairs / (1 - pairs / items)
        self.squared_errors = self._variances / self._sizes

    def errors_in_hindsight(self, last: int, arm: int) -> Floats:
        """Return the arm's standard errors up to round `last`, all from that round's variance."""
        return np.asarray(np.sqrt(self._variances[last, arm] / self._sizes[: last + 1, arm]))

    def margins(self, horizon: float, alpha: float) -> Floats:
        """Return the half-widths of the intervals, by round and arm.

        They are tightest after `horizon` pairs. The chance that an arm's intervals ever miss its
        true difference is about `alpha` at most.
        """
        is_exact = np.isinf(self._sizes)
        sizes = np.where(is_exact, 1, self._sizes)
        horizon /= max(1 - horizon / self._items, 0.5)
        margins = np.sqrt(self._variances) * confidence_radius(sizes, horizon, alpha) / sizes
        return np.where(is_exact, 0, margins)
