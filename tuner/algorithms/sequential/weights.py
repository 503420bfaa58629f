"""The share of pulls for each arm that tells the best one apart fastest.

The weights w maximise the least W(j), with counts replaced by w. Garivier and Kaufmann (2016,
Theorem 5) reduce this to one dimension. Write x_j = w_j/w_first, and d₁, d₂ for the `divergences`
of first and j. At the optimum, d₁ + x_j·d₂ is the same for every j, and Σ d₁/d₂ = 1.
"""

import math

from tuner.algorithms.sequential.likelihood import Divergence, divergences
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined

_PRECISION = 1e-9
_EXTREME = 20.0  # the most that ln x can be from 0, for rates of 0 or 1


@called
def optimal_shares(law: Divergence, means: Floats, first: int, shares: Floats) -> float:
    """Set `shares` to the x_j, and return 1/T*. Earlier `shares` speed it up; zeros are fine."""
    second = 1 if first == 0 else 0
    for j in range(len(means)):
        if j != first and means[j] > means[second]:
            second = j
    if law[2] == 0 and means[second] == means[first]:
        for j in range(len(means)):
            shares[j] = means[j] == means[first]
        return 0.0

    # ln Σ d₁/d₂ rises with ln x_second, at a slope near 2. Secant steps, kept inside a bracket.
    low, high, slope = -_EXTREME, _EXTREME, 2.0
    log_x = math.log(shares[second]) if 1e-3 < shares[second] < 1e3 else 0.0
    last_log_x = last_excess = level = math.nan
    for _ in range(100):
        level, excess = _balance(law, means, first, second, math.exp(log_x), shares)
        low, high = (low, log_x) if excess > 0 else (log_x, high)
        if abs(excess) < _PRECISION or high - low < _PRECISION:
            break
        if 0 < (excess - last_excess) / (log_x - last_log_x) < math.inf:
            slope = (excess - last_excess) / (log_x - last_log_x)
        last_log_x, last_excess = log_x, excess
        log_x -= excess / slope
        if not low < log_x < high:
            log_x = (low + high) / 2
    shares[first] = 1.0
    return level / total(shares)


@inlined
def total(shares: Floats) -> float:
    result = 0.0
    for share in shares:
        result += share
    return result


@inlined
def _balance(
    law: Divergence, means: Floats, first: int, second: int, x_second: float, shares: Floats
) -> tuple[float, float]:
    """Give every arm the share that makes its W equal second's. Return that, and ln Σ d₁/d₂."""
    own, other = divergences(law, means[first], means[second], x_second)
    level, second_term, terms = own + x_second * other, own / other, 0.0
    for j in range(len(means)):
        if j == first:
            continue
        if means[j] == means[second]:
            shares[j] = x_second
            terms += second_term
            continue
        # W is concave in the share, with slope d₂, so Newton's steps rise onto the root.
        x = shares[j] if 0 < shares[j] < x_second else x_second / 2
        for _ in range(50):
            own, other = divergences(law, means[first], means[j], x)
            step = (level - own - x * other) / other
            x = x + step if x + step > 0 else x / 10
            if not abs(step) > 0.01 * _PRECISION * x:
                break
        shares[j] = x
        terms += own / other
    return level, math.log(terms)
