"""What the true means may be, given recorded data: a hierarchical posterior.

The means of one experiment are taken to scatter around a centre, by a spread that is itself
unknown. Drawing each arm around its own observed mean would instead add noise to noise, widen the
gaps, and flatter every rule. Rates follow a beta-binomial model, and other means a normal one
(Gelman et al., Bayesian Data Analysis, sections 5.3 and 5.4).

An arm is given by its observed mean and a precision: its number of trials for a rate, and
otherwise one over its squared standard error.
"""

import math

import numpy as np
from scipy.special import betaln

from tuner.core.arrays import Floats, Records
from tuner.core.compiling import called, inlined
from tuner.core.streams import Key, normal, uniform, word

# Equally likely cases of: the precision of means about the centre, the centre, its precision.
SPREADS_SHAPE = (64, 3)

_GRID = 240


def likely_spreads(
    rates: bool, means: Floats, precisions: Floats, deviation: float, tolerance: float
) -> Floats:
    """The posterior of one experiment's spread and centre. `deviation` is that of all its rewards.

    The prior on the spread is flat in its logarithm. It starts at the tolerance, since a smaller
    spread makes any answer correct; or lower, if the data could show a smaller one.
    """
    error = typical_error(rates, precisions, deviation)
    least = min(tolerance, error / 2) if tolerance else error / 4
    spreads = np.geomspace(least, 0.9 * deviation, _GRID)
    ties = (deviation / spreads) ** 2 - 1 if rates else spreads**-2

    (means, precisions), repeats = np.unique([means, precisions], axis=1, return_counts=True)
    fit = _fit_rates if rates else _fit_means
    fits = np.array([(tie, *fit(tie, means, precisions, repeats.astype(float))) for tie in ties])
    mass = np.cumsum(np.exp(fits[:, 3] - fits[:, 3].max()))
    levels = (np.arange(SPREADS_SHAPE[0]) + 0.5) / SPREADS_SHAPE[0]
    return np.asarray(fits[np.searchsorted(mass, levels * mass[-1]), :3])


def typical_error(rates: bool, precisions: Floats, deviation: float) -> float:
    """The standard error of the median arm's mean."""
    return min((deviation if rates else 1) / math.sqrt(np.median(precisions)), deviation)


def _fit_means(
    tie: float, means: Floats, precisions: Floats, repeats: Floats
) -> tuple[float, float, float]:
    """The centre, its precision, and the log likelihood with the centre integrated out."""
    weights = 1 / (1 / precisions + 1 / tie)
    precision = float(repeats @ weights)
    centre = float(repeats @ (weights * means)) / precision
    log_likelihood = float(repeats @ (np.log(weights) - weights * (means - centre) ** 2))
    return centre, precision, 0.5 * (log_likelihood - math.log(precision))


def _fit_rates(
    tie: float, rates: Floats, trials: Floats, repeats: Floats
) -> tuple[float, float, float]:
    """The same, by Laplace's approximation. Precisions are in trials' worth."""
    worth = repeats * trials * (tie + 1) / (tie + trials)
    precision = worth.sum() + 1
    centre = (worth @ rates + 0.5) / precision
    a, b = tie * centre, tie * (1 - centre)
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
    """Fill in the true means of `arm` with one draw from the posterior."""
    case = spreads[int(uniform(key, 0) * len(spreads))]
    tie, centre = case[0], _around(rates, case[1], case[2], word(key, 1))
    for i in range(len(means)):
        precision = precisions[i] + tie
        shrunk = (precisions[i] * means[i] + tie * centre) / precision
        drawn = _around(rates, shrunk, precision, word(key, 2 + i))
        arm[i]["true_mean"] = min(max(drawn, limits[0]), limits[1])


@called
def _around(rates: bool, mean: float, precision: float, key: Key) -> float:
    if not rates:
        return mean + normal(key, 0) / math.sqrt(precision)
    ones = _log_gamma(mean * precision, word(key, 0))
    zeros = _log_gamma((1 - mean) * precision, word(key, 1))
    return 1 / (1 + math.exp(zeros - ones))


@inlined
def _log_gamma(shape: float, key: Key) -> float:
    """The logarithm of a gamma draw (Marsaglia and Tsang 2000), which survives tiny shapes."""
    d = shape + 2 / 3  # drawn for shape + 1, and then scaled down
    k = 1
    while True:
        z = normal(key, k)
        v = (1 + z / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(uniform(key, k + 1)) < z * z / 2 + d * (1 - v + math.log(v)):
            return math.log(d * v) + math.log(uniform(key, 0)) / shape
        k += 2
