"""Corrects a measured difference and its interval for the moment at which the test stopped.

A test tends to stop when a lead looks large, so the lead at the stop is too large on average. This
module finds the true difference under which a more extreme outcome than the real one has a chance
of one half. It ranks outcomes in the "stagewise" order of group sequential trials: stopping at an
earlier look because the difference passed the rule's upper limit is more extreme than reaching a
later look. Of two outcomes at the same look, the larger difference is more extreme. A look is one
reading of the results so far. The correction is exact if differences are normal.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from tuner.core.arrays import Floats

# At each look, the distribution of the difference is approximated on a grid of this many points.
_GRID_POINTS = 56
_GRID_DEVIATIONS = 6.0  # The points reach at most this many standard deviations either way.
# If there are more looks than this, only every k-th is used, with k large enough to leave at most
# this many. Otherwise the noise between two looks would be smaller than the distance between the
# grid's points.
_MOST_LOOKS = 24
# These true differences are tried, in standard errors from the measured one.
_DRIFTS = np.linspace(-6, 6, 25)


def after_stopping(
    measured: float, errors: Floats, lower: Floats, upper: Floats, alpha: float
) -> tuple[float, float, float]:
    """Return the corrected difference, and the lower and the upper end of its interval.

    The corrected difference is as likely to be too high as too low (median-unbiased). Each end is
    wrong with the chance `alpha`. `errors` has the standard error at each look, the last included.
    At each earlier look, the rule would have stopped for a difference outside `lower` to `upper`.
    """
    unit = float(errors[-1])
    if not 0 < unit < math.inf:
        return measured, measured - unit, measured + unit
    stride = math.ceil(len(errors) / _MOST_LOOKS)
    looks = np.arange(len(errors) - 1 - stride, -1, -stride)[::-1]
    # A look's time is (final standard error / its standard error)², which is about the share of the
    # samples that were in, and so runs from 0 to 1. Then time × (difference − measured) / unit is a
    # Brownian motion. Its drift, or mean slope, is the true difference on the scale of `_DRIFTS`.
    times = (unit / errors[looks]) ** 2
    floors, ceilings = ((x[looks] - measured) / unit * times for x in (lower, upper))
    # `masses` has the chance that a motion without drift is at each of `places` and has not been
    # stopped. Likelihood ratios turn those into the chances under each drift. For each drift,
    # `passed` adds up the chance of an outcome more extreme than the real one.
    places, masses, before, passed = np.zeros(1), np.ones(1), 0.0, np.zeros(len(_DRIFTS))
    for time, floor, ceiling in zip([*times, 1.0], [*floors, 0], [*ceilings, 0], strict=True):
        step = max(time - before, 1e-12)
        likelihood_ratios = np.exp(np.outer(_DRIFTS, places) - _DRIFTS[:, None] ** 2 * before / 2)
        beyond = ndtr((places + _DRIFTS[:, None] * step - ceiling) / math.sqrt(step))
        passed += (likelihood_ratios * beyond) @ masses
        least = max(floor, -_GRID_DEVIATIONS * math.sqrt(time))
        width = max(min(ceiling, _GRID_DEVIATIONS * math.sqrt(time)) - least, 0) / _GRID_POINTS
        grid = least + width * (np.arange(_GRID_POINTS) + 0.5)
        kernel = np.exp(-((grid[:, None] - places) ** 2) / (2 * step))
        places, masses, before = grid, kernel @ masses * width / math.sqrt(math.tau * step), time
    # The answers are the drifts at which that chance is ½, alpha and 1 − alpha. As a z-score, the
    # chance is nearly linear in the drift, so that interpolation is accurate.
    z_scores = ndtri(np.clip(np.maximum.accumulate(passed), 1e-12, 1 - 1e-12))
    shifts = np.interp(ndtri([0.5, alpha, 1 - alpha]), z_scores, _DRIFTS)
    middle, low, high = (measured + unit * shifts).tolist()
    return middle, low, high
