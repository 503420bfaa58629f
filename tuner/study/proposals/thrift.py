"""A model of what each point would cost if it were moved onto the constraint.

Cost and errors both change fast across the constraint's ridge, and trade against each other there.
What is left once that is taken out changes slowly, so a trial far off the ridge still tells whether
its region is a good one. This is what leads the search out of local optima.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from tuner.algorithms.parameters import Value
from tuner.core.arrays import Floats
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.gaussian_process import GaussianProcess, Kernel, Observations, fit_kernel
from tuner.study.proposals.surrogate import Point, Surrogate, log_improvement

USUAL_SLOPE = 0.4  # the rise in log cost as the log-odds of an error fall by 1

_DOUBT_OF_SLOPE = 0.1
_MOST_POINTS = 200
_AMBITIONS = (0.0, 0.03, 0.1, 0.2)  # the saving in log cost that counts as an improvement
_WIDTH_OF_RIDGE = 0.5  # in log-odds


class Thrift:
    def __init__(
        self,
        cube: Cube,
        points: Sequence[Point],
        aims: Sequence[float],
        kernel: Kernel | None = None,
    ) -> None:
        self._cube, self._aims = cube, aims
        odds, variances = np.array([point.worst_log_odds for point in points]).T
        off = odds - logit(min(aims))
        costs = np.log([point.result.cost for point in points]) + USUAL_SLOPE * off
        variances = USUAL_SLOPE**2 * variances + (_DOUBT_OF_SLOPE * off) ** 2
        variances += [point.cost_variance for point in points]
        at_most = costs + 2 * np.sqrt(variances)
        # How poor the poor ones are would otherwise take up the whole model.
        excess = np.maximum(costs - at_most.min(), 0)
        costs += np.log1p(2 * excess) / 2 - excess
        kept = np.argsort(at_most, kind="stable")[:_MOST_POINTS]
        self._positions = np.array([points[k].position for k in kept])
        features = cube.features(self._positions)
        outputs = [Observations(np.arange(len(kept)), costs[kept], variances[kept])]
        self.kernel = kernel or fit_kernel(features, outputs)
        self._process = GaussianProcess(self.kernel, features, outputs)

    def most_promising(self, ridge: Surrogate, rng: np.random.Generator) -> dict[str, Value]:
        """The point near the `ridge` with the best expected improvement."""

        def predict(positions: Floats) -> tuple[Floats, Floats, Floats]:
            features = self._cube.features(positions)
            (mean,), (deviation,) = self._process.predict(features)
            return mean, deviation, ridge.excess(features, self._aims)

        means, _, excess = predict(self._positions)
        known = means + USUAL_SLOPE * np.abs(excess)
        wanted = known.min() - rng.choice(_AMBITIONS)

        def loss(positions: Floats) -> Floats:
            mean, deviation, excess = predict(positions)
            improvement = np.log(deviation) + log_improvement((wanted - mean) / deviation)
            return np.asarray((excess / _WIDTH_OF_RIDGE) ** 2 - improvement)

        return self._cube.minimise(loss, self._cube.starts(self._positions, known, rng), rng)
