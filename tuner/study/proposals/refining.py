"""Moves along one entry's front, to points that no trial has visited."""

import functools
from collections.abc import Sequence

import numpy as np

from tuner.hashing import seed_from
from tuner.space import Space
from tuner.study.margins import aims
from tuner.study.proposals.acquisition import best_guess
from tuner.study.proposals.history import History
from tuner.study.proposals.points import Point
from tuner.study.proposals.surrogate import Surrogate
from tuner.study.result import Candidate, Result


class Refiner:
    def __init__(self, space: Space, label: str, trials: Sequence[Result]) -> None:
        history = History(space, label, trials)
        self._space, self._entry, self._cube = space, history.entry, history.cube
        self._points, self._candidate = history.points, history.candidate

    @property
    def can_move(self) -> bool:
        return not self._cube.is_choice.all()

    def at_error(self, measured: Sequence[Result], error: float) -> Candidate:
        """The best guess for an error rate, corrected by what was `measured` on other seeds."""
        space, own = self._space, (r for r in measured if r.candidate.label == self._entry.label)
        points = [*(Point.of(space, self._cube, r, is_fresh=True) for r in own), *self._points]
        model = Surrogate(self._cube, points, [error] * len(space.scenarios), self._model.kernels)
        rng = np.random.default_rng(seed_from(space.seed, "refine", error))
        return self._candidate(best_guess(model, rng))

    def along_the_cost(self, start: Candidate, change: float) -> Candidate:
        """The point nearest `start` whose log cost should differ by `change`.

        At the cheapest point of a given accuracy, that is also where accuracy changes fastest.
        """
        position = self._cube.position(start.values)
        steps = 0.04 * np.eye(len(position))
        above, below = np.clip(position + steps, 0, 1), np.clip(position - steps, 0, 1)
        rise = self._model.log_cost(above) - self._model.log_cost(below)
        gradient = np.where(self._cube.is_choice, 0, rise / np.diag(above - below))
        step = change * gradient / max(float(gradient @ gradient), 0.01)
        return self._candidate(self._cube.values(np.clip(position + step, 0, 1)))

    def between(self, start: Candidate, end: Candidate, share: float) -> Candidate:
        first, last = self._cube.position(start.values), self._cube.position(end.values)
        return self._candidate(self._cube.values(first + share * (last - first)))

    @functools.cached_property
    def _model(self) -> Surrogate:
        return Surrogate(self._cube, self._points, aims(self._space))
