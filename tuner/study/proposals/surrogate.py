"""The interface of a surrogate: a model that predicts cost and error rates from the parameters.

`ProjectedCost` is the surrogate for best-arm rules, and `MeasureModel` the one for users'
simulators. The search asks a surrogate for its *trials*, which all share one set of seeds. The next
stage, which refines the best configuration, asks it for *probes*, which each get fresh seeds. A
surrogate only proposes parameters: every figure that is reported or certified is measured.

A *position* gives each searched parameter a number from 0 to 1 along its range, and so is a point
of the unit *cube*. A scenario's *limit* is its highest acceptable error rate. The models are
Gaussian processes: smooth regressions that also give their own uncertainty. The *kernel* of each
says how quickly its output changes with each parameter.
"""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Flags, Floats
from tuner.study.proposals.cube import Cube, Values
from tuner.study.proposals.gaussian_process import GaussianProcess, Kernel, TrainingData
from tuner.study.proposals.points import PENALTY, USUAL_SLOPE

# The share of a trial's noise variance that is taken to be common to it and to trials with similar
# parameters.
_COMMON_SHARE = 0.8
# A kernel's *nugget* is a noise variance that it adds to every result, for jumps that a smooth
# model cannot follow. Results on fresh seeds get at most this much.
_LOCAL_ROUGHNESS = 0.0002

Kernels = dict[str | int, Kernel]  # The keys are "cost", "errors" or a scenario's index.


class Prediction(NamedTuple):
    """A surrogate's means and standard deviations at some positions.

    Costs are logarithms, multiplied by the surrogate's `scale`. A *projection* is what a
    configuration would cost if it were adjusted until one scenario's error rate is exactly at its
    limit. A configuration that costs more than its projection is more accurate than it needs to be.
    So it meets all limits if its cost is at least every projection.
    """

    cost: Floats
    cost_deviation: Floats
    projections: Floats  # a row for each modelled scenario, and a column for each position
    deviations: Floats  # the standard deviations of the projections

    def merit(self, deviations: float = 0) -> Floats:
        """Return the cost plus a penalty for too many errors. Lower is better.

        For caution, each projection is first raised by this many standard `deviations`.
        """
        projection = (self.projections + deviations * self.deviations).max(axis=0)
        return np.asarray(self.cost + PENALTY * np.maximum(projection - self.cost, 0) / USUAL_SLOPE)


class Surrogate(ABC):
    """A model of one rule or simulator, fitted to its results so far."""

    cube: Cube
    positions: Floats  # the positions in the cube of the results that it was fitted to
    kernels: Kernels  # These are slow to fit, so a later model may be given them.
    level: float  # the least scaled log cost at which the limits can probably be met
    # Log costs are multiplied by this. It is chosen so that the scaled cost rises by `USUAL_SLOPE`
    # when ln(p / (1 − p)) of the error rate p falls by 1.
    scale = 1.0
    # `best_guess` stays this many of the model's standard deviations inside the limits.
    caution = 0.5
    probes_per_fit = math.inf  # The kernels are fitted again after this many probes.
    _cost: GaussianProcess

    @abstractmethod
    def predict(self, positions: Floats) -> Prediction:
        """Predict the cost and the projections at each of the `positions`."""

    @abstractmethod
    def best_guess(self, rng: np.random.Generator) -> Values:
        """Return the cheapest parameters that the model is fairly sure will meet the limits."""

    @abstractmethod
    def next_trials(self, done: int, rng: np.random.Generator) -> Iterator[Values]:
        """Yield what the search should try after `done` trials, the most wanted first."""

    @abstractmethod
    def next_probe(self, done: int, rng: np.random.Generator) -> Values:
        """Return the parameters to measure after `done` probes, to improve the best guess."""

    def log_cost(self, cost: float) -> float:
        """Convert a cost that this model predicts into the plain logarithm of the cost."""
        return cost / self.scale

    def may_gain(self, rng: np.random.Generator) -> float:
        """Return the fall in the best guess's log cost that further probes might bring."""
        return 0.0

    def cost(self, positions: Floats) -> Floats:
        """Predict only the cost, which is quicker than `predict`."""
        return np.asarray(self._cost.predict(self.cube.features(positions))[0][0])


def with_common_noise(
    kernel: Kernel, outputs: list[TrainingData], is_fresh: Flags
) -> tuple[Kernel, list[TrainingData]]:
    """Tell a Gaussian process that the trials' noise is mostly common to them.

    All trials use the same random numbers, so nearby trials are too high or too low together. If
    only trials are known, that error cannot be told from the truth, and nothing is changed. Once
    some results have fresh seeds (`is_fresh`), it is modelled as correlated noise of the trials
    alone.
    """
    if not is_fresh.any():
        return kernel, outputs
    split = []
    for output in outputs:
        is_trial = ~is_fresh[output.rows]
        shared = _COMMON_SHARE * output.variances * is_trial
        own = output.variances - shared + kernel.nugget * is_trial
        split.append(output._replace(variances=own, shared=shared))
    return dataclasses.replace(kernel, nugget=min(kernel.nugget, _LOCAL_ROUGHNESS)), split
