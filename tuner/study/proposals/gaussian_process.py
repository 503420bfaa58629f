"""Gaussian-process regression for several noisy outputs that share one kernel.

Equation numbers are from Rasmussen and Williams (2006). Optuna's own needs torch, and cannot be
told that one trial was measured more precisely than another.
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
_NUGGET = 0.003


class Observations(NamedTuple):
    """One output, at some of the points."""

    rows: Integers
    values: Floats
    variances: Floats
    shared: Floats | None = None  # the variances of further noise, which near points have in common
    centre: float | None = None  # the prior mean, if not that of the values

    @property
    def mean(self) -> float:
        return float(self.values.mean()) if self.centre is None else self.centre


@dataclass(frozen=True)
class Kernel:
    """Matérn 5/2 (4.17), with a length for each feature and a nugget for roughness."""

    lengths: Floats
    variance: float
    nugget: float

    @staticmethod
    def usual(features: int, nugget: float = _NUGGET) -> "Kernel":
        """For features in [0, 1], and outputs such as logarithms."""
        return Kernel(np.ones(features), 2.0, nugget)

    @staticmethod
    def from_logs(logs: Floats) -> "Kernel":
        return Kernel(np.exp(logs[:-2]), math.exp(logs[-2]), math.exp(logs[-1]))

    def distances(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(_ROOT5 * cdist(a / self.lengths, b / self.lengths))

    def covariance(self, r: Floats) -> Floats:
        return np.asarray(self.variance * (1 + r + r * r / 3) * np.exp(-r))

    def factor(self, covariance: Floats, output: Observations) -> tuple[Floats, bool]:
        noisy = covariance[np.ix_(output.rows, output.rows)]
        if output.shared is not None:
            noisy *= 1 + np.minimum.outer(output.shared, output.shared) / self.variance
        noisy += np.diag(output.variances + self.nugget)
        factor: tuple[Floats, bool] = cho_factor(noisy, lower=True, check_finite=False)
        return factor

    def weights(self, covariance: Floats, output: Observations) -> Floats:
        """The α of (2.27)."""
        residuals = output.values - output.mean
        return np.asarray(cho_solve(self.factor(covariance, output), residuals, check_finite=False))


def fit_kernel(points: Floats, outputs: Sequence[Observations], nugget: float = _NUGGET) -> Kernel:
    """The most probable kernel, under a weak prior around the usual one."""
    usual = Kernel.usual(points.shape[1], nugget)
    prior = np.log([*usual.lengths, usual.variance, usual.nugget])
    squares = (points[:, None, :] - points[None, :, :]) ** 2

    def loss(logs: Floats) -> tuple[float, Floats]:
        kernel = Kernel.from_logs(logs)
        r = kernel.distances(points, points)
        covariance = kernel.covariance(r)
        value, weights = 0.5 * np.sum((logs - prior) ** 2), np.zeros_like(r)
        for output in outputs:
            factor = kernel.factor(covariance, output)
            inverse = cho_solve(factor, np.eye(len(output.rows)), check_finite=False)
            residuals = output.values - output.mean
            alpha = inverse @ residuals
            value += 0.5 * residuals @ alpha + np.log(np.diag(factor[0])).sum()  # (5.8)
            weights[np.ix_(output.rows, output.rows)] += 0.5 * (inverse - np.outer(alpha, alpha))
        slope = weights * kernel.variance * (5 / 3) * (1 + r) * np.exp(-r)
        gradient = [  # (5.9)
            *np.tensordot(slope, squares) / kernel.lengths**2,
            np.sum(weights * covariance),
            np.trace(weights) * kernel.nugget,
        ]
        return float(value), np.array(gradient) + logs - prior

    bounds = [(centre - 4, centre + 4) for centre in prior]
    best = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4)
    return Kernel.from_logs(best.x)


class GaussianProcess:
    def __init__(self, points: Floats, kernel: Kernel, outputs: Sequence[Observations]) -> None:
        self._kernel, self._points, self._outputs = kernel, points, outputs
        covariance = kernel.covariance(kernel.distances(points, points))
        self._factors = [kernel.factor(covariance, output) for output in outputs]
        self._centres = np.array([[output.mean] for output in outputs])
        self._weights = np.zeros((len(outputs), len(points)))
        for weights, factor, o in zip(self._weights, self._factors, outputs, strict=True):
            weights[o.rows] = cho_solve(factor, o.values - o.mean, check_finite=False)

    def means(self, points: Floats) -> Floats:
        """(2.25), of shape (outputs, points)."""
        return np.asarray(self._centres + self._weights @ self._cross(points))

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The means, and the standard deviations (2.26)."""
        cross, variances = self._cross(points), []
        for output, (lower, _) in zip(self._outputs, self._factors, strict=True):
            whitened = solve_triangular(lower, cross[output.rows], lower=True, check_finite=False)
            variances.append(self._kernel.variance - np.einsum("ij,ij->j", whitened, whitened))
        return self._centres + self._weights @ cross, np.sqrt(np.maximum(variances, 1e-9))

    def _cross(self, points: Floats) -> Floats:
        return self._kernel.covariance(self._kernel.distances(self._points, points))
