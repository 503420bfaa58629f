"""This module has the Kullback–Leibler divergence of two rates, and confidence bounds from it.

The divergence kl(p, q) measures how unlikely an observed rate p is if the true rate is q. A
confidence interval holds every q whose divergence is at most a given `level`. For rewards from 0 to
1, it is narrower than a Gaussian interval that assumes the largest possible variance, especially
near 0 and 1.
"""

import math

from tuner.core.compiling import called, inlined

# These two texts go into the written definitions of the rules.
KL = "kl(p, q) = p · ln(p/q) + (1 − p) · ln((1 − p)/(1 − q)), with 0 · ln(0/q) = 0 and ln(p/0) = ∞."
BOUNDS = "An arm's bounds are the least and the largest q in [0, 1] with T · kl(m, q) ≤ b(t)"


@inlined
def kl(p: float, q: float) -> float:
    """Return the divergence of a Bernoulli distribution with rate `p` from one with rate `q`."""
    ones = p * math.log(p / q) if p > 0 else 0.0
    zeros = (1 - p) * math.log((1 - p) / (1 - q)) if p < 1 else 0.0
    return max(ones + zeros, 0.0)


@called
def upper_bound(p: float, level: float) -> float:
    """Return the rate q above `p` at which kl(p, q) = `level`."""
    if p >= 1:
        return 1.0
    # Newton's method starts from the smaller of two upper bounds on q. One follows from Pinsker's
    # inequality, kl(p, q) ≥ 2(q − p)², and the other is close to the root when q is near 1. As kl
    # is convex in q, the steps then descend to the root without passing it.
    pinsker = p + math.sqrt(level / 2)
    q = min(pinsker, 1 - (1 - p) * math.exp(-(level - p * math.log(max(p, 1e-300))) / (1 - p)))
    while p < q < 1:
        step = (kl(p, q) - level) * q * (1 - q) / (q - p)
        q -= step
        if not step > 1e-9 * min(q - p, 1 - q) + 1e-15:
            break
    return q


@inlined
def lower_bound(p: float, level: float) -> float:
    """Return the rate q below `p` at which kl(p, q) = `level`."""
    return 1 - upper_bound(1 - p, level)
