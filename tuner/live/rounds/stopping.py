"""A difference and its interval once a rule has stopped, which it does when a lead looks large.

They are exact for normal differences, under the stagewise ordering of outcomes: to pass the upper
boundary sooner is more extreme, and within a look, so is a larger difference.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from tuner.core.arrays import Floats

_POINTS, _REACH = 56, 6.0  # of the integral at each look, and its standard deviations either way
_MOST_LOOKS = 24  # more are thinned, so that no step is finer than those points
_DRIFTS = np.linspace(-6, 6, 25)  # in standard errors, around the measured difference


def after_stopping(
    measured: float, errors: Floats, lower: Floats, upper: Floats, alpha: float
) -> tuple[float, float, float]:
    """The median-unbiased difference, and two ends that are each wrong with chance `alpha`.

    `errors` are the standard errors at each look, the last included. At each earlier one, the rule
    would have stopped for a difference outside `lower` to `upper`.
    """
    unit = float(errors[-1])
    if not 0 < unit < math.inf:
        return measured, measured - unit, measured + unit
    stride = math.ceil(len(errors) / _MOST_LOOKS)
    looks = np.arange(len(errors) - 1 - stride, -1, -stride)[::-1]
    # In these units, the sum of the differences less the measured drift is a Brownian motion.
    times = (unit / errors[looks]) ** 2
    floors, ceilings = ((x[looks] - measured) / unit * times for x in (lower, upper))
    places, masses, before, passed = np.zeros(1), np.ones(1), 0.0, np.zeros(len(_DRIFTS))
    for time, floor, ceiling in zip([*times, 1.0], [*floors, 0], [*ceilings, 0], strict=True):
        step = max(time - before, 1e-12)
        tilt = np.exp(np.outer(_DRIFTS, places) - _DRIFTS[:, None] ** 2 * before / 2)
        beyond = ndtr((places + _DRIFTS[:, None] * step - ceiling) / math.sqrt(step))
        passed += (tilt * beyond) @ masses
        least, most = max(floor, -_REACH * math.sqrt(time)), min(ceiling, _REACH * math.sqrt(time))
        width = max(most - least, 0) / _POINTS
        grid = least + width * (np.arange(_POINTS) + 0.5)
        kernel = np.exp(-((grid[:, None] - places) ** 2) / (2 * step))
        places, masses, before = grid, kernel @ masses * width / math.sqrt(math.tau * step), time
    scores = ndtri(np.clip(np.maximum.accumulate(passed), 1e-12, 1 - 1e-12))
    shifts = np.interp(ndtri([0.5, alpha, 1 - alpha]), scores, _DRIFTS)
    middle, low, high = (measured + unit * shifts).tolist()
    return middle, low, high
