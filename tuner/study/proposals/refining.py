"""Proposes configurations for other accuracies than the study's own, to draw the Pareto front.

The proposals come from a surrogate model of the results of one entry, which is one rule or
simulator with its parameter ranges. They need not be configurations that a trial has visited.

A *candidate* is a configuration that the study considers. A *position* gives each searched
parameter a number from 0 to 1 along its range, and so is a point of the unit *cube*. A *log cost*
is the natural logarithm of a cost, so a difference of 0.01 is about 1%.
"""

import functools
from collections.abc import Sequence

import numpy as np

from tuner.hashing import seed_from
from tuner.study.margins import aims
from tuner.study.proposals.history import History
from tuner.study.proposals.points import TrainingPoint
from tuner.study.proposals.surrogate import Surrogate
from tuner.study.result import Candidate, Result, of_entry


class Refiner(History):
    """An entry's results, from which to propose the points of its front."""

    @property
    def can_move(self) -> bool:
        """Whether a numeric range is searched, without which no small step can be taken."""
        return not self.cube.is_choice.all()

    def at_error(self, measured: Sequence[Result], error: float) -> Candidate:
        """Return the model's cheapest candidate for this one error rate in every scenario."""
        return self.at_errors(measured, [error] * len(self.space.scenarios))

    def at_errors(self, measured: Sequence[Result], errors: Sequence[float]) -> Candidate:
        """Return the model's cheapest candidate for these error rates, one for each scenario.

        The model first learns from the `measured` results, which must have had fresh seeds.
        """
        fresh = [
            TrainingPoint(self.space, self.cube, result, is_fresh=True)
            for result in of_entry(self.entry.label, measured)
        ]
        model = self.model(errors, self._model.kernels, [*self.points, *fresh])
        # The model usually aims at somewhat fewer errors than asked for, to be safe. This point
        # need not pass a test, so that would only overstate its cost.
        model.caution = 0
        rng = np.random.default_rng(seed_from(self.space.seed, "refine", errors[0]))
        return self.candidate(model.best_guess(rng))

    def along_the_cost(self, start: Candidate, change: float) -> Candidate:
        """Return a candidate whose predicted log cost is about `change` above that of `start`.

        It is found by one step along the gradient of the cost. If `start` is the cheapest point for
        its accuracy, the gradients of cost and accuracy are parallel there. So this is also the
        direction in which the accuracy changes fastest.
        """
        position = self.cube.position(start.values)
        steps = 0.04 * np.eye(len(position))  # for central differences, as a share of a range
        above, below = np.clip(position + steps, 0, 1), np.clip(position - steps, 0, 1)
        rise = (self._model.cost(above) - self._model.cost(below)) / self._model.scale
        gradient = np.where(self.cube.is_choice, 0, rise / np.diag(above - below))
        # The lower bound of 0.01 keeps the step finite where the cost is flat.
        step = change * gradient / max(float(gradient @ gradient), 0.01)
        return self.candidate(self.cube.values(np.clip(position + step, 0, 1)))

    def between(self, start: Candidate, end: Candidate, share: float) -> Candidate:
        """Return the candidate that lies this `share` of the way from `start` to `end`."""
        first, last = self.cube.position(start.values), self.cube.position(end.values)
        return self.candidate(self.cube.values(first + share * (last - first)))

    @functools.cached_property
    def _model(self) -> Surrogate:
        return self.model(aims(self.space))
