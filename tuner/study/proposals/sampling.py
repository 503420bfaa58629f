"""Chooses the next trial. Trial k depends only on the seed and the trials before it."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import optuna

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
from tuner.study.store.trials import as_trial, distribution, quiet_optuna

_TPE_EVERY = 6  # a second opinion, for landscapes that the surrogate models badly
_MOST_TPE_HISTORY = 200
_REFIT_EVERY = 6
_LEAST_SHARE = 0.1  # of the leader's trials, for an entry that is far behind
_MOST_TO_ENUMERATE = 20_000

Values = dict[str, Value]


class Sampler:
    def __init__(self, space: Space, first: Sequence[Candidate] = ()) -> None:
        self._space, self._first = space, first
        self._kernels: dict[tuple[str, int], Kernel] = {}

    def propose(self, results: Sequence[Result]) -> Candidate | None:
        """A candidate that has not been tried, or None if the space has no more."""
        if len(results) < len(self._first):
            return dataclasses.replace(self._first[len(results)], trial=len(results))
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
                    return Candidate.of(entry, values, len(results))
        return None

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
        with quiet_optuna():
            study = optuna.create_study(sampler=sampler)
        study.add_trials(as_trial(self._space, r) for r in history[-_MOST_TPE_HISTORY:])
        keys = {name: f"{entry.label}.{name}" for name in entry.searched}
        drawn = study.ask(
            {keys[name]: distribution(d) for name, d in entry.searched.items()}
        ).params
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
