"""The surrogate model for a user's simulator: Gaussian processes for its cost and each constraint.

A simulator's cost may say nothing about its failures, and each constraint may depend on other
parameters, so each is modelled separately. A *point* is a set of parameters that was measured. It
has few runs, of which all or none may fail. So failures are taken to be binomial, and the model
predicts the *probit* of their rate p, which is Φ⁻¹(p) for the standard normal distribution function
Φ. A constraint's *limit* is its highest acceptable failure rate. The *excess* is by how much that
probit exceeds the probit of the constraint's limit.

A proposal minimises the predicted cost, subject to the predicted constraints, near the best point
so far. A *position* gives each searched parameter a number from 0 to 1 along its range, and so is a
point of the unit *cube*. Distances are measured in that cube. The search asks for *trials*, and the
stage after it for *probes*, which refine the best point on fresh seeds.

A Gaussian process is a smooth regression that also gives its own uncertainty. Its *kernel* says how
quickly the output changes with each parameter, and is slow to fit.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from tuner.core.arrays import Flags, Floats
from tuner.simulation.costing import log_cost
from tuner.study.proposals.acquisition import elsewhere
from tuner.study.proposals.cube import Cube, Values
from tuner.study.proposals.descent import descend
from tuner.study.proposals.gaussian_process import GaussianProcess, Kernel, TrainingData, fit_kernel
from tuner.study.proposals.points import PENALTY, USUAL_SLOPE, TrainingPoint
from tuner.study.proposals.surrogate import Kernels, Prediction, Surrogate, with_common_noise

# The *centre*, around which the model is fitted, is the mean position of this many best points.
_BEST = 15
_MOST_POINTS = 220  # It keeps only this many points, because fitting takes cubic time.
# Kernels are fitted to this many points nearest the centre, as a parameter may matter only there.
_POINTS_FOR_KERNELS = 100
_MOST_CONSTRAINTS = 16  # Only this many constraints, those with the largest excess, are modelled.
# At failure rates p of a few percent, one unit of probit is about this much in ln(p / (1 − p)).
_LOG_ODDS = 2.0
_PESSIMISM = 0.5  # the excess that is assumed far from all measured points
# The expected variance of small jumps in the logarithm of the cost, which a smooth model cannot
# follow. It is small, as a cost is often an exact function of the parameters.
_COSTS_NUGGET = 1e-4

# The iteration in `_Counts.as_normal` takes this many steps, each of which moves a probit by at
# most this much.
_STEPS, _LONGEST_STEP = 6, 3.0
_FURTHEST = 4.5  # Probits are kept within ± this, which is a rate of about 3 in a million.
# A constraint whose stretch (defined in `_Counts`) is at least this gets only one such step.
_MOST_STRETCH_OF_COUNTS = 1.2
_LINEAR_EXCESS = 4  # An excess is modelled as it is up to about this size, and then compressed.

# How far a trial may lie from the best point along each axis of the unit cube. Successive trials
# use these radii in turn.
_RADII = (0.4, 0.1, 0.25, 1.0, 0.15)
_PROBES_RADIUS = 0.2  # the same distance for a probe
_JITTER = 0.06  # the typical length of a random step that is added to a probe's position
_TRIALS_JITTER = 0.25  # the same for a trial, as a share of its radius (capped at 0.4)
# To explore, a proposal is assumed to beat its prediction by this many standard deviations.
_OPTIMISM = 0.7


class MeasureModel(Surrogate):
    """The model of one simulator, near its best results."""

    caution, probes_per_fit = 0.7, 24

    def __init__(
        self,
        cube: Cube,
        points: Sequence[TrainingPoint],
        errors: Sequence[float],
        kernels: Kernels | None = None,
    ) -> None:
        """Fit the model to `points`, for the highest acceptable failure rates `errors`.

        There is one such rate for each constraint. Any `kernels` that are given are not fitted
        again.
        """
        self.cube, self.kernels, self._origin = cube, dict(kernels or {}), _origin(points)
        points, constraints = _worth_modelling(points, errors, self._origin)
        self.positions = np.array([point.position for point in points])
        features, is_fresh = cube.features(self.positions), np.array([p.is_fresh for p in points])
        nearest = points[:_POINTS_FOR_KERNELS]

        def fitted(key: str | int, data: TrainingData) -> GaussianProcess:
            return GaussianProcess(
                features, *with_common_noise(self.kernels[key], [data], is_fresh)
            )

        if "cost" not in self.kernels:
            self.kernels["cost"] = fit_kernel(
                features[: len(nearest)], [_log_costs(nearest, self._origin)], _COSTS_NUGGET
            )
        self._cost = fitted("cost", _log_costs(points, self._origin))
        self._excesses = []
        for s in constraints:
            if s not in self.kernels:
                self.kernels[s] = _Counts(nearest, s, errors[s]).fit_kernel(features, is_fresh)
            excesses = _Counts(points, s, errors[s]).as_normal(self.kernels[s], features, is_fresh)
            self._excesses.append(fitted(s, excesses))
        merits = self.predict(self.positions).merit(self.caution)
        self.level, self._centre = float(merits.min()), self.positions[merits.argmin()]

    def predict(self, positions: Floats, snap: bool = True) -> Prediction:
        """Predict at `positions`, after rounding them to allowed values if `snap`.

        The surrogate for best-arm rules expresses errors as *projections*: the cost that a rule
        would have if it were just accurate enough. So that callers can treat both models alike,
        each excess is converted into one. A projection lies above the predicted cost exactly if its
        excess is positive.
        """
        features, slope = self.cube.features(positions, snap), USUAL_SLOPE * _LOG_ODDS
        (cost,), (cost_deviation,) = self._cost.predict(features)
        excess, deviations = np.concatenate([own.predict(features) for own in self._excesses], 1)
        return Prediction(cost, cost_deviation, cost + slope * excess, slope * deviations)

    def best_guess(self, rng: np.random.Generator) -> Values:
        return self.cube.values(self._cheapest(self.caution, _PROBES_RADIUS, rng))

    def log_cost(self, cost: float) -> float:
        return log_cost(math.exp(min(cost, 300)) + self._origin)  # The cap avoids an overflow.

    def may_gain(self, rng: np.random.Generator) -> float:
        ends = np.array([self._cheapest(caution, _PROBES_RADIUS, rng) for caution in (1, -1)])
        cautious, optimistic = self.cost(ends)
        return float(cautious - optimistic)

    def next_trials(self, done: int, rng: np.random.Generator) -> Iterator[Values]:
        # One trial in 8 explores the whole cube, and one in 4 tries a random value of one
        # parameter.
        if done % 8 == 7:
            yield elsewhere(self, rng)
        if done % 4 == 1:
            yield self._leap(rng)
        radius = _RADII[done % len(_RADII)]
        yield from self._beside(
            self._cheapest(-_OPTIMISM, radius, rng), _TRIALS_JITTER * min(radius, 0.4), rng
        )

    def next_probe(self, done: int, rng: np.random.Generator) -> Values:
        # The caution (see `_cheapest`) varies, so that probes fall on both sides of the limits.
        # Otherwise the best guess would be an extrapolation.
        position = self._cheapest(
            (-_OPTIMISM, 0, -_OPTIMISM, self.caution)[done % 4], _PROBES_RADIUS, rng
        )
        return next(self._beside(position, _JITTER, rng), self.cube.values(position))

    def _leap(self, rng: np.random.Generator) -> Values:
        """Give one parameter a random value, and optimise the others around it.

        The model may wrongly take a parameter for unimportant, because it had no effect in the
        region where it was tried.
        """
        is_held = np.arange(len(self._centre)) == rng.integers(len(self._centre))
        centre = np.where(is_held, rng.random(), self._centre)
        position = self._cheapest(0, np.where(is_held, 0, _RADII[0]), rng, centre)
        return self.cube.values(position if self.cube.allows(position) else self._centre)

    def _beside(
        self, position: Floats, length: float, rng: np.random.Generator
    ) -> Iterator[Values]:
        """Yield allowed values at random steps from `position`, which grow from about `length`.

        The steps change every numeric parameter, even one that the model takes for unimportant.
        """
        for attempt in range(30):
            step = (
                length * 1.1**attempt * rng.standard_normal(len(position)) / len(position) ** 0.25
            )
            # A step that leaves the cube is reflected back into it.
            moved = np.where(self.cube.is_choice, position, 1 - abs(1 - abs(position + step)))
            if self.cube.allows(moved):
                yield self.cube.values(moved)

    def _cheapest(
        self,
        caution: float,
        radius: float | Floats,
        rng: np.random.Generator,
        centre: Floats | None = None,
    ) -> Floats:
        """Return the cheapest position within `radius` of `centre` that should meet the limits.

        The default centre is the best point. Each prediction is first made worse by `caution`
        standard deviations, so a negative caution is optimistic.
        """

        def figures(positions: Floats, snap: bool) -> tuple[Floats, Floats]:
            found = self.predict(positions, snap)
            excesses = found.projections - found.cost + caution * found.deviations
            return found.cost + caution * found.cost_deviation, excesses * PENALTY / USUAL_SLOPE

        return descend(self.cube, figures, self._centre if centre is None else centre, radius, rng)


def _worth_modelling(
    points: Sequence[TrainingPoint], errors: Sequence[float], origin: float
) -> tuple[list[TrainingPoint], list[int]]:
    """Return the points nearest to the centre, nearest first, and the constraints to model.

    Those are the indices of the constraints with the largest excess near the centre.
    """
    measured = sorted({s for point in points for s in point.result.tallies})
    excesses = np.array([_Counts(points, s, errors[s]).rough_excess for s in measured])
    merits = _log_costs(points, origin).values + np.maximum(excesses, 0).sum(axis=0)
    # Keep points by their distance from the best ones. Keeping them by their measured results
    # would favour those that were lucky, and bias the model. A point with many runs tells more, so
    # it counts as nearer: with 16 times the runs, as half as far.
    positions = np.array([point.position for point in points])
    distances = np.linalg.norm(positions - positions[np.argsort(merits)[:_BEST]].mean(0), axis=1)
    runs = np.array([point.result.runs for point in points])
    order = np.argsort(distances / runs**0.25, kind="stable")[:_MOST_POINTS]
    difficulty = np.median(excesses[:, order[:_BEST]], axis=1)
    hardest = {measured[k] for k in np.argsort(-difficulty)[:_MOST_CONSTRAINTS]}
    # A constraint needs a kernel, and so must have been measured at one of the nearest points.
    with_a_kernel = {s for k in order[:_POINTS_FOR_KERNELS] for s in points[k].result.tallies}
    return [points[k] for k in order], sorted(hardest & with_a_kernel)


def _origin(points: Sequence[TrainingPoint]) -> float:
    """Return the number to subtract from all costs, so that each has a useful logarithm.

    It is 0, unless the least cost is negative or close to 0 when compared with the spread of the
    costs.
    """
    costs = np.array([point.result.cost for point in points])
    rises = costs - costs.min()
    room = np.median(rises[rises > 0]) / 2 if rises.any() else abs(costs[0]) or 1
    return float(min(costs.min() - room, 0))


def _log_costs(points: Sequence[TrainingPoint], origin: float) -> TrainingData:
    """Return the logarithms of the points' costs above `origin`, with their variances."""
    costs = np.array([point.result.cost for point in points]) - origin
    errors = np.minimum([point.cost_error for point in points] / costs, 1)
    guesses = np.array([point.cost_variance for point in points])
    return TrainingData(np.arange(len(points)), np.log(costs), errors**2 + guesses)


