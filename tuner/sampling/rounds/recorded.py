"""A round's total of recorded rewards, drawn from their bins in a time that does not grow with it.

Few distinct values are drawn as a multinomial. Of amounts such as revenue, the rewards that lie
farthest out are drawn one by one, as they make a total skewed. The many others make a smooth sum.
"""

import math

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined
from tuner.core.draws import binomial
from tuner.core.rewards import first_above
from tuner.core.streams import Key, normal, uniform, word
from tuner.problems.totals import BIN_VALUE, BINS, LEFTOVER, OWN_SHARE, POOL_SHARE

# The rows of an arm's mixture. The last four hold, for each bin, the mean of the rewards from that
# bin on, and their second to fourth central moments.
_DEVIATION, _SHARE, _SHARE_UP_TO, _MOMENTS = range(4)
MIXTURE_SHAPE = (_MOMENTS + 4, BINS)

_ONE_BY_ONE = 12  # up to so many rewards of a round, on average


@called
def mix(bins: Floats, centre: float, mixture: Floats) -> None:
    """As with single rewards, just enough draws come from the far side of `centre` to move the
    mean there: a dip in revenue is fewer purchases."""
    own_mean = 0.0
    for b in range(BINS):
        own_mean += bins[OWN_SHARE, b] * bins[BIN_VALUE, b]
    far_share = far_sum = 0.0
    for b in range(BINS):
        if (bins[BIN_VALUE, b] - centre) * (centre - own_mean) > 0:
            far_share += bins[POOL_SHARE, b]
            far_sum += bins[POOL_SHARE, b] * bins[BIN_VALUE, b]
    tilt = (centre - own_mean) / (far_sum / far_share - own_mean) if far_share else 0.0
    origin = centre if far_share else own_mean  # past the last bin, only a shift can reach it

    so_far = 0.0
    for b in range(BINS):
        is_far = (bins[BIN_VALUE, b] - centre) * (centre - own_mean) > 0
        share = (1 - tilt) * bins[OWN_SHARE, b]
        share += tilt * bins[POOL_SHARE, b] / far_share if is_far and far_share else 0.0
        so_far += share
        mixture[_DEVIATION, b] = bins[BIN_VALUE, b] - origin
        mixture[_SHARE, b], mixture[_SHARE_UP_TO, b] = share, so_far
    weight = s1 = s2 = s3 = s4 = 0.0
    for b in range(BINS - 1, -1, -1):
        w, x = mixture[_SHARE, b], mixture[_DEVIATION, b]
        weight, s1, s2, s3, s4 = weight + w, s1 + w * x, s2 + w * x**2, s3 + w * x**3, s4 + w * x**4
        scale = 1 / weight if weight else 0.0
        mixture[_MOMENTS, b] = m = scale * s1
        mixture[_MOMENTS + 1, b] = scale * s2 - m**2
        mixture[_MOMENTS + 2, b] = scale * (s3 - 3 * m * s2) + 2 * m**3
        mixture[_MOMENTS + 3, b] = scale * (s4 - 4 * m * s3 + 6 * m**2 * s2) - 3 * m**4


@called
def from_bins(
    bins: Floats, mixture: Floats, centre: float, n: int, key: Key
) -> tuple[float, float]:
    """The mean of `n` rewards, and their sum of squares about it."""
    leftover = bins[LEFTOVER, 0]
    total, squares = _amounts(mixture, n, key) if leftover else _multinomial(mixture, n, key)
    mean = centre + total / n + math.sqrt(leftover / n) * normal(key, BINS)
    return mean, max(squares - total**2 / n, 0.0) + (n - 1) * leftover


@inlined
def _multinomial(mixture: Floats, n: int, key: Key) -> tuple[float, float]:
    """The sum of `n` deviations, and that of their squares."""
    left, share_left, total, squares = n, 1.0, 0.0, 0.0
    for b in range(BINS):
        share, is_last = mixture[_SHARE, b], mixture[_SHARE, b] >= share_left - 1e-12
        count = left if is_last else binomial(left, share / share_left, word(key, b))
        total += count * mixture[_DEVIATION, b]
        squares += count * mixture[_DEVIATION, b] ** 2
        left, share_left = left - count, share_left - share
        if not left:
            break
    return total, squares


@inlined
def _amounts(mixture: Floats, n: int, key: Key) -> tuple[float, float]:
    """The same, for bins that begin with the farthest."""
    up_to = mixture[_SHARE_UP_TO]
    cut = first_above(up_to, 0, BINS, _ONE_BY_ONE / n)
    share = up_to[cut - 1] if cut else 0.0
    far, picks = binomial(n, share, word(key, 0)), word(key, 1)
    total, squares = _smooth(mixture, cut, n - far, word(key, 2))
    for k in range(far):
        x = mixture[_DEVIATION, np.uint64(first_above(up_to, 0, BINS, share * uniform(picks, k)))]
        total, squares = total + x, squares + x * x
    return total, squares


@inlined
def _smooth(mixture: Floats, cut: int, n: int, key: Key) -> tuple[float, float]:
    """The same, from the bins from `cut` on. The sum keeps its mean, its variance and, by
    Cornish and Fisher's expansion, its skew. The squares keep their variance and go with it."""
    mean, variance = mixture[_MOMENTS, cut], mixture[_MOMENTS + 1, cut]
    if n == 0 or variance <= 1e-9 * mean**2:
        return n * mean, n * mean**2
    slope, error = mixture[_MOMENTS + 2, cut] / variance, math.sqrt(n * variance)
    z, bend = normal(key, 0), slope / (6 * error)
    excess = error * (z + bend * (z * z - 1)) / math.sqrt(1 + 2 * bend**2)
    unexplained = max(mixture[_MOMENTS + 3, cut] - variance * (variance + slope**2), 0.0)
    squares = n * variance + slope * excess + math.sqrt(n * unexplained) * normal(key, 1)
    return n * mean + excess, squares + 2 * mean * excess + n * mean**2
