"""Our Optuna sampler. Trial k depends only on the seed and the trials before it."""

import itertools
import math
from collections.abc import Iterator
from typing import Never

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from tuner.algorithms.parameters import Value
from tuner.core.arrays import Floats
from tuner.hashing import seed_from
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.space.entries import Entry
from tuner.study.margins import aims
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.gaussian_process import Kernel
from tuner.study.proposals.surrogate import Point, Surrogate
from tuner.study.proposals.thrift import Thrift
from tuner.study.result import Candidate, Result
from tuner.study.store.trials import from_text, params_of, search_space

_TURNS = ("region", "passing", "region", "neighbour")  # what the models look for
_REFIT_GROWTH = 1.3  # the kernel is fitted again when the trials have grown so many times
_SHARPNESS = 5  # an entry's share of the trials falls as this power of its cost over the leader's
_LEAST_SHARE = 0.1  # of the leader's trials, for an entry that is far behind
_MOST_TO_ENUMERATE = 20_000

Values = dict[str, Value]
SearchSpace = dict[str, BaseDistribution]


class Exhausted(Exception):
    """Every point of the space has been tried."""


class SurrogateSampler(optuna.samplers.BaseSampler):
    """Defaults first, then opening trials, and then what a model of cost and errors points to."""

    def __init__(self, space: Space) -> None:
        self._space, self._distributions = space, search_space(space)
        self._searches = {
            label: _Search(space, space.entries[label]) for label in sorted(space.entries)
        }
        self._read = 0  # how many of the study's trials

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> SearchSpace:
        return self._distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: SearchSpace
    ) -> Values:
        for earlier in study.get_trials(deepcopy=False)[self._read : trial.number]:
            if "result" in earlier.user_attrs:
                result = from_text(earlier.user_attrs["result"])
                self._searches[result.candidate.label].add(result)
        self._read = trial.number
        searches = self._searches.values()
        count, best = sum(len(s.points) for s in searches), min(s.merit for s in searches)
        rng = np.random.default_rng(seed_from(self._space.seed, "trial", count))
        for search in sorted(searches, key=lambda search: search.wait(best)):
            if candidate := search.propose(rng):
                return params_of(candidate)
        raise Exhausted

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Never:
        raise AssertionError(f"{param_name} matters, so it was sampled with the others")


class _Search:
    """The part of it that concerns one entry."""

    def __init__(self, space: Space, entry: Entry) -> None:
        self.points: list[Point] = []
        self.merit = math.inf  # the best so far
        self._space, self._entry, self._cube = space, entry, Cube(entry)
        self._tried: set[frozenset[tuple[str, Value]]] = set()
        self._opening = 2 * len(entry.searched) + 4  # trials before any model
        self._kernels: dict[int, tuple[Kernel, Kernel]] = {}

    def add(self, result: Result) -> None:
        if result.cause:  # as the worst, so that the model steers away from it
            cost = max([1.0, *(point.result.cost for point in self.points)])
            tallies = dict.fromkeys(
                range(len(self._space.scenarios)), Tally(20, 0, 0, cost, cost / 2, cost, cost)
            )
            result = Result(result.candidate, tallies, cost, "inaccurate")
        self.points.append(point := Point.of(self._space, self._cube, result))
        self.merit = min(self.merit, point.merit)
        self._tried.add(frozenset(result.candidate.values.items()))

    def wait(self, best: float) -> tuple[bool, float]:
        """Entries take equal turns at first. Then more go to the large and the promising."""
        if len(self.points) < self._opening:
            return False, len(self.points)
        share = max(math.exp(-_SHARPNESS * (self.merit - best)), _LEAST_SHARE)
        return True, len(self.points) / (share * (1 + len(self._entry.searched)))

    def propose(self, rng: np.random.Generator) -> Candidate | None:
        new = (
            values
            for values in self._proposals(rng)
            if frozenset(values.items()) not in self._tried
        )
        return next((Candidate.of(self._entry, values) for values in new), None)

    def _proposals(self, rng: np.random.Generator) -> Iterator[Values]:
        """The most wanted first."""
        entry, count = self._entry, len(self.points)
        defaults = entry.configuration({}).parameters
        if all(defaults[name] in dimension for name, dimension in entry.searched.items()):
            yield entry.relevant({name: defaults[name] for name in entry.searched})
        size = math.prod(dimension.size for dimension in entry.searched.values())
        if not entry.searched or count >= size:
            return
        if count < self._opening:
            yield self._cube.values(self._latin_hypercube()[count])
        else:
            yield from self._by_model(rng)
        if size > _MOST_TO_ENUMERATE:
            yield from (self._cube.values(rng.random(len(entry.searched))) for _ in range(1000))
            return
        points = list(itertools.product(*(d.all_values() for d in entry.searched.values())))
        for k in rng.permutation(len(points)):
            yield entry.relevant(dict(zip(entry.searched, points[k], strict=True)))

    def _latin_hypercube(self) -> Floats:
        rng = np.random.default_rng(seed_from(self._space.seed, "opening", self._entry.label))
        strata = np.tile(np.arange(self._opening)[:, None], len(self._entry.searched))
        return np.asarray((rng.permuted(strata, axis=0) + rng.random(strata.shape)) / self._opening)

    def _by_model(self, rng: np.random.Generator) -> Iterator[Values]:
        cube, points, limits = self._cube, self.points, aims(self._space)
        of_surrogate, of_thrift = self._fitted_kernels()
        surrogate = Surrogate(cube, points, of_surrogate)
        turn = _TURNS[len(points) % len(_TURNS)]
        if turn != "passing":
            thrift = Thrift(cube, points, limits, of_thrift)
            yield from thrift.neighbours(surrogate, rng) if turn == "neighbour" else ()
            yield thrift.most_promising(surrogate, rng)
        yield surrogate.most_promising(limits, rng)

    def _fitted_kernels(self) -> tuple[Kernel, Kernel]:
        """Fitted now and then, at counts that a resumed study can reproduce."""
        count = self._opening
        while math.ceil(count * _REFIT_GROWTH) <= len(self.points):
            count = math.ceil(count * _REFIT_GROWTH)
        if count not in self._kernels:
            cube, points = self._cube, self.points[:count]
            models = Surrogate(cube, points), Thrift(cube, points, aims(self._space))
            self._kernels[count] = models[0].kernel, models[1].kernel
        return self._kernels[count]
