"""This module finds the shares of the pulls that identify the best arm soonest.

The rule `track_and_stop` follows these shares, and the theoretical lower bound on any rule's
samples comes from them.

Let `first` be the best arm, and let each arm j get the share w_j. For another arm j, take the
likeliest true means under which j would beat first by the tolerance. d₁ and d₂ are the
Kullback–Leibler divergences from the given means of first and of j to those means. The evidence
against j, a log-likelihood ratio, then grows by W(j) = w_first·d₁ + w_j·d₂ per pull. The optimal
shares maximise the least W(j).

Garivier and Kaufmann (2016, Theorem 5) reduce that to a search in one dimension. Write
x_j = w_j/w_first. At the optimum, W(j)/w_first = d₁ + x_j·d₂ is the same for every j, and Σ
d₁/d₂ = 1, summed over the arms j.
"""

import math

from tuner.algorithms.sequential.likelihood import Divergence, divergences
from tuner.algorithms.sequential.tournament import largest_but
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined

_PRECISION = 1e-9
# The search keeps ln x within this distance of 0. Only rates of 0 or 1 would take it further.
_EXTREME = 20.0


@called
def optimal_shares(law: Divergence, means: Floats, first: int, shares: Floats) -> float:
    """Set `shares` to the optimal x_j, and return the least W(j) at those shares.

    The paper calls this result 1/T*. A rule needs about T*·ln(1/δ) pulls or more. `law` is (whether
    rewards are Bernoulli, the noise, the tolerance). The search starts from the values in `shares`,
    so an earlier solution speeds it up. Zeros will do.
    """
    second = largest_but(means, len(means), first)
    # With no tolerance, tied leaders can never be told apart. They then share the pulls equally.
    if law[2] == 0 and means[second] == means[first]:
        for j in range(len(means)):
            shares[j] = means[j] == means[first]
        return 0.0

    # The arm `second` has the second largest mean. Its ratio x_second determines the x_j of all
    # other arms. Solve ln Σ d₁/d₂ = 0 for ln x_second, by secant steps that are kept between low
    # and high. The left side rises with a slope near 2, which serves for the first step.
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
    return level / float(shares.sum())


@inlined
def _balance(
    law: Divergence, means: Floats, first: int, second: int, x_second: float, shares: Floats
) -> tuple[float, float]:
    """Give each arm j the x_j at which W(j) = W(second). Return W/w_first, and ln Σ d₁/d₂."""
    own, other = divergences(law, means[first], means[second], x_second)
    level, second_term, terms = own + x_second * other, own / other, 0.0
    for j in range(len(means)):
        if j == first:
            continue
        if means[j] == means[second]:
            shares[j] = x_second
            terms += second_term
            continue
        # d₁ + x·d₂ is concave in x and has the slope d₂. So once Newton's method is below the root,
        # it rises to the root without passing it.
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
