"""A model of one entry's cost and error rates across its parameters.

Cost and errors trade against each other, and both change fast across the constraint. So a
scenario's error rate is modelled as a *projected cost*: what the point would cost if it were moved
until that scenario just meets its limit. That changes slowly, and a trial that failed, or was
stopped early, still tells whether its region is a good one. A point passes if its cost is at least
its projected cost in every scenario.

Costs here are logarithms, scaled so that the entry has the usual slope. The model only proposes:
every figure that is reported or certified is measured.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Flags, Floats
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.gaussian_process import GaussianProcess, Kernel, Observations, fit_kernel
from tuner.study.proposals.points import (
    DOUBT_OF_SLOPE,
    NEAR,
    PENALTY,
    USUAL_SLOPE,
    Point,
    clear_of_zero,
    limits_of,
    slope_of,
)

_MOST_POINTS = 120  # fitting takes cubic time
_MOST_SCENARIOS = 6
_LEAST_NEARNESS = 0.03  # of the hardest scenario's; one that is further off needs no model
_DEARER, _CHEAPER, _FAR = 0.4, 1.2, 1.6  # than the level
_SHARED_LUCK = 0.8  # of the noise of neighbours that met the same rewards
_LOCAL_ROUGHNESS = 0.0002  # as a variance


class Kernels(NamedTuple):
    cost: Kernel
    projection: Kernel


class Prediction(NamedTuple):
    """The projections and their deviations have a row for each of the hardest scenarios."""

    cost: Floats
    cost_deviation: Floats
    projections: Floats
    deviations: Floats

    @property
    def shortfall(self) -> Floats:
        """In log-odds, how far the worst scenario's errors are above their limit."""
        return np.asarray((self.projections.max(axis=0) - self.cost) / USUAL_SLOPE)

    @property
    def merit(self) -> Floats:
        return np.asarray(self.cost + PENALTY * np.maximum(self.shortfall, 0))


class Surrogate:
    def __init__(
        self,
        cube: Cube,
        points: Sequence[Point],
        errors: Sequence[float],
        kernels: Kernels | None = None,
    ) -> None:
        """`points` are one entry's, and `errors` the rate that each scenario may have."""
        self.cube, self._limits = cube, limits_of(errors)
        points = clear_of_zero(points)
        self.slope = slope_of(points, self._limits)
        self._scale = USUAL_SLOPE / self.slope
        # The least cost at which the limits can probably be met.
        self.level = self._scale * min(p.likely_cost(self._limits, self.slope) for p in points)[1]
        points = sorted(points, key=self._remoteness)[:_MOST_POINTS]
        self.positions = np.array([point.position for point in points])
        features, is_fresh = cube.features(self.positions), np.array([p.is_fresh for p in points])
        costs, projections = [self._costs(points)], self._projections(points)
        self.kernels = kernels or Kernels(
            fit_kernel(features, costs), fit_kernel(features, projections)
        )
        self._cost = _process(self.kernels.cost, features, costs, is_fresh)
        self._projection = _process(self.kernels.projection, features, projections, is_fresh)

    def predict(self, positions: Floats) -> Prediction:
        features = self.cube.features(positions)
        (cost,), (deviation,) = self._cost.predict(features)
        return Prediction(cost, deviation, *self._projection.predict(features))

    def cost(self, positions: Floats) -> Floats:
        return np.asarray(self._cost.means(self.cube.features(positions))[0])

    def log_cost(self, positions: Floats) -> Floats:
        """Without the scale, as other entries' costs are."""
        return self.cost(positions) / self._scale

    def _remoteness(self, point: Point) -> tuple[bool, float]:
        too_bold = USUAL_SLOPE * max(point.excess(self._limits)[0], 0)
        return not point.is_fresh, abs(self._scale * point.log_cost - self.level) + too_bold

    def _softened(self, costs: Floats) -> Floats:
        """Ever flatter far from the level. How poor the poor ones are would take up a model."""
        kept = np.clip(costs, self.level - _CHEAPER, self.level + _DEARER)
        return np.asarray(kept + np.sign(costs - kept) * np.log1p(2 * abs(costs - kept)) / 2)

    def _costs(self, points: Sequence[Point]) -> Observations:
        costs = self._scale * np.array([point.log_cost for point in points])
        variances = self._scale**2 * np.array([point.cost_variance for point in points])
        return Observations(np.arange(len(points)), self._softened(costs), variances)

    def _projections(self, points: Sequence[Point]) -> list[Observations]:
        found = defaultdict(list)
        for row, point in enumerate(points):
            cost, excess = self._scale * point.log_cost, point.excess(self._limits)[0]
            above = cost - self.level
            # At such a cost, a few runs without an error only show too much caution.
            is_cautious = point.is_never_wrong and above > _DEARER
            if row and (above < -_FAR or (is_cautious and above > _FAR)):
                continue
            move = abs(above) if is_cautious else USUAL_SLOPE * min(abs(excess), 2 * NEAR)
            doubt = self._scale**2 * point.cost_variance + (DOUBT_OF_SLOPE * move) ** 2
            # Error rates level off at a blind pick's, so a reckless point would look good.
            if excess > NEAR:
                cost = max(cost, self.level - (1 - DOUBT_OF_SLOPE) * USUAL_SLOPE * excess)
            for s, (odds, variance) in point.log_odds.items():
                projection = cost + USUAL_SLOPE * (odds - self._limits[s])
                projection = min(projection, self.level) if is_cautious else projection
                found[s].append((row, projection, doubt + USUAL_SLOPE**2 * variance))
        columns = [np.array(found[s]).T for s in _hardest_scenarios(points) if s in found]
        return [Observations(r.astype(int), self._softened(x), v) for r, x, v in columns]


def _process(
    kernel: Kernel, features: Floats, outputs: list[Observations], is_fresh: Flags
) -> GaussianProcess:
    """Trials share their seeds, and so their luck, which only fresh seeds can tell from truth."""
    if not is_fresh.any():
        return GaussianProcess(kernel, features, outputs)
    local = dataclasses.replace(kernel, nugget=min(kernel.nugget, _LOCAL_ROUGHNESS))
    split = []
    for output in outputs:
        is_trial = ~is_fresh[output.rows]
        shared = _SHARED_LUCK * output.variances * is_trial
        own = output.variances - shared + kernel.nugget * is_trial
        split.append(output._replace(variances=own, shared=shared))
    return GaussianProcess(local, features, split)


def _hardest_scenarios(points: Sequence[Point]) -> list[int]:
    """Those that come nearest to being the worst of a good result. The first's worst is one."""
    nearness: dict[int, float] = defaultdict(float)
    for rank, point in enumerate(points, 1):
        for s, own in point.nearness.items():
            nearness[s] += own / rank
    hardest = sorted(nearness, key=lambda s: -nearness[s])[:_MOST_SCENARIOS]
    kept = {s for s in hardest if nearness[s] >= _LEAST_NEARNESS * nearness[hardest[0]]}
    return sorted(kept | {points[0].result.worst_scenario})
