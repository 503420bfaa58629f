"""Draws plausible true means for arms of which only noisy recorded data are known.

The true means of one experiment are taken to scatter around a *centre*, by a *spread* that is
itself unknown. Drawing each arm around its own observed mean would be simpler, but observed means
already lie further apart than true ones, so the gaps would be too wide and every rule would look
too good. Rates follow a beta-binomial model, and other means a normal one (Gelman et al., Bayesian
Data Analysis, sections 5.3 and 5.4).

A *precision* says how well a mean is known. For rates, which are means of rewards that are 0 or 1,
it is a number of samples (`trials` in the code), and otherwise it is one over a variance. The
*prior precision* is that of the true means around their centre, so it is large where the spread is
small.
"""

import math

import numpy as np
from scipy.special import betaln

from tuner.core.arrays import Floats, Records
from tuner.core.compiling import called, inlined
from tuner.core.streams import Key, normal, uniform, word

# The posterior of one experiment is stored as 64 equally likely cases. Each has three numbers: the
# prior precision, the centre, and the precision of the centre.
SPREADS_SHAPE = (64, 3)

# The posterior is evaluated at this many values of the spread.
_GRID = 240


def likely_spreads(
    rates: bool, means: Floats, precisions: Floats, deviation: float, tolerance: float
) -> Floats:
    """Return the posterior of one experiment's spread and centre, in the shape `SPREADS_SHAPE`.

    `deviation` is the standard deviation of all the experiment's rewards. The prior of the spread
    is uniform on a logarithmic scale, up to 0.9 times `deviation`. Its lower end is the tolerance,
    since a smaller spread makes nearly any answer right, or half the standard error of a typical
    arm's mean if that is less. Without a tolerance, the lower end is a quarter of that standard
    error.
    """
    error = typical_error(rates, precisions, deviation)
    least = min(tolerance, error / 2) if tolerance else error / 4
    spreads = np.geomspace(least, 0.9 * deviation, _GRID)
    priors = (deviation / spreads) ** 2 - 1 if rates else spreads**-2

    # Arms with equal data are fitted once, and counted as often as they occur.
    (means, precisions), repeats = np.unique([means, precisions], axis=1, return_counts=True)
    fit = _fit_rates if rates else _fit_means
    fits = np.array(
        [(prior, *fit(prior, means, precisions, repeats.astype(float))) for prior in priors]
    )
    # The last column is the log likelihood. The 64 cases are taken at evenly spaced quantiles of
    # the spread's posterior.
    mass = np.cumsum(np.exp(fits[:, 3] - fits[:, 3].max()))
    levels = (np.arange(SPREADS_SHAPE[0]) + 0.5) / SPREADS_SHAPE[0]
    return np.asarray(fits[np.searchsorted(mass, levels * mass[-1]), :3])


def typical_error(rates: bool, precisions: Floats, deviation: float) -> float:
    """Return the standard error of the observed mean of the arm with the median precision."""
    return min((deviation if rates else 1) / math.sqrt(np.median(precisions)), deviation)


def _fit_means(
    prior: float, means: Floats, precisions: Floats, repeats: Floats
) -> tuple[float, float, float]:
    """Return the centre, its precision and the log likelihood, for this `prior` precision.

    The centre is integrated out of the likelihood.
    """
    weights = 1 / (1 / precisions + 1 / prior)
    precision = float(repeats @ weights)
    centre = float(repeats @ (weights * means)) / precision
    log_likelihood = float(repeats @ (np.log(weights) - weights * (means - centre) ** 2))
    return centre, precision, 0.5 * (log_likelihood - math.log(precision))


def _fit_rates(
    prior: float, rates: Floats, trials: Floats, repeats: Floats
) -> tuple[float, float, float]:
    """Return the centre of the rates, its precision and the log likelihood, for this `prior`.

    The centre is integrated out by Laplace's approximation, which treats its posterior as normal.
    """
    effective_trials = repeats * trials * (prior + 1) / (prior + trials)
    precision = effective_trials.sum() + 1
    centre = (effective_trials @ rates + 0.5) / precision
    a, b = prior * centre, prior * (1 - centre)
    log_likelihood = repeats @ (betaln(a + rates * trials, b + (1 - rates) * trials) - betaln(a, b))
    return centre, precision, log_likelihood - 0.5 * math.log(precision)


@called
def draw_means(
    rates: bool,
    means: Floats,
    precisions: Floats,
    spreads: Floats,
    limits: Floats,
    key: Key,
    arm: Records,
) -> None:
    """Draw the true means of the records `arm` from the posterior.

    `spreads` is the result of `likely_spreads`. One of its cases is chosen, and a centre is drawn
    with that case's mean and precision. Each arm's mean is then drawn around a weighted average of
    its observed mean and that centre.
    """
    case = spreads[int(uniform(key, 0) * len(spreads))]
    prior, centre = case[0], _around(rates, case[1], case[2], word(key, 1))
    for i in range(len(means)):
        precision = precisions[i] + prior
        shrunk = (precisions[i] * means[i] + prior * centre) / precision
        drawn = _around(rates, shrunk, precision, word(key, 2 + i))
        arm[i]["true_mean"] = min(max(drawn, limits[0]), limits[1])


@called
def _around(rates: bool, mean: float, precision: float, key: Key) -> float:
    """Draw a value with this mean and precision: a beta draw for rates, or else a normal one."""
    if not rates:
        return mean + normal(key, 0) / math.sqrt(precision)
    ones = _log_gamma(mean * precision, word(key, 0))
    zeros = _log_gamma((1 - mean) * precision, word(key, 1))
    return 1 / (1 + math.exp(zeros - ones))


@inlined
def _log_gamma(shape: float, key: Key) -> float:
    """Return the logarithm of a draw from a gamma distribution (Marsaglia and Tsang 2000).

    The logarithm is returned because, for a tiny `shape`, the draw itself would be rounded to 0.
    """
    # The method needs a shape of at least 1. So it draws for shape + 1, and multiplies the result
    # by U^(1/shape) for a uniform U.
    d = shape + 2 / 3
    k = 1
    while True:
        z = normal(key, k)
        v = (1 + z / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(uniform(key, k + 1)) < z * z / 2 + d * (1 - v + math.log(v)):
            return math.log(d * v) + math.log(uniform(key, 0)) / shape
        k += 2
