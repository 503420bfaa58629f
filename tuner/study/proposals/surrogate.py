"""A model of one entry's cost and error rates across its parameters, and where it points.

The cheapest passing configurations lie on a narrow ridge where several scenarios' constraints
meet. A model finds it in far fewer trials than ranking them does, because a trial that was
stopped early, or that failed, still says where the ridge is. The model only proposes: every
figure that is reported or certified is measured.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_ndtr, logit

from tuner.algorithms.parameters import Value
from tuner.core.arrays import Floats
from tuner.space import Space
from tuner.study.margins import aims
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.gaussian_process import GaussianProcess, Kernel, Observations, fit_kernel
from tuner.study.result import Result

_MOST_RESULTS = 150  # fitting takes cubic time
_MOST_SCENARIOS = 8
_PENALTY = 3.0  # in log cost, for each unit of log-odds by which an error rate is too high
# The saving in log cost that counts as an improvement. Asking for much leads out of local optima.
_AMBITIONS = (0.0, 0.0, 0.1, 0.2, 0.4)
_STEP_SIZES = (0.2, 0.08, 0.03, 0.01)
_POINTS_PER_STEP = 300


class Surrogate:
    """Models log cost, and the log-odds of an error in each of the hardest scenarios."""

    def __init__(
        self,
        space: Space,
        trials: Sequence[Result],
        kernel: Kernel | None = None,
        remeasured: Sequence[Result] = (),
    ) -> None:
        """`trials` are one entry's. Results `remeasured` on other seeds overrule their level."""
        self._cube = Cube(space.entries[trials[0].candidate.label])
        results = [*remeasured, *sorted(trials, key=lambda r: merit(space, r))[:_MOST_RESULTS]]
        self._positions = np.array([self._cube.position(r.candidate.values) for r in results])
        self._scenarios = _hardest_scenarios(results)
        outputs = [_costs(space, results), *(_errors(results, s) for s in self._scenarios)]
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
            return np.asarray(-passing - np.log(deviations[0]) - _log_improvement(z))

        starts = self._positions[np.argsort(known, kind="stable")[:10]]
        starts = np.vstack([starts, rng.random((_POINTS_PER_STEP, starts.shape[1]))])
        return self._minimise(loss, starts, rng)

    def best_guess(self, aims: Sequence[float], rng: np.random.Generator) -> dict[str, Value]:
        """The cheapest point whose error rates meet `aims`, where the model is fairly sure."""
        limits = logit(np.array(aims))[self._scenarios, None]

        def loss(positions: Floats) -> Floats:
            means, deviations = self._predict(positions)
            doubt: Floats = deviations[0] + 0.5 * deviations[1:].mean(axis=0)
            return _penalised(means, limits) + doubt

        return self._minimise(loss, self._positions, rng)

    def cost_gradient(self, position: Floats) -> Floats:
        """Of log cost, over the parameters that are numbers and have room to move."""
        steps = 0.04 * np.eye(len(position))
        above, below = np.clip(position + steps, 0, 1), np.clip(position - steps, 0, 1)
        rise = self._predict(above)[0][0] - self._predict(below)[0][0]
        return np.where(self._cube.is_choice, 0, rise / np.diag(above - below))

    def _predict(self, positions: Floats) -> tuple[Floats, Floats]:
        return self._process.predict(self._cube.features(positions))

    def _minimise(
        self, loss: Callable[[Floats], Floats], starts: Floats, rng: np.random.Generator
    ) -> dict[str, Value]:
        """Random search in shrinking steps, which copes with choices and whole numbers."""
        positions, losses = starts, loss(starts)
        for step in _STEP_SIZES:
            elite = np.argsort(losses, kind="stable")[:10]
            parents = positions[rng.choice(elite, _POINTS_PER_STEP)]
            moved = np.clip(parents + step * rng.standard_normal(parents.shape), 0, 1)
            redrawn = np.where(rng.random(parents.shape) < step, rng.random(parents.shape), parents)
            children = np.where(self._cube.is_choice, redrawn, moved)
            positions = np.vstack([positions[elite], children])
            losses = np.concatenate([losses[elite], loss(children)])
        return self._cube.values(positions[losses.argmin()])


def merit(space: Space, result: Result) -> float:
    """Log cost plus a penalty for errors: a ranking of passing and failing results alike."""
    limits = aims(space)
    excess = max(t.log_odds[0] - logit(limits[s]) for s, t in result.tallies.items())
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


def _log_improvement(z: Floats) -> Floats:
    """ln E[max(z + N(0, 1), 0)], continued as a parabola where it would underflow."""
    near = np.maximum(z, -6)
    expected = near * np.exp(log_ndtr(near)) + np.exp(-0.5 * near**2) / math.sqrt(2 * math.pi)
    return np.asarray(np.log(expected) - 0.5 * (z**2 - near**2))


def _hardest_scenarios(results: Sequence[Result]) -> list[int]:
    """Those that come nearest to being the worst of a good result."""
    nearness: dict[int, float] = {}
    for rank, result in enumerate(results, 1):
        for s, tally in result.tallies.items():
            share = (tally.failures / tally.runs) / max(1 - result.accuracy, 1e-9)
            nearness[s] = nearness.get(s, 0) + share**2 / rank
    return sorted(sorted(nearness, key=lambda s: -nearness[s])[:_MOST_SCENARIOS])


def _costs(space: Space, results: Sequence[Result]) -> Observations:
    logs = np.log([result.cost for result in results])
    variances = [
        space.costing.relative_error(result.tallies) ** 2
        + 0.25 * (len(result.tallies) < len(space.scenarios))
        for result in results
    ]
    return Observations(np.arange(len(results)), logs, np.array(variances))


def _errors(results: Sequence[Result], s: int) -> Observations:
    rows = [row for row, result in enumerate(results) if s in result.tallies]
    values, variances = np.array([results[row].tallies[s].log_odds for row in rows]).T
    return Observations(np.array(rows), values, variances)
