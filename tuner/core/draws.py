"""This module draws binomial and chi-square numbers, in a time that does not grow with n.

Here n is the number of tries, or the degrees of freedom. The simulation of rounds uses these draws
to get the sum and the variance of many rewards at once. Each function takes a `key`, the seed of
its random numbers (see `streams.py`), and the same key always gives the same result. The
unexplained decimal constants are those of the cited papers.
"""

import math

import numpy as np

from tuner.core.compiling import called, inlined
from tuner.core.streams import Key, normal, uniform

# With fewer expected successes than this, `_by_inversion` is quick, and the method of
# `_by_rejection` would not be valid.
_FEW = 10
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(2**13)])


@called
def binomial(trials: int, rate: float, key: Key) -> int:
    """Draw the number of successes in `trials` independent tries that each succeed at `rate`."""
    if trials == 0 or not 0 < rate < 1:
        return trials if rate >= 1 else 0
    p = min(rate, 1 - rate)
    rare = _by_inversion(trials, p, key) if trials * p < _FEW else _by_rejection(trials, p, key)
    return rare if rate <= 0.5 else trials - rare


@called
def _by_inversion(n: int, p: float, key: Key) -> int:
    """Draw from Binomial(n, p) by adding up probabilities until they pass a uniform draw."""
    level, mass, odds, k = uniform(key, 0), math.exp(n * math.log1p(-p)), p / (1 - p), 0
    while level > mass > 0 and k < n:
        level -= mass
        k += 1
        mass *= odds * (n - k + 1) / k
    return k


@called
def _by_rejection(n: int, p: float, key: Key) -> int:
    """Draw from Binomial(n, p) by the rejection method BTRS, in the notation of Hörmann (1993)."""
    spread = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a, c, v_r = -0.0873 + 0.0248 * b + 0.01 * p, n * p + 0.5, 0.92 - 4.2 / b
    draws = 0
    while True:
        u, v = uniform(key, draws) - 0.5, uniform(key, draws + 1)
        draws += 2
        us = 0.5 - abs(u)
        k = math.floor((2 * a / us + b) * u + c)
        if us >= 0.07 and v <= v_r:
            return k
        if 0 <= k <= n:
            alpha, m = (2.83 + 5.1 / b) * spread, math.floor((n + 1) * p)
            log_mass = _log_ratio(m, k) + _log_ratio(n - m, n - k) + (k - m) * math.log(p / (1 - p))
            if math.log(v * alpha / (a / (us * us) + b)) <= log_mass:
                return k


@inlined
def _log_ratio(a: int, b: int) -> float:
    """Return ln(a!/b!)."""
    if max(a, b) < len(_LOG_FACTORIALS):
        return float(_LOG_FACTORIALS[np.uint64(a)] - _LOG_FACTORIALS[np.uint64(b)])
    return _log_ratio_of_large(a, b)


@called
def _log_ratio_of_large(a: int, b: int) -> float:
    """Return ln(a!/b!) for numbers beyond the table of factorials.

    Subtracting two large log-gammas would lose most digits, so Stirling's series is used once both
    numbers are large enough for it to be accurate.
    """
    if min(a, b) < 30:
        return math.lgamma(a + 1.0) - math.lgamma(b + 1.0)
    series = (1 / a - 1 / b) / 12 - (1 / float(a) ** 3 - 1 / float(b) ** 3) / 360
    return (a + 0.5) * math.log1p((a - b) / b) + (a - b) * (math.log(b) - 1) + series


@called
def chi_square(freedom: int, key: Key) -> float:
    """Draw a chi-square number, as twice a gamma draw by Marsaglia and Tsang's method (2000)."""
    if freedom < 2:
        return freedom * normal(key, 0) ** 2
    d, draws = freedom / 2 - 1 / 3, 0
    while True:
        z, u = normal(key, draws), uniform(key, draws + 1)
        draws += 2
        v = (1 + z / math.sqrt(9 * d)) ** 3
        if v > 0 and (u < 1 - 0.0331 * z**4 or math.log(u) < z * z / 2 + d * (1 - v + math.log(v))):
            return 2 * d * v
