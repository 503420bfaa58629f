"""Our Optuna sampler. Trial k depends only on the seed and the trials before it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Never

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from tuner.algorithms.parameters import Value
from tuner.hashing import seed_from
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.space.entries import Entry
from tuner.study.margins import aims
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.gaussian_process import Kernel
from tuner.study.proposals.surrogate import Surrogate, merit
from tuner.study.result import Candidate, Result
from tuner.study.store.trials import as_trial, params_of, result_of, search_space

_TPE_EVERY = 6  # a second opinion, for landscapes that the surrogate models badly
_MOST_TPE_HISTORY = 200
_REFIT_EVERY = 6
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
        self._results: dict[int, Result] = {}  # by trial, so that each is parsed once
        self._kernels: dict[tuple[str, int], Kernel] = {}

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> SearchSpace:
        return self._distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: SearchSpace
    ) -> Values:
        for earlier in study.get_trials(deepcopy=False):
            if earlier.number not in self._results and "result" in earlier.user_attrs:
                self._results[earlier.number] = result_of(earlier)
        return params_of(self._propose(list(self._results.values())))

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Never:
        raise AssertionError(f"{param_name} matters, so it was sampled with the others")

    def _propose(self, results: Sequence[Result]) -> Candidate:
        results = _with_failures_as_the_worst(results)
        rng = np.random.default_rng(seed_from(self._space.seed, "trial", len(results)))
        histories = {
            label: [result for result in results if result.candidate.label == label]
            for label in sorted(self._space.entries)
        }
        for label in self._by_turn(histories):
            entry, history = self._space.entries[label], histories[label]
            tried = {frozenset(result.candidate.values.items()) for result in history}
            for values in self._proposals(entry, history, rng):
                if frozenset(values.items()) not in tried:
                    return Candidate.of(entry, values)
        raise Exhausted

    def _by_turn(self, histories: dict[str, list[Result]]) -> list[str]:
        """Entries take equal turns at first. Then those nearer the lead get more."""
        merits = {
            label: min((merit(self._space, result) for result in history), default=math.inf)
            for label, history in histories.items()
        }

        def wait(label: str) -> tuple[bool, float]:
            trials = len(histories[label])
            if trials < _opening_trials(self._space.entries[label]):
                return False, trials
            behind = merits[label] - min(merits.values())
            return True, trials / max(math.exp(-2 * behind), _LEAST_SHARE)

        return sorted(histories, key=wait)

    def _proposals(
        self, entry: Entry, history: list[Result], rng: np.random.Generator
    ) -> Iterator[Values]:
        """Points of the entry, the most wanted first."""
        defaults = entry.configuration({}).parameters
        if all(defaults[name] in dimension for name, dimension in entry.searched.items()):
            yield entry.relevant({name: defaults[name] for name in entry.searched})
        if not entry.searched:
            return
        size = math.prod(dimension.size for dimension in entry.searched.values())
        if len(history) >= size:
            return
        if len(history) < _opening_trials(entry) or len(history) % _TPE_EVERY == 0:
            yield self._by_tpe(entry, history, rng)
        else:
            surrogate = Surrogate(self._space, history, self._kernel(entry, history))
            yield surrogate.most_promising(aims(self._space), rng)
        yield from _at_random(entry, size, rng)

    def _kernel(self, entry: Entry, history: list[Result]) -> Kernel:
        """Fitted now and then, at counts that a resumed study can reproduce."""
        count = len(history) - (len(history) - _opening_trials(entry)) % _REFIT_EVERY
        if (entry.label, count) not in self._kernels:
            self._kernels[entry.label, count] = Surrogate(self._space, history[:count]).kernel
        return self._kernels[entry.label, count]

    def _by_tpe(self, entry: Entry, history: list[Result], rng: np.random.Generator) -> Values:
        # A new sampler each time: one that lived on would repeat its draws after a resume.
        sampler = optuna.samplers.TPESampler(
            seed=int(rng.integers(2**32)), n_startup_trials=_opening_trials(entry)
        )
        study = optuna.create_study(sampler=sampler)
        study.add_trials(as_trial(self._space, r) for r in history[-_MOST_TPE_HISTORY:])
        keys = {name: f"{entry.label}.{name}" for name in entry.searched}
        drawn = study.ask({key: self._distributions[key] for key in keys.values()}).params
        cube = Cube(entry)
        return cube.values(cube.position({name: drawn[key] for name, key in keys.items()}))


def _with_failures_as_the_worst(results: Sequence[Result]) -> list[Result]:
    """So that the models steer away from them."""
    cost = max([1.0, *(result.cost for result in results)])
    scenarios = {0, *(s for result in results for s in result.tallies)}
    tallies = dict.fromkeys(sorted(scenarios), Tally(20, 0, 0, cost, cost / 2, cost, cost))
    return [Result(r.candidate, tallies, cost, "inaccurate") if r.cause else r for r in results]


def _opening_trials(entry: Entry) -> int:
    """How many random trials come before any model."""
    return 2 * len(entry.searched) + 4


def _at_random(entry: Entry, size: float, rng: np.random.Generator) -> Iterator[Values]:
    """Every point of a small space in random order, or many points of a large one."""
    if size > _MOST_TO_ENUMERATE:
        cube = Cube(entry)
        yield from (cube.values(rng.random(len(entry.searched))) for _ in range(1000))
        return
    points = list(itertools.product(*(d.all_values() for d in entry.searched.values())))
    for k in rng.permutation(len(points)):
        yield entry.relevant(dict(zip(entry.searched, points[k], strict=True)))
