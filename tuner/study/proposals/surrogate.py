"""A model of one entry's cost and error rates across its parameters, and where it points.

The cheapest passing configurations lie on a narrow ridge where several scenarios' constraints
meet. A model finds it in far fewer trials than ranking them does, because a trial that was
stopped early, or that failed, still says where the ridge is. The model only proposes: every
figure that is reported or certified is measured.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_ndtr, logit

from tuner.algorithms.parameters import Value
from tuner.core.arrays import Floats
from tuner.space import Space
from tuner.study.margins import aims
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.gaussian_process import GaussianProcess, Kernel, Observations, fit_kernel
from tuner.study.result import Result

_MOST_RESULTS = 130  # fitting takes cubic time
_MOST_SCENARIOS = 8
_LEAST_NEARNESS = 0.03  # of the hardest scenario's; one that is further off needs no model
_VARIANCE_OF_A_PROJECTION = 0.25
_FAR_DEARER = 0.7  # than the best, in log cost
_FAR_SAFER = 3.0  # than the best, in log-odds
_PENALTY = 3.0  # in log cost, for each unit of log-odds by which an error rate is too high
# The saving in log cost that counts as an improvement.
_AMBITIONS = (0.0, 0.0, 0.1)


@dataclass(frozen=True)
class Point:
    """All that the model takes from a result, worked out once."""

    result: Result
    position: Floats
    merit: float
    cost_variance: float  # of its logarithm
    log_odds: dict[int, tuple[float, float]]  # by scenario, of an error, with their variance
    worst_log_odds: tuple[float, float]
    nearness: dict[int, float]  # by scenario, how near it comes to being the worst

    @classmethod
    def of(cls, space: Space, cube: Cube, result: Result) -> Self:
        tallies, is_projected = result.tallies, len(result.tallies) < len(space.scenarios)
        worst = max(1 - result.accuracy, 1e-9)
        return cls(
            result,
            cube.position(result.candidate.values),
            merit(space, result),
            space.costing.relative_error(tallies) ** 2 + _VARIANCE_OF_A_PROJECTION * is_projected,
            {s: tally.log_odds for s, tally in tallies.items()},
            result.log_odds,
            {s: (tally.failures / tally.runs / worst) ** 2 for s, tally in tallies.items()},
        )


class Surrogate:
    """Models log cost, and the log-odds of an error in each of the hardest scenarios."""

    def __init__(
        self,
        cube: Cube,
        trials: Sequence[Point],
        kernel: Kernel | None = None,
        remeasured: Sequence[Point] = (),
    ) -> None:
        """`trials` are one entry's. Results `remeasured` on other seeds overrule their level."""
        self._cube = cube
        points = [*remeasured, *sorted(trials, key=lambda point: point.merit)[:_MOST_RESULTS]]
        self._positions = np.array([point.position for point in points])
        self._scenarios = _hardest_scenarios(points)
        best = min(trials, key=lambda point: point.merit)
        outputs = [_costs(points, best), *(_errors(points, best, s) for s in self._scenarios)]
        features = self._cube.features(self._positions)
        self.kernel = kernel or fit_kernel(features, outputs)
        if remeasured:
            outputs = [_levelled(self.kernel, features, o, len(remeasured)) for o in outputs]
        self._process = GaussianProcess(self.kernel, features, outputs)

    def most_promising(self, aims: Sequence[float], rng: np.random.Generator) -> dict[str, Value]:
        """The point with the best constrained expected improvement (Gardner et al. 2014)."""
        limits = logit(np.array(aims))[self._scenarios, None]
        known = _penalised(self._predict(self._positions)[0], limits)
        wanted = known.min() - rng.choice(_AMBITIONS)

        def loss(positions: Floats) -> Floats:
            means, deviations = self._predict(positions)
            z = (wanted - means[0]) / deviations[0]
            passing = log_ndtr((limits - means[1:]) / deviations[1:]).sum(axis=0)
            return np.asarray(-passing - np.log(deviations[0]) - log_improvement(z))

        return self._cube.minimise(loss, self._cube.starts(self._positions, known, rng), rng)

    def best_guess(self, aims: Sequence[float], rng: np.random.Generator) -> dict[str, Value]:
        """The cheapest point whose error rates meet `aims`, where the model is fairly sure."""
        limits = logit(np.array(aims))[self._scenarios, None]

        def loss(positions: Floats) -> Floats:
            means, deviations = self._predict(positions)
            doubt: Floats = deviations[0] + 0.5 * deviations[1:].mean(axis=0)
            return _penalised(means, limits) + doubt

        return self._cube.minimise(loss, self._positions, rng)

    def log_cost(self, features: Floats) -> Floats:
        return np.asarray(self._process.means(features)[0])

    def cost_gradient(self, position: Floats) -> Floats:
        """Of log cost, over the parameters that are numbers and have room to move."""
        steps = 0.04 * np.eye(len(position))
        above, below = np.clip(position + steps, 0, 1), np.clip(position - steps, 0, 1)
        rise = self._predict(above)[0][0] - self._predict(below)[0][0]
        return np.where(self._cube.is_choice, 0, rise / np.diag(above - below))

    def _predict(self, positions: Floats) -> tuple[Floats, Floats]:
        return self._process.predict(self._cube.features(positions))


