"""Moves one entry's finalists onto the constraint, to points that no trial has visited."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from tuner.algorithms.parameters import Value
from tuner.hashing import seed_from
from tuner.space import Space
from tuner.study.margins import aims
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.surrogate import Point, Surrogate
from tuner.study.result import Candidate, Result

_WORTHWHILE = 0.005  # the least saving, in log cost, that is worth a measurement


class Refiner:
    """A `margin` is the number of standard deviations by which to aim inside the constraint."""

    def __init__(self, space: Space, label: str, trials: Sequence[Result]) -> None:
        self._space, self._entry = space, space.entries[label]
        self._cube = Cube(self._entry)
        self._trials = self._own(trials)

    def by_model(self, measured: Sequence[Result], margin: float) -> Candidate:
        """The surrogate's best guess, corrected by what was `measured` on fresh seeds."""
        return self._guess(measured, aims(self._space, margin), margin)

    def at_error(self, measured: Sequence[Result], error: float) -> Candidate:
        """The same, for another error rate."""
        return self._guess(measured, [error] * len(self._space.scenarios), error)

    @property
    def can_move(self) -> bool:
        return not self._cube.is_choice.all()

    def along_the_cost(self, start: Candidate, change: float) -> Candidate:
        """The point nearest `start` whose log cost should differ by `change`.

        At the cheapest point of a given accuracy, that is also where accuracy changes fastest.
        """
        position = self._cube.position(start.values)
        gradient = self._surrogate.cost_gradient(position)
        step = change * gradient / max(float(gradient @ gradient), 0.01)
        return self._candidate(self._cube.values(np.clip(position + step, 0, 1)))

    def between(self, start: Candidate, end: Candidate, share: float) -> Candidate:
        first, last = self._cube.position(start.values), self._cube.position(end.values)
        return self._candidate(self._cube.values(first + share * (last - first)))

    def by_interpolation(self, measured: Sequence[Result], margin: float) -> Candidate | None:
        """A point between one that meets the aim and a cheaper one that misses it, if any do."""
        limits = np.sqrt(aims(self._space, margin))
        points = [
            (result, np.sqrt([1 - tally.accuracy for tally in result.tallies.values()]))
            for result in self._own(measured)
            if len(result.tallies) == len(limits) and result.stopped != "costly"
        ]
        inside = [(result, errors) for result, errors in points if (errors <= limits).all()]
        if not inside:
            return None
        safe, safe_errors = min(inside, key=lambda point: point[0].cost)
        start = self._cube.position(safe.candidate.values)
        steps = []
        for bold, errors in points:
            step = self._cube.position(bold.candidate.values) - start
            if bold.cost < safe.cost and not step[self._cube.is_choice].any():
                over = errors > limits
                share = np.min((limits - safe_errors)[over] / (errors - safe_errors)[over])
                steps.append((share * math.log(safe.cost / bold.cost), share * step))
        if not steps:
            return None
        for saving, step in sorted(steps, key=lambda option: -option[0]):
            point = self._candidate(self._cube.values(start + step))
            if saving >= _WORTHWHILE and not any(point.same_as(r.candidate) for r in measured):
                return point
        return safe.candidate

    @functools.cached_property
    def _points(self) -> list[Point]:
        return [Point.of(self._space, self._cube, trial) for trial in self._trials]

    @functools.cached_property
    def _surrogate(self) -> Surrogate:
        return Surrogate(self._cube, self._points)

    def _guess(self, measured: Sequence[Result], errors: list[float], salt: float) -> Candidate:
        if not self._entry.searched:
            return self._candidate({})
        fresh = [Point.of(self._space, self._cube, result) for result in self._own(measured)]
        model = Surrogate(self._cube, self._points, self._surrogate.kernel, fresh)
        rng = np.random.default_rng(seed_from(self._space.seed, "refine", salt))
        return self._candidate(model.best_guess(errors, rng))

    def _own(self, results: Sequence[Result]) -> list[Result]:
        return [result for result in results if result.candidate.label == self._entry.label]

    def _candidate(self, values: dict[str, Value]) -> Candidate:
        tried = (trial.candidate for trial in self._trials if trial.candidate.values == values)
        return next(tried, Candidate.of(self._entry, values))
