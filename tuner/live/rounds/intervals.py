"""Intervals for differences that hold at every round at once, whenever the experiment stops.

They are Robbins's normal-mixture confidence sequence, with the variance estimated from the rounds.
"""

import math
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats

_PRIOR = 5  # differences' worth of the expected variance, since few samples can show no noise


class Differences(NamedTuple):
    """By round and arm, the paired differences from the reference arm in that round alone."""

    pairs: Floats
    total: Floats
    squares: Floats


def boundary(time: Floats, horizon: float, alpha: float) -> Floats:
    """With probability 1 − `alpha`, a standard Brownian motion never leaves ± this.

    For its time, it is tightest near `horizon`.
    """
    level = -2 * math.log(alpha)
    spread = horizon / (level + math.log1p(level))
    return np.asarray(np.sqrt((time + spread) * (np.log1p(time / spread) + level)))


def intervals(
    rounds: Differences, expected_variance: float, horizon: float, alpha: float, items: float
) -> tuple[Floats, Floats]:
    """After each round, each arm's mean difference so far and its margin.

    `horizon` is the expected number of pairs. `items` is infinite unless they are shared.
    """
    pairs, total, squares = np.cumsum(rounds, axis=1)
    mean = total / pairs
    deviations = np.maximum(squares - total * mean, 0)
    variance = (deviations + _PRIOR * expected_variance) / (pairs - 1 + _PRIOR)
    # Drawn without replacement, a sum is a Brownian bridge: a motion in this faster time.
    unseen = 1 - pairs / items
    time = pairs / np.where(unseen > 0, unseen, 1)
    horizon /= max(1 - horizon / items, 0.5)
    return mean, np.sqrt(variance) * boundary(time, horizon, alpha) / time * (unseen > 0)
