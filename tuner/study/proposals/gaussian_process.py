"""Gaussian-process regression, for several noisy outputs that share one kernel.

The search's models of cost and error rates are built on this. Equation numbers are from Rasmussen
and Williams (2006). Optuna's own Gaussian process needs torch, and cannot be told that one trial
was measured more precisely than another.

A *point* is a row of input numbers, its *features*, and an *output* is a quantity to predict there.
The *kernel* gives the covariance of an output's values at two points. Its own settings are fitted
to the data, under a prior that is centred on `Kernel.usual`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from tuner.core.arrays import Floats, Integers

_ROOT5 = math.sqrt(5)
_NUGGET = 0.003  # the value of `Kernel.nugget` on which its prior is centred


class TrainingData(NamedTuple):
    """The noisy values of one output, which may be known at only some of the points."""

    rows: Integers  # the indices of the points at which it is known
    values: Floats
    variances: Floats  # the variance of each value's independent noise
    shared: Floats | None = None  # the variances of further noise that nearby points have in common
    centre: float | None = None  # the prior mean; by default the mean of the values

    @property
    def mean(self) -> float:
        """The prior mean, which the prediction approaches far from all points."""
        return float(self.values.mean()) if self.centre is None else self.centre


@dataclass(frozen=True)
class Kernel:
    """The Matérn 5/2 kernel (equation 4.17), which says how alike two points' outputs are."""

    lengths: Floats  # for each feature, the distance over which the output changes much
    variance: float  # the output's prior variance
    # A variance that is added to each value's noise, to allow for small jumps that a smooth
    # function cannot follow.
    nugget: float

    @staticmethod
    def usual(features: int, nugget: float = _NUGGET) -> "Kernel":
        """Return the kernel on which the prior is centred, for this number of `features`.

        It suits features from 0 to 1, and outputs that vary by a few units, such as logarithms.
        """
        return Kernel(np.ones(features), 2.0, nugget)

    @staticmethod
    def from_logs(logs: Floats) -> "Kernel":
        """Return the kernel whose lengths, variance and nugget have these logarithms, in order."""
        return Kernel(np.exp(logs[:-2]), math.exp(logs[-2]), math.exp(logs[-1]))

    def distances(self, a: Floats, b: Floats) -> Floats:
        """Return the scaled distance from each row of `a` to each row of `b`."""
        return np.asarray(_ROOT5 * cdist(a / self.lengths, b / self.lengths))

    def covariance(self, r: Floats) -> Floats:
        """Return the covariances of points whose `distances` are `r`."""
        return np.asarray(self.variance * (1 + r + r * r / 3) * np.exp(-r))

    def factor(self, covariance: Floats, output: TrainingData) -> tuple[Floats, bool]:
        """Return the Cholesky factor of the covariance of `output`'s values, noise included."""
        noisy = covariance[np.ix_(output.rows, output.rows)]
        if output.shared is not None:
            noisy *= 1 + np.minimum.outer(output.shared, output.shared) / self.variance
        noisy += np.diag(output.variances + self.nugget)
        factor: tuple[Floats, bool] = cho_factor(noisy, lower=True, check_finite=False)
        return factor

    def weights(self, covariance: Floats, output: TrainingData) -> Floats:
        """Return the vector α of equation 2.27, with a weight for each known value.

        The predicted mean at a new point is the prior mean, plus these weights times that point's
        covariances with the known points.
        """
        residuals = output.values - output.mean
        return np.asarray(cho_solve(self.factor(covariance, output), residuals, check_finite=False))


def fit_kernel(points: Floats, outputs: Sequence[TrainingData], nugget: float = _NUGGET) -> Kernel:
    """Return the most probable kernel, under a log-normal prior around the usual one."""
    usual = Kernel.usual(points.shape[1], nugget)
    prior = np.log([*usual.lengths, usual.variance, usual.nugget])
    squares = (points[:, None, :] - points[None, :, :]) ** 2

    def loss(logs: Floats) -> tuple[float, Floats]:
        """Return the negative logarithm of the kernel's posterior density, and its gradient."""
        kernel = Kernel.from_logs(logs)
        r = kernel.distances(points, points)
        covariance = kernel.covariance(r)
        value, weights = 0.5 * np.sum((logs - prior) ** 2), np.zeros_like(r)
        for output in outputs:
            factor = kernel.factor(covariance, output)
            inverse = cho_solve(factor, np.eye(len(output.rows)), check_finite=False)
            residuals = output.values - output.mean
            alpha = inverse @ residuals
            value += 0.5 * residuals @ alpha + np.log(np.diag(factor[0])).sum()  # Eq. 5.8
            weights[np.ix_(output.rows, output.rows)] += 0.5 * (inverse - np.outer(alpha, alpha))
        slope = weights * kernel.variance * (5 / 3) * (1 + r) * np.exp(-r)
        gradient = [  # Eq. 5.9
            *np.tensordot(slope, squares) / kernel.lengths**2,
            np.sum(weights * covariance),
            np.trace(weights) * kernel.nugget,
        ]
        return float(value), np.array(gradient) + logs - prior

    # The prior gives each logarithm a standard deviation of 1. The fit may move it by at most 4.
    bounds = [(centre - 4, centre + 4) for centre in prior]
    best = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4)
    return Kernel.from_logs(best.x)


class GaussianProcess:
    """The posterior of each of the `outputs`, given its values at `points` and a fixed kernel."""

    def __init__(self, points: Floats, kernel: Kernel, outputs: Sequence[TrainingData]) -> None:
        self._kernel, self._points, self._outputs = kernel, points, outputs
        covariance = kernel.covariance(kernel.distances(points, points))
        self._factors = [kernel.factor(covariance, output) for output in outputs]
        self._centres = np.array([[output.mean] for output in outputs])
        self._weights = np.zeros((len(outputs), len(points)))
        for weights, factor, o in zip(self._weights, self._factors, outputs, strict=True):
            weights[o.rows] = cho_solve(factor, o.values - o.mean, check_finite=False)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the means (equation 2.25) and the standard deviations (2.26) at `points`.

        Both have a row for each output, and a column for each point.
        """
        cross = self._kernel.covariance(self._kernel.distances(self._points, points))
        whitened = (
            solve_triangular(lower, cross[output.rows], lower=True, check_finite=False)
            for output, (lower, _) in zip(self._outputs, self._factors, strict=True)
        )
        variances = [self._kernel.variance - np.einsum("ij,ij->j", v, v) for v in whitened]
        return self._centres + self._weights @ cross, np.sqrt(np.maximum(variances, 1e-9))
