"""Intervals for differences that hold at every round at once, whenever the experiment stops.

They are Robbins's normal-mixture confidence sequence, with the variance estimated from the rounds.
"""

import math
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.standings import overdispersion

_PRIOR = 5  # differences' worth of the expected variance, since few samples can show no noise


class Differences(NamedTuple):
    """By round and arm, the paired differences from the reference arm in that round alone."""

    pairs: Floats
    total: Floats
    squares: Floats


def paired(counts: Floats, means: Floats, variances: Floats, reference: int) -> Differences:
    """As the rule counts them: the harmonic mean of two arms' counts, in each round."""
    other = counts[:, [reference]]
    pairs = 2 * counts * other / np.maximum(counts + other, 1)
    difference, errors = means - means[:, [reference]], variances / np.maximum(counts, 1)
    within = (pairs - 1) * pairs * (errors + errors[:, [reference]])
    return Differences(pairs, pairs * difference, pairs * difference**2 + within)


def boundary(time: Floats, horizon: float, alpha: float) -> Floats:
    """With probability 1 − `alpha`, a standard Brownian motion never leaves ± this.

    For its time, it is tightest near `horizon`.
    """
    level = -2 * math.log(alpha)
    spread = horizon / (level + math.log1p(level))
    return np.asarray(np.sqrt((time + spread) * (np.log1p(time / spread) + level)))


class Spread:
    """After each round, each arm's mean difference from the reference so far, and its noise."""

    def __init__(
        self, rounds: Differences, expected_variance: float, items: float, has_swings: bool
    ) -> None:
        """`items` is infinite unless they are shared."""
        pairs, total, squares = np.cumsum(rounds, axis=1)
        self.means, self._items = total / pairs, items
        deviations = np.maximum(squares - total * self.means, 0)
        self._variances = (deviations + _PRIOR * expected_variance) / (pairs - 1 + _PRIOR)
        self.swings = np.ones(pairs.shape[1])  # by arm, the last factor on its variance
        if has_swings:
            between = np.cumsum(rounds.total**2 / np.maximum(rounds.pairs, 1), axis=0)
            q = (between - total * self.means) * (pairs - 1) / np.maximum(deviations, 1e-300)
            freedom = np.maximum(np.cumsum(rounds.pairs > 0, axis=0) - 1, 1)
            factors = overdispersion(q * (deviations > 0), freedom)
            self._variances, self.swings = self._variances * factors, factors[-1]
        # Drawn without replacement, a sum is a Brownian bridge: a motion in this faster time.
        with np.errstate(divide="ignore"):
            self._times = pairs / (1 - pairs / items)
        self.squared_errors = self._variances / self._times

    def errors_in_hindsight(self, last: int, arm: int) -> Floats:
        """The standard error after each round up to the `last`, by the variance known then."""
        return np.asarray(np.sqrt(self._variances[last, arm] / self._times[: last + 1, arm]))

    def margins(self, horizon: float, alpha: float) -> Floats:
        """`horizon` is the expected number of pairs."""
        is_exact = np.isinf(self._times)
        times = np.where(is_exact, 1, self._times)
        horizon /= max(1 - horizon / self._items, 0.5)
        margins = np.sqrt(self._variances) * boundary(times, horizon, alpha) / times
        return np.where(is_exact, 0, margins)
