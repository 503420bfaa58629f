"""Exact one-sided bounds on a success rate (Clopper and Pearson 1934)."""

import bisect
import math

from scipy.special import betaincinv


def lower_bound(successes: int, runs: int, confidence: float) -> float:
    """The true rate is at least this, with probability `confidence`."""
    if successes == 0:
        return 0.0
    return float(betaincinv(successes, runs - successes + 1, 1 - confidence))


def upper_bound(successes: int, runs: int, confidence: float) -> float:
    return 1 - lower_bound(runs - successes, runs, confidence)


def successes_needed(runs: int, target: float, confidence: float) -> int:
    """The fewest successes whose lower bound reaches `target`; `runs` + 1 if none does."""
    return bisect.bisect_left(
        range(runs + 1), target, key=lambda successes: lower_bound(successes, runs, confidence)
    )


def fewest_runs(delta: float, confidence: float) -> int:
    """The fewest runs that can certify 1 − `delta`, if none of them fails."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-delta))
