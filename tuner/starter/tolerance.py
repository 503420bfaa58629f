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

# With more arms than this, the tolerance need not separate the best arm from the next few.
_FEW_ARMS = 20
_CLEAR = 2  # A gap of more standard errors than this is taken to be real.
# A small gap in the pilot lowers the tolerance to no less than about this many standard errors of a
# gap. A smaller gap may well be chance, and would take too long to simulate.
_FINEST = 0.1

# Each of a pilot's experiments is given as its arms' means (larger is better) and sample sizes.
Experiments = list[tuple[Floats, Floats]]


def choose(experiments: Experiments, noise: float, rate: float | None) -> tuple[float, str]:
    """Return a default tolerance, and the words that explain it to the user.

    `rate` is how often the rarer outcome occurs, if rewards are 0 or 1 and one of the two is rare.
    """
    usual = rounded(min(noise / 15, (rate or math.inf) / 10), 1)
    gap, error = np.median([_gap_and_error(*each, noise) for each in experiments], axis=0)
    finest = _FINEST * error
    if usual <= max(gap / 2, finest) * (1 + 1e-9):  # The factor allows for rounding errors.
        return usual, "a tenth of the rarer outcome's rate" if rate else "a fifteenth of the noise"
    if gap / 2 < finest:
        return _rounded_down(finest), "the pilot shows next to no gap"
    return _rounded_down(gap / 2), f"at most half the pilot's gap of {gap:.3g}"


def _gap_and_error(means: Floats, sizes: Floats, noise: float) -> tuple[float, float]:
    """Return the gap that the tolerance must stay below, and the median standard error of a gap.

    That gap belongs to the arm in the middle of the ranking, so that a random pick is wrong about
    half the time. If that arm ties with the best, the worst arm's gap is taken. With at most
    `_FEW_ARMS` arms, any smaller gap of over `_CLEAR` standard errors is taken instead.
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

    A pick is wrong if a worse arm overtakes one of the `top` best arms, which are to be chosen. The
    5% risk of that is divided evenly among all such pairs (Bonferroni's bound). With a control, an
    arm that leads it by the tolerance must also be found 95% of the time.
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
