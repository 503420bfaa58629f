"""This module draws the total of a round's rewards, where those follow a user's recorded data.

The recorded rewards are summarised in up to 16 bins (see `Totals.bins`), so that the time of a draw
does not grow with the number of rewards. If the rewards have no more distinct values than there are
bins, the draw is an exact multinomial. Rewards with more values, such as revenue, are approximated.
Their few most extreme rewards are drawn one by one, because those make the total skewed, and the
sum of the many others is drawn from a nearly normal distribution.
"""

import math

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined
from tuner.core.draws import binomial
from tuner.core.rewards import first_above
from tuner.core.streams import Key, normal, uniform, word
from tuner.problems.totals import BIN_VALUE, BINS, LEFTOVER, OWN_SHARE, POOL_SHARE

# A mixture is an arm's bins, reweighted to have a given mean. It has a column for each bin. Its
# first three rows hold the bin's deviation (its value minus that mean), its share of the rewards,
# and the cumulative share. The four rows from _MOMENTS on describe the rewards in that bin and all
# later ones: the mean of their deviations, and their second, third and fourth central moments.
_DEVIATION, _SHARE, _SHARE_UP_TO, _MOMENTS = range(4)
MIXTURE_SHAPE = (_MOMENTS + 4, BINS)

# On average, at most this many of a round's rewards are drawn one by one.
_ONE_BY_ONE = 12


@called
def mix(bins: Floats, centre: float, mixture: Floats) -> None:
    """Fill in `mixture` with the arm's `bins`, reweighted so that their mean is `centre`.

    To lower the mean, just enough weight is moved to the bins below `centre`, and to raise it, to
    those above. That is more realistic than a shift: a dip in revenue means fewer purchases.
    """
    own_mean = 0.0
    for b in range(BINS):
        own_mean += bins[OWN_SHARE, b] * bins[BIN_VALUE, b]
    far_share = far_sum = 0.0
    for b in range(BINS):
        if (bins[BIN_VALUE, b] - centre) * (centre - own_mean) > 0:
            far_share += bins[POOL_SHARE, b]
            far_sum += bins[POOL_SHARE, b] * bins[BIN_VALUE, b]
    tilt = (centre - own_mean) / (far_sum / far_share - own_mean) if far_share else 0.0
    # If no bin lies beyond `centre`, no weights can reach it, and all values are shifted instead.
    origin = centre if far_share else own_mean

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
    """Draw the mean of `n` rewards, and the sum of their squared distances from that mean."""
    # This is the variance within the bins, which is added back as normal noise.
    leftover = bins[LEFTOVER, 0]
    total, squares = _amounts(mixture, n, key) if leftover else _multinomial(mixture, n, key)
    mean = centre + total / n + math.sqrt(leftover / n) * normal(key, BINS)
    return mean, max(squares - total**2 / n, 0.0) + (n - 1) * leftover


@inlined
def _multinomial(mixture: Floats, n: int, key: Key) -> tuple[float, float]:
    """Draw `n` rewards' deviations exactly, and return their sum and their sum of squares."""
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
    """Draw the sum and the sum of squares of `n` deviations, approximately.

    Only the extreme deviations are drawn one by one. The bins must be in order of their distance
    from the mean, with the farthest first.
    """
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
    """Draw the sum and the sum of squares of `n` deviations, from bin `cut` and later ones.

    The sum has the right mean and variance, and about the right skew by a Cornish–Fisher expansion,
    which adds a multiple of z² − 1 to a normal draw z. The sum of squares is drawn from its
    regression on the sum, so that the two are correlated.
    """
    mean, variance = mixture[_MOMENTS, cut], mixture[_MOMENTS + 1, cut]
    if n == 0 or variance <= 1e-9 * mean**2:
        return n * mean, n * mean**2
    slope, error = mixture[_MOMENTS + 2, cut] / variance, math.sqrt(n * variance)
    z, bend = normal(key, 0), slope / (6 * error)
    excess = error * (z + bend * (z * z - 1)) / math.sqrt(1 + 2 * bend**2)
    unexplained = max(mixture[_MOMENTS + 3, cut] - variance * (variance + slope**2), 0.0)
    squares = n * variance + slope * excess + math.sqrt(n * unexplained) * normal(key, 1)
    return n * mean + excess, squares + 2 * mean * excess + n * mean**2