def merit(space: Space, result: Result) -> float:
    """Log cost plus a penalty for errors: a ranking of passing and failing results alike."""
    limits = aims(space)
    excess = max(
        t.log_odds[0] - math.log(limits[s] / (1 - limits[s])) for s, t in result.tallies.items()
    )
    return math.log(result.cost) + _PENALTY * max(float(excess), 0)


def _levelled(kernel: Kernel, features: Floats, output: Observations, fresh: int) -> Observations:
    """Shift the trials to agree with the first `fresh` rows.

    Trials share their seeds, and so their luck, which no number of them averages away.
    """
    is_fresh = output.rows < fresh
    if is_fresh.all() or not is_fresh.any():
        return output
    trials = Observations._make(column[~is_fresh] for column in output)
    means, deviations = GaussianProcess(kernel, features, [trials]).predict(
        features[output.rows[is_fresh]]
    )
    weights = 1 / (output.variances[is_fresh] + deviations[0] ** 2)
    shift = np.average(output.values[is_fresh] - means[0], weights=weights)
    return output._replace(values=output.values + shift * ~is_fresh)


def _penalised(means: Floats, limits: Floats) -> Floats:
    return np.asarray(means[0] + _PENALTY * np.maximum((means[1:] - limits).max(axis=0), 0))


def log_improvement(z: Floats) -> Floats:
    """ln E[max(z + N(0, 1), 0)], continued as a parabola where it would underflow."""
    near = np.maximum(z, -6)
    expected = near * np.exp(log_ndtr(near)) + np.exp(-0.5 * near**2) / math.sqrt(2 * math.pi)
    return np.asarray(np.log(expected) - 0.5 * (z**2 - near**2))


def _hardest_scenarios(points: Sequence[Point]) -> list[int]:
    """Those that come nearest to being the worst of a good result."""
    nearness: dict[int, float] = defaultdict(float)
    for rank, point in enumerate(points, 1):
        for s, own in point.nearness.items():
            nearness[s] += own / rank
    hardest = sorted(nearness, key=lambda s: -nearness[s])[:_MOST_SCENARIOS]
    return sorted(s for s in hardest if nearness[s] >= _LEAST_NEARNESS * nearness[hardest[0]])


def softened(logs: Floats, start: float) -> Floats:
    """Ever flatter above `start`. How poor the poor ones are would otherwise take up a model."""
    return np.asarray(np.minimum(logs, start) + np.log1p(2 * np.maximum(logs - start, 0)) / 2)


def _costs(points: Sequence[Point], best: Point) -> Observations:
    logs = softened(np.log([point.result.cost for point in points]), best.merit + _FAR_DEARER)
    return Observations(np.arange(len(points)), logs, np.array([p.cost_variance for p in points]))


def _errors(points: Sequence[Point], best: Point, s: int) -> Observations:
    def log_odds(point: Point) -> tuple[float, float]:
        tally, (odds, variance) = point.result.tallies[s], point.log_odds[s]
        # A few runs without a wrong answer look like a rate near the constraint, and runs that hit
        # the cap like a reckless rule. At such a cost, both are signs of too much caution.
        if (
            tally.failures == tally.capped
            and math.log(point.result.cost) > best.merit + _FAR_DEARER / 2
        ):
            return min(odds, best.worst_log_odds[0] - _FAR_SAFER), max(variance, 2)
        return odds, variance

    rows = [row for row, point in enumerate(points) if s in point.log_odds]
    values, variances = np.array([log_odds(points[row]) for row in rows]).T
    return Observations(np.array(rows), values, variances)
