"""The surrogate model for best-arm rules, which become more accurate by taking more samples.

The *limit* is the highest acceptable error rate. Near it, both the cost and the error rate change
quickly with the parameters. So each scenario's error rate is modelled through its *projection*: the
cost that the rule would have if it were adjusted to be exactly at the limit. That changes slowly. A
trial that missed the limit, or was stopped early, therefore still tells whether its region is a
good one. The *level* is the least projected cost found so far.

A *point* is a measured configuration. All costs here are logarithms, so a difference of 0.01 is
about 1%. The search asks the model for *trials*, and the stage after it for *probes*, which refine
the best point on fresh seeds. A Gaussian process is a smooth regression that also gives its own
uncertainty. Its *kernel* says how quickly the output changes with each parameter.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tuner.core.arrays import Floats
from tuner.study.proposals import acquisition
from tuner.study.proposals.cube import Cube, Values
from tuner.study.proposals.gaussian_process import GaussianProcess, TrainingData, fit_kernel
from tuner.study.proposals.points import (
    NEAR,
    SLOPE_ERROR,
    USUAL_SLOPE,
    TrainingPoint,
    limits_of,
    slope_of,
)
from tuner.study.proposals.surrogate import (
    Kernels,
    Prediction,
    Surrogate,
    with_common_noise,
)

# Fitting takes cubic time, so a model has at most `_MOST_POINTS` points. The `_LATEST` most recent
# ones are always among them.
_MOST_POINTS, _LATEST = 120, 25
# Log costs are modelled as they are up to this far above and below the level, and then compressed.
_EXACT_ABOVE, _EXACT_BELOW = 0.4, 1.2
# A point whose log cost is this far from the level gives no projection if it is cheaper, or if it
# is costlier and never erred.
_FAR = 1.6
_MOST_SCENARIOS = 6  # Only this many scenarios, the hardest, get a model of their errors.
# A scenario's *difficulty* grows with the square of its error rates in the best points. It needs no
# model if that is below this share of the hardest scenario's.
_LEAST_DIFFICULTY = 0.03
# Successive trials are chosen in these ways, in turn (see acquisition.py). "promising" seeks the
# lowest projection, "elsewhere" explores near a random point, "neighbour" changes a parameter of
# the best point, and "passing" seeks a cheaper point that is accurate enough as it is.
_TURNS = ("promising", "elsewhere", "neighbour", "promising", "elsewhere", "passing")
_SMALL_SAVINGS = (0.01, 0.03, 0.06)  # the savings in log cost that a probe tries for


class ProjectedCost(Surrogate):
    """Models a rule's log cost with one Gaussian process, and its projections with another."""

    def __init__(
        self,
        cube: Cube,
        points: Sequence[TrainingPoint],
        errors: Sequence[float],
        kernels: Kernels | None = None,
    ) -> None:
        """Fit the model to `points`, for the highest acceptable error rates `errors`.

        There is one such rate for each scenario. If `kernels` are given, they are not fitted again.
        """
        self.cube, self._limits = cube, limits_of(errors)
        slope = slope_of(points, self._limits)
        self.scale = USUAL_SLOPE / slope
        self.level = self.scale * min(p.likely_cost(self._limits, slope) for p in points)[1]
        # Keep the latest points however poor they are, or the model would propose them again.
        earlier = sorted(points[:-_LATEST], key=self._remoteness)[: _MOST_POINTS - _LATEST]
        points = sorted([*earlier, *points[-_LATEST:]], key=self._remoteness)
        self.positions = np.array([point.position for point in points])
        features, is_fresh = cube.features(self.positions), np.array([p.is_fresh for p in points])
        costs, projections = [self._costs(points)], self._projections(points)
        self.kernels = kernels or {
            "cost": fit_kernel(features, costs),
            "errors": fit_kernel(features, projections),
        }
        self._cost, self._projection = (
            GaussianProcess(features, *with_common_noise(self.kernels[name], outputs, is_fresh))
            for name, outputs in (("cost", costs), ("errors", projections))
        )

    def predict(self, positions: Floats) -> Prediction:
        features = self.cube.features(positions)
        (cost,), (deviation,) = self._cost.predict(features)
        return Prediction(cost, deviation, *self._projection.predict(features))

    def best_guess(self, rng: np.random.Generator) -> Values:
        def loss(positions: Floats) -> Floats:
            found = self.predict(positions)
            return np.asarray(
                found.merit(self.caution) + found.cost_deviation + found.deviations.mean(axis=0)
            )

        return self.cube.minimise(loss, self.positions, rng, finely=True)

    def next_trials(self, done: int, rng: np.random.Generator) -> Iterator[Values]:
        match _TURNS[done % len(_TURNS)]:
            case "neighbour":
                yield from acquisition.neighbours(self, rng)
            case "elsewhere":
                yield acquisition.elsewhere(self, rng)
            case "passing":
                yield acquisition.cheapest_passing(self, rng)
        yield acquisition.most_promising(self, rng)

    def next_probe(self, done: int, rng: np.random.Generator) -> Values:
        """Alternate between the model's best parameters and ones that may be a little cheaper."""
        if done % 2 and self.cube.is_choice.size:
            return acquisition.most_promising(self, rng, _SMALL_SAVINGS)
        return self.best_guess(rng)

    def _remoteness(self, point: TrainingPoint) -> tuple[bool, float]:
        """Return a key that sorts results on fresh seeds first, and then those near the optimum."""
        for_errors = USUAL_SLOPE * max(point.excess(self._limits)[0], 0)
        return not point.is_fresh, abs(self.scale * point.log_cost - self.level) + for_errors

    def _softened(self, costs: Floats) -> Floats:
        """Compress costs far from the level, so that very poor points do not dominate the fit."""
        kept = np.clip(costs, self.level - _EXACT_BELOW, self.level + _EXACT_ABOVE)
        return np.asarray(kept + np.sign(costs - kept) * np.log1p(2 * abs(costs - kept)) / 2)

    def _costs(self, points: Sequence[TrainingPoint]) -> TrainingData:
        costs = self.scale * np.array([point.log_cost for point in points])
        variances = self.scale**2 * np.array([point.cost_variance for point in points])
        return TrainingData(np.arange(len(points)), self._softened(costs), variances)

    def _projections(self, points: Sequence[TrainingPoint]) -> list[TrainingData]:
        """Return the points' projections and their variances, for each of the hardest scenarios."""
        found = defaultdict(list)
        for row, point in enumerate(points):
            cost, excess = self.scale * point.log_cost, point.excess(self._limits)[0]
            above = cost - self.level
            # A costly rule that never erred may be far more accurate than its few runs can show. So
            # in the loop below, its projection is lowered to at most the level, and gets a large
            # variance.
            is_cautious = point.is_never_wrong and above > _EXACT_ABOVE
            # The first point is always kept, so that there is something to fit.
            if row and (above < -_FAR or (is_cautious and above > _FAR)):
                continue
            move = abs(above) if is_cautious else USUAL_SLOPE * min(abs(excess), 2 * NEAR)
            cost_variance = self.scale**2 * point.cost_variance + (SLOPE_ERROR * move) ** 2
            # However few samples a rule takes, it errs no more often than a random pick. Its error
            # rate therefore understates how far an extremely cheap rule is from the limit. Such a
            # rule would get too low a projection, unless its cost is raised here.
            if excess > NEAR:
                cost = max(cost, self.level - (1 - SLOPE_ERROR) * USUAL_SLOPE * excess)
            for s, (odds, variance) in point.log_odds.items():
                projection = cost + USUAL_SLOPE * (odds - self._limits[s])
                projection = min(projection, self.level) if is_cautious else projection
                found[s].append((row, projection, cost_variance + USUAL_SLOPE**2 * variance))
        columns = [np.array(found[s]).T for s in _hardest_scenarios(points) if s in found]
        return [TrainingData(r.astype(int), self._softened(x), v) for r, x, v in columns]


def _hardest_scenarios(points: Sequence[TrainingPoint]) -> list[int]:
    """Return the scenarios in which good results err most. `points` must have the best first."""
    difficulty: dict[int, float] = defaultdict(float)
    for rank, point in enumerate(points, 1):
        for s, own in point.difficulties.items():
            difficulty[s] += own / rank
    hardest = sorted(difficulty, key=lambda s: -difficulty[s])[:_MOST_SCENARIOS]
    kept = {s for s in hardest if difficulty[s] >= _LEAST_DIFFICULTY * difficulty[hardest[0]]}
    return sorted(kept | {points[0].result.worst_scenario})
