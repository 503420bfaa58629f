"""Stage 2: each entry's best point is moved onto the constraint, by probes on seeds of their own.

The trials all met the same rewards, so their best is partly fitted to those. The probes' luck
averages out.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuner.algorithms.parameters import Value
from tuner.errors import InputError, SimulationError
from tuner.hashing import seed_from
from tuner.progress import Progress
from tuner.simulation.costing import log_cost
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.budgeted import measure_within
from tuner.study.margins import aims, chance_to_pass, first_attempt
from tuner.study.proposals.acquisition import best_guess, most_promising
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.points import USUAL_SLOPE, Point, as_the_worst, merit
from tuner.study.proposals.surrogate import Kernels, Surrogate
from tuner.study.result import Candidate, Result, measured, of_entry
from tuner.study.stages.racing import Race

EFFORT = 0.08
_FIRST_PROBES, _MORE_PROBES = 10, 13
MOST_PROBES = _FIRST_PROBES + _MORE_PROBES + 1  # of an entry whose first attempt passes
_CONTENDING = 1.2  # entries that cost at most so many times the best get the further probes
_SMALL_SAVINGS = (0.01, 0.03, 0.06)
# How many standard deviations of a certification to aim inside the constraint, after each miss.
_MARGINS = (1.8, 2.5, 5.0, 10.0, 20.0)
_MISSES_OF_THE_MODEL, _MOST_MISSES = len(_MARGINS), len(_MARGINS) + 4
_TRIALS_TO_UPDATE, _WORK_FOR_EACH, _RUNS_PER_FAILURE = 24, 10_000_000, 40


class Guess(NamedTuple):
    candidate: Candidate
    log_cost: float  # with a penalty if it seems to err too often
    doubt: float  # the standard deviation of the log cost at which it would just pass


class Contender:
    """An entry on its way to certification."""

    def __init__(
        self, space: Space, simulator: Simulator, results: Sequence[Result], leader: Result
    ) -> None:
        """`results` are the entry's own, and `leader` is the best of any entry."""
        self.label, self.space = results[0].candidate.label, space
        self.probes: list[Result] = []
        self._simulator, self.results, self._leader = simulator, list(results), leader
        self._cube = Cube(space.entries[self.label])
        self._points = [Point.of(space, self._cube, result) for result in results]
        self._kernels: Kernels | None = None
        self._missed: list[Candidate] = []

    def refine(self, probes: int) -> None:
        """Probe its best guess, and points near it that may be better, in turns."""
        for _ in range(probes):
            model, rng = self._model(first_attempt(self.space)), self._rng()
            is_exploring = len(self.probes) % 2 and self._cube.is_choice.size
            self.probe(
                self._candidate(
                    most_promising(model, rng, _SMALL_SAVINGS)
                    if is_exploring
                    else best_guess(model, rng)
                )
            )

    def probe(self, candidate: Candidate) -> Result:
        stage = f"select {len(self.probes)}"
        race = Race(self.space, self._simulator, stage, EFFORT, share_if_behind=1.2)
        typical = min(self.results, key=lambda result: merit(self.space, result))
        self.probes.append(result := race.run(candidate, typical, leader=self._leader))
        self.learn(result)
        return result

    def learn(self, result: Result) -> None:
        """From a measurement on fresh seeds."""
        result = as_the_worst(self.space, result, self._points) if result.cause else result
        result = result.on_the_first(len(self.space.scenarios))
        self._points.append(Point.of(self.space, self._cube, result, is_fresh=True))

    def miss(self, candidate: Candidate) -> None:
        """It could not be certified, so the next guess is another, and a safer one."""
        self._missed.append(candidate)

    def guess(self, terms: Space, failures: int = 0) -> Guess | None:
        """Its cheapest point that should pass an attempt on these `terms`, if it has one left.

        The `failures` of any entry make it more careful, since they leave fewer attempts.
        """
        if len(self._missed) < _MISSES_OF_THE_MODEL:
            model = self._model(terms, failures)
            candidate = self._candidate(best_guess(model, self._rng()))
            if not any(map(candidate.same_as, self._missed)):
                found = model.predict(self._cube.position(candidate.values)[None])
                worst, scale = found.projections.argmax(), model.slope / USUAL_SLOPE
                return Guess(candidate, scale * found.merit[0], scale * found.deviations[worst, 0])
        accurate = [
            result
            for result in (point.result for point in self._points)
            if result.accuracy >= terms.target
            and not any(map(result.candidate.same_as, self._missed))
        ]
        if not accurate or len(self._missed) >= _MOST_MISSES:
            return None
        wariness = 1 + len(self._missed)
        best = min(accurate, key=lambda r: log_cost(r.cost) - wariness * chance_to_pass(terms, r))
        return Guess(best.candidate, log_cost(best.cost), 0)

    def meet(self, space: Space) -> None:
        """Its best results meet the scenarios that `space` adds, so that the model knows them."""
        known = len(self.space.scenarios)
        new = dataclasses.replace(space, scenarios=space.scenarios[known:])
        everything = [point.result for point in self._points]
        ranked = sorted(everything, key=lambda result: merit(self.space, result))
        ranked = list({str(r.candidate.values): r for r in ranked}.values())
        # The safe ones show where to go, although they are far from the cheapest.
        safest = sorted(ranked[_TRIALS_TO_UPDATE:], key=lambda result: -result.likely_low)
        self.results, runs = [], _RUNS_PER_FAILURE / space.delta
        for old in [*ranked[:_TRIALS_TO_UPDATE], *safest[: _TRIALS_TO_UPDATE // 3]]:
            try:
                more = measure_within(
                    new, self._simulator, old.candidate, "search", _WORK_FOR_EACH, runs
                )
            except SimulationError:
                more = as_the_worst(new, old, self._points)
            tallies = old.tallies | {known + s: tally for s, tally in more.tallies.items()}
            self.results.append(dataclasses.replace(old, tallies=tallies))
        self.space, self._kernels = space, None
        self._points = [Point.of(space, self._cube, result) for result in self.results]
        self.refine(_FIRST_PROBES)

    def _model(self, terms: Space, failures: int = 0) -> Surrogate:
        misses = max(len(self._missed), failures)
        errors = aims(terms, _MARGINS[min(misses, len(_MARGINS) - 1)])
        model = Surrogate(self._cube, self._points, errors, self._kernels)
        self._kernels = model.kernels
        return model

    def _rng(self) -> np.random.Generator:
        key = seed_from(self.space.seed, "refine", self.label, len(self._points))
        return np.random.default_rng(key)

    def _candidate(self, values: dict[str, Value]) -> Candidate:
        tried = (result.candidate for result in self.results if result.candidate.values == values)
        return next(tried, Candidate.of(self.space.entries[self.label], values))


def select(
    space: Space, simulator: Simulator, results: Sequence[Result], progress: Progress
) -> list[Contender]:
    """Every entry that has `results`, refined as far as its chance to win deserves."""
    leader = min(results, key=lambda result: merit(space, result))
    labels = dict.fromkeys(result.candidate.label for result in results)
    contenders = [
        Contender(space, simulator, of_entry(label, results), leader) for label in sorted(labels)
    ]
    advance = progress("Selecting", len(contenders) + 2)
    for contender in contenders:
        contender.refine(_FIRST_PROBES if space.entries[contender.label].searched else 1)
        advance(1, contender.label)
    if not any(measured(contender.probes) for contender in contenders):
        raise InputError(f"Every finalist failed. {contenders[-1].probes[-1].cause}")
    costs = {c: guess.log_cost for c in contenders if (guess := c.guess(first_attempt(space)))}
    close = [c for c in costs if costs[c] <= min(costs.values()) + math.log(_CONTENDING)]
    for contender in close:
        contender.refine(_MORE_PROBES if space.entries[contender.label].searched else 2)
        advance(2 / len(close), contender.label)
    return contenders
