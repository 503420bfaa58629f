"""Chooses a default tolerance for `tune init`, and estimates the samples that a tolerance needs.

An answer counts as correct if its arm's mean is within the tolerance of the best. An arm's gap is
how far its mean lies below the best. If the tolerance were above the gaps in the pilot (the user's
earlier data), any pick would be correct, and a study would learn nothing. The noise is the standard
deviation of one reward.
"""

import math
from statistics import NormalDist

import numpy as np

from tuner.core.arrays import Floats
from tuner.starter.options import InitOptions

_FEW_ARMS = 20  # With more arms than this, any of the leading few is good enough.
_CLEAR = 2  # A gap of more standard errors than this is taken to be real.
# The tolerance is at least this many standard errors. A smaller gap is chance, and would take too
# long to simulate.
_FINEST = 0.1

# Each of a pilot's experiments is given as its arms' means (larger is better) and sample sizes.
Experiments = list[tuple[Floats, Floats]]


def choose(experiments: Experiments, noise: float, rate: float | None) -> tuple[float, str]:
    """Return a default tolerance, and the words that explain it to the user.

    `rate` is that of the rare outcome, if rewards are 0 or 1 and one of the two is rare.
    """
    usual = rounded(min(noise / 15, (rate or math.inf) / 10), 1)
    gap, error = np.median([_gap_and_error(*each, noise) for each in experiments], axis=0)
    finest = _FINEST * error
    if usual <= max(gap / 2, finest) * (1 + 1e-9):  # The factor allows for rounding errors.
        return usual, "a tenth of the rate" if rate else "a fifteenth of the noise"
    if gap / 2 < finest:
        return _rounded_down(finest), "the pilot shows next to no gap"
    return _rounded_down(gap / 2), f"at most half the pilot's gap of {gap:.3g}"


def _gap_and_error(means: Floats, sizes: Floats, noise: float) -> tuple[float, float]:
    """Return the gap that the tolerance must stay below, and the median standard error of a gap.

    That gap is the middle arm's, so that a random pick is wrong half the time. Among few arms, a
    smaller gap counts instead if the pilot shows it clearly.
    """
    order = np.argsort(-means, kind="stable")
    gaps = means.max() - means[order]
    errors = noise * np.sqrt(1 / sizes[order] + 1 / sizes[order[0]])
    clear = gaps[(gaps > _CLEAR * errors) & (len(gaps) <= _FEW_ARMS)]
    return min([gaps[len(gaps) // 2] or gaps[-1], *clear]), float(np.median(errors))


def is_vacuous(experiments: Experiments, tolerance: float) -> bool:
    """Return whether a random pick would be within `tolerance` of the best 90% of the time."""
    shares = [np.mean(means.max() - means <= tolerance * (1 + 1e-9)) for means, _ in experiments]
    return bool(np.mean(shares) >= 0.9)


def fixed_design(arms: int, noise: float, tolerance: float, options: InitOptions) -> float:
    """Return the samples per arm with which an even split is correct 95% of the time.

    The 5% risk is shared among all pairs of a top arm and another arm (Bonferroni's bound). With a
    control, the test must also have a power of 95%.
    """
    top, quantile = options.top or 1, NormalDist().inv_cdf
    errors = quantile(1 - 0.05 / (top * (arms - top))) + (quantile(0.95) if options.control else 0)
    return 2 * min(errors * noise / tolerance, 1e9) ** 2


def rounded(value: float, digits: int) -> float:
    """Return the value rounded to that number of significant `digits`."""
    return float(f"{value:.{digits}g}")


def _rounded_down(value: float) -> float:
    """Return the value cut to its first significant digit: 0.0078 gives 0.007."""
    digits, _, exponent = f"{value:.6e}".partition("e")
    return float(f"{digits[0]}e{exponent}")