class _Counts:
    """The runs and failure rates of constraint `s`, at the points where it was measured.

    A constraint on a mean gives each run a score between 0 and 1, which varies less than a plain
    success or failure. Its "failure rate" is 1 minus the mean score. Such a run tells as much as
    several plain runs, and is treated as that number of them, its *efficiency*. The probit is
    multiplied by a *stretch*, the square root of the efficiency. So for every kind of constraint,
    an excess of 1 is about one run's standard deviation.
    """

    def __init__(self, points: Sequence[TrainingPoint], s: int, limit: float) -> None:
        tallies = {k: p.result.tallies[s] for k, p in enumerate(points) if s in p.result.tallies}
        self._rows, self._limit = np.array([*tallies]), ndtri(limit)
        figures = [(t.runs, 1 - t.accuracy, t.efficiency) for t in tallies.values()]
        runs, self._rates, efficiencies = np.array(figures).T
        # A run's efficiency depends on its rate, so take it from the 10 points nearest the limit.
        efficiency = np.median(efficiencies[np.argsort(abs(self._rates - limit))[:10]])
        self._runs, self._stretch = runs * efficiency, np.sqrt(efficiency)
        # Half a failure and half a success are added, since a rate of 0 or 1 has no probit.
        self._mode = ndtri((self._rates * self._runs + 0.5) / (self._runs + 1))
        # This is each point's excess by its own runs alone, and 0 where it has none.
        self.rough_excess = np.zeros(len(points))
        self.rough_excess[self._rows] = self._stretch * (self._mode - self._limit)

    def fit_kernel(self, features: Floats, is_fresh: Flags) -> Kernel:
        """Fit a kernel to the excesses. They depend on the kernel in turn, so it is done twice."""
        kernel, features = Kernel.usual(features.shape[1]), features[: len(self.rough_excess)]
        for _ in range(2):
            kernel = fit_kernel(features, [self.as_normal(kernel, features, is_fresh)])
        return kernel

    def as_normal(self, kernel: Kernel, features: Floats, is_fresh: Flags) -> TrainingData:
        """Turn the counts into excesses with normal noise, as a Gaussian process needs.

        This is Laplace's approximation (Rasmussen and Williams 2006, section 3.4). It is found by
        an iteration called Fisher scoring. Each step replaces the binomial likelihood by a normal
        one around the current probits, and then moves those probits to the Gaussian process's fit.
        """
        covariance = kernel.covariance(kernel.distances(features, features))
        mode, stretch = self._mode, self._stretch
        for _ in range(_STEPS if stretch < _MOST_STRETCH_OF_COUNTS else 1):
            mode = np.clip(mode, -_FURTHEST, _FURTHEST)
            rate, density = ndtr(mode), np.exp(-(mode**2) / 2) / np.sqrt(2 * np.pi)
            step = np.clip((self._rates - rate) / density, -_LONGEST_STEP, _LONGEST_STEP)
            values = stretch * (mode + step - self._limit)
            variances = stretch**2 * rate * (1 - rate) / (self._runs * density**2)
            # Shrink large values, or points far from the limit would dominate the fit.
            size = values / _LINEAR_EXCESS
            values, variances = np.arcsinh(size) * _LINEAR_EXCESS, variances / (1 + size**2)
            found = TrainingData(self._rows, values, variances, centre=_PESSIMISM)
            local, (split,) = with_common_noise(kernel, [found], is_fresh)
            fitted = values - split.variances * local.weights(covariance, split)
            mode = self._limit + np.sinh(fitted / _LINEAR_EXCESS) * _LINEAR_EXCESS / stretch
        return found
