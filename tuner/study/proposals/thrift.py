"""A model of what each point would cost if it were moved onto the constraint.

Cost and errors trade against each other, and both change fast across the constraint. What is left
once that is taken out changes slowly, and tells whether a region is a good one. Trials are sought a
little below the best cost so far: cost is quickly measured, and so are the errors there. This is
what leads the search out of local optima.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import logit

from tuner.algorithms.parameters import Value
from tuner.core.arrays import Floats
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.gaussian_process import GaussianProcess, Kernel, Observations, fit_kernel
from tuner.study.proposals.surrogate import Point, Surrogate, log_improvement, softened

USUAL_SLOPE = 0.4  # the rise in log cost as the log-odds of an error fall by 1

_DOUBT_OF_SLOPE = 0.1
_MOST_POINTS = 200
_AMBITIONS = (0.0, 0.0, 0.05, 0.15)  # the saving in log cost that counts as an improvement
_NEAR = 2.0  # in log-odds
_BELOW, _BAND = 0.08, 0.15  # in log cost
_SHARE_OF_CHOICES = 0.5
_LEAST_STEP = 0.1
_NEARNESS = 30  # how much a neighbour's other parameters resist moving


class Thrift:
    def __init__(
        self,
        cube: Cube,
        points: Sequence[Point],
        aims: Sequence[float],
        kernel: Kernel | None = None,
    ) -> None:
        self._cube = cube
        odds, variances = np.array([point.worst_log_odds for point in points]).T
        off = odds - logit(min(aims))
        costs = np.log([point.result.cost for point in points]) + USUAL_SLOPE * off
        variances = USUAL_SLOPE**2 * variances + (_DOUBT_OF_SLOPE * off) ** 2
        variances += [point.cost_variance for point in points]
        # Far from the constraint the slope does not hold, so no point there can count as good.
        is_near = np.abs(off) < _NEAR
        surely = costs + np.sqrt(variances)
        self._best = float(min(surely[is_near].min(initial=np.inf), *(p.merit for p in points)))
        costs = np.where(
            is_near, costs, np.maximum(costs, self._best + _DOUBT_OF_SLOPE * np.abs(off))
        )
        costs = softened(costs, self._best)
        kept = np.argsort(costs + np.sqrt(variances), kind="stable")[:_MOST_POINTS]
        self._positions = np.array([points[k].position for k in kept])
        features = cube.features(self._positions)
        outputs = [Observations(np.arange(len(kept)), costs[kept], variances[kept])]
        self.kernel = kernel or fit_kernel(features, outputs)
        self._process = GaussianProcess(self.kernel, features, outputs)

    def most_promising(self, surrogate: Surrogate, rng: np.random.Generator) -> dict[str, Value]:
        """The best expected improvement, among points that cost a little less than the best."""
        known = self._process.means(self._cube.features(self._positions))[0]
        ambition = rng.choice(_AMBITIONS)
        wanted, cost = known.min() - ambition, self._best - _BELOW - ambition

        def loss(positions: Floats) -> Floats:
            features = self._cube.features(positions)
            (mean,), (deviation,) = self._process.predict(features)
            improvement = np.log(deviation) + log_improvement((wanted - mean) / deviation)
            return np.asarray(((surrogate.log_cost(features) - cost) / _BAND) ** 2 - improvement)

        return self._cube.minimise(loss, self._cube.starts(self._positions, known, rng), rng)

    def neighbours(
        self, surrogate: Surrogate, rng: np.random.Generator
    ) -> Iterator[dict[str, Value]]:
        """The best point with one parameter changed, whatever the model thinks of that.

        Choices come first. After a number is changed, the others make up for it in the cost.
        """
        cube = self._cube
        best = self._positions[self._process.means(cube.features(self._positions))[0].argmin()]
        places = np.arange(len(best))
        if rng.random() < _SHARE_OF_CHOICES:
            for k in rng.permutation(places[cube.is_choice]):
                for x in rng.permutation(np.linspace(0, 1, 5)):
                    yield cube.values(np.where(places == k, x, best))
        if cube.is_choice.all():
            return
        changed = places == rng.choice(places[~cube.is_choice])
        value = np.clip(best + 0.3 * rng.standard_normal(), 0, 1)
        # A step that goes nowhere, as half do from the end of a range, becomes a leap.
        value = np.where(np.abs(value - best) < _LEAST_STEP, rng.random(), value)
        moved = np.where(changed, value, best)

        def held(positions: Floats) -> Floats:
            return np.where(changed | cube.is_choice, moved, positions)

        def loss(positions: Floats) -> Floats:
            off = surrogate.log_cost(cube.features(held(positions))) - self._best + _BELOW
            return np.asarray(
                (off / _BAND) ** 2 + _NEARNESS * ((held(positions) - moved) ** 2).sum(axis=1)
            )

        yield cube.values(held(cube.position(cube.minimise(loss, moved[None], rng))))
