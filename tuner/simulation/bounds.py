"""One-sided confidence bounds on a rate or a mean score, from a fixed number of runs.

A run's *score* lies from 0 to 1. It is either just 1 for a right answer and 0 for a wrong one, or
something finer, such as the chance that the answer is right. `Tally`, the summary of a scenario's
runs, uses these bounds, which are valid however few runs there are. Certificates use the sequential
test of `betting.py`.
"""

import math

import numpy as np
from scipy.special import betaincinv

# `betting_bound` divides its play money, the wealth, evenly among four bets. Each stakes one of
# these shares of its own wealth on every run.
_BETS = np.array([0.05, 0.3, 0.7, 0.95])


def lower_bound(successes: float, runs: float, confidence: float) -> float:
    """Return the exact lower confidence bound on a rate (Clopper and Pearson 1934)."""
    if successes <= 0:
        return 0.0
    return float(betaincinv(successes, runs - successes + 1, 1 - confidence))


def upper_bound(successes: float, runs: float, confidence: float) -> float:
    """Return the exact upper confidence bound on a rate."""
    return 1 - lower_bound(runs - successes, runs, confidence)


def efficiency(mean: float, variance: float, runs: int, unseen: float = 0.25) -> float:
    """Return how many runs that score 0 or 1 would be as informative as one with a finer score.

    The finer scores have this `mean` and `variance`. The result is the variance of 0/1 scores with
    the same mean, divided by `variance`, and is at least 1. A small sample may have missed the rare
    low scores that cause most of the variance, so `unseen` is added to the sum of squared
    deviations behind each of the two variances. If there are hardly any errors, `unseen` dominates
    and the answer is 1.
    """
    return max((runs * mean * (1 - mean) + unseen) / (runs * max(variance, 0) + unseen), 1)


def betting_bound(mean: float, variance: float, runs: int, confidence: float) -> float:
    """Return a lower confidence bound on the mean of scores from 0 to 1.

    The method is from Waudby-Smith and Ramdas (2024). To test a mean m, start with a wealth of 1 in
    play money. Stake a share λ of the wealth on each score x, so that the wealth is multiplied by
    1 + λξ, where ξ = x/m − 1. If the true mean is at most m, the wealth ends above 1/α with a
    chance of at most α = 1 − `confidence` (Markov's inequality). The bound is the highest m that
    this refutes.

    The scores themselves are not needed, only their `mean` and `variance`, because ln(1 + λξ) ≥ λξ
    + (λ + ln(1 − λ))·ξ² (Fan et al. 2015).
    """
    low, high = 0.0, mean
    # Bisect for m. With a mean of 0 there is nothing to refute, and the bound is 0.
    for _ in range(50 * (mean > 0)):
        m = (low + high) / 2
        gain, square = mean / m - 1, (variance + (mean - m) ** 2) / m**2
        log_wealth = runs * (_BETS * gain + (_BETS + np.log1p(-_BETS)) * square)
        is_refuted = np.logaddexp.reduce(log_wealth) >= math.log(len(_BETS) / (1 - confidence))
        low, high = (m, high) if is_refuted else (low, m)
    return low


def angle(rate: float) -> float:
    """Return arcsin(√rate), the scale on which all rates are measured about equally precisely.

    On it, a rate that is estimated from n runs has a standard error of about 1/(2√n).
    """
    return math.asin(math.sqrt(min(max(rate, 0), 1)))
