"""Lets any Optuna sampler propose the search's trials.

The sampler works on an Optuna study in memory, which holds each measured trial's cost and its
constraints: how far it falls short of the required accuracy in each scenario. The search stops
giving runs to a trial that is clearly bad. The sampler still sees that trial as complete, with the
cost and accuracy measured so far.

The study on disk gets a trial only once it is finished, so a crash leaves none half done. An
*entry* is one rule under `search` in the space file, with its ranges.

A *candidate* is a configuration that the study considers. The *space* is the loaded space file.
"""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Sequence

import optuna
from optuna.exceptions import ExperimentalWarning
from optuna.samplers import BaseSampler, NSGAIISampler, QMCSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial

from tuner.algorithms.parameters import Number, Value
from tuner.hashing import seed_from
from tuner.space import Space
from tuner.space.dimensions import Choices, Dimension
from tuner.study.proposals.sampler import Exhausted, SearchSpace, SurrogateSampler
from tuner.study.result import Candidate, Result
from tuner.study.store.trials import (
    ENTRY,
    as_trial,
    params_of,
    quiet_optuna,
    search_space,
    shortfalls,
)

# These samplers keep no state but their random generator. They are made anew with a seed for each
# proposal, so that a resumed study goes on as an unbroken one would.
_MEMORYLESS: dict[str, Callable[..., BaseSampler]] = {"tpe": TPESampler, "random": RandomSampler}
# The trials in one generation of NSGA-II, Optuna's genetic algorithm. Its default of 50 would give
# a usual study only four generations.
_POPULATION = 20
# A proposal is useless if it was tried before, or if the user's `valid` function forbids it. The
# search ends after `_MOST_REPEATS` of them in a row, plus `_REPEATS_PER_TRIAL` for each earlier
# trial. That addition is for a user's seeded sampler, which repeats all its proposals after a
# resume.
_MOST_REPEATS, _REPEATS_PER_TRIAL = 100, 5


class _NoValue(Exception):
    """The trial failed, repeats an earlier one, or must not be run."""


class _WholeSpaceQMC(QMCSampler):
    """A quasi-random sampler over the parameters of all entries.

    Optuna's own covers only the parameters of the first trial, and so of one entry. It would draw
    those of the other entries at random.
    """

    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(scramble=True, seed=seed)
        self._distributions = search_space(space)

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> SearchSpace:
        return self._distributions


class Driver:
    """Asks a sampler for one trial after another, and tells it each result."""

    def __init__(
        self,
        space: Space,
        sampler: BaseSampler | None,
        earlier: Sequence[Result],
        first: Sequence[Candidate],
    ) -> None:
        """Prepare to go on after the `earlier` results, beginning with the `first` candidates.

        If `sampler` is None, the one that the space names is used.
        """
        self._space, self._results = space, list(earlier)
        self._reseeded = None if sampler else _MEMORYLESS.get(space.sampler)
        with quiet_optuna():
            self._study = optuna.create_study(sampler=sampler or self._named_sampler())
        self._study.add_trials(as_trial(space, result) for result in earlier)
        for candidate in filter(self._is_new, first):
            self._study.enqueue_trial(params_of(candidate))

    def next_trial(self, measure: Callable[[Candidate], Result]) -> Result | None:
        """Measure the sampler's next new proposal. Return the result, or None if it has none."""
        count = len(self._results)

        def objective(trial: optuna.Trial) -> float:
            candidate = _suggested(self._space, trial)
            is_allowed = self._space.entries[candidate.label].allows(candidate.values)
            if not (is_allowed and self._is_new(candidate)):
                raise _NoValue
            self._results.append(result := measure(dataclasses.replace(candidate, trial=count)))
            for key, shortfall in shortfalls(self._space, result).items():
                trial.set_constraint(key, shortfall)
            if result.cause:
                raise _NoValue
            return result.cost

        with quiet_optuna(), contextlib.suppress(Exhausted):
            for repeat in range(_MOST_REPEATS + _REPEATS_PER_TRIAL * count):
                if self._reseeded:
                    self._study.sampler = self._reseeded(seed=self._seed(repeat))
                self._study.optimize(objective, n_trials=1, catch=_NoValue)
                if len(self._results) > count:
                    return self._results[-1]
        return None

    def _is_new(self, candidate: Candidate) -> bool:
        return not any(
            (tried.label, tried.values) == (candidate.label, candidate.values)
            for tried in (result.candidate for result in self._results)
        )

    def _named_sampler(self) -> BaseSampler:
        match self._space.sampler:
            case "qmc":
                with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                    return _WholeSpaceQMC(self._space, self._seed())
            case "nsga2":
                return NSGAIISampler(population_size=_POPULATION, seed=self._seed())
        return self._reseeded() if self._reseeded else SurrogateSampler(self._space, self._results)

    def _seed(self, repeat: int = 0) -> int:
        return seed_from(self._space.seed, "sampler", len(self._results), repeat) % 2**32


def _suggested(space: Space, trial: optuna.Trial) -> Candidate:
    """Ask the sampler for an entry, and for those of its parameters that have an effect.

    Parameters that are not numbers, such as on/off switches, are asked for first, because they
    decide which numeric ones have an effect.
    """
    entry = space.entries[trial.suggest_categorical(ENTRY, sorted(space.entries))]
    values: dict[str, Value] = {}
    for p in sorted(entry.algorithm.parameters, key=lambda p: isinstance(p, Number)):
        if p.name in entry.searched and p.matters(entry.configuration(values).parameters):
            values[p.name] = _suggest(trial, f"{entry.label}.{p.name}", entry.searched[p.name])
    return Candidate.of(entry, entry.relevant(values))


def _suggest(trial: optuna.Trial, key: str, d: Dimension) -> Value:
    if isinstance(d, Choices):
        return trial.suggest_categorical(key, d.values)
    if d.whole:
        return int(
            trial.suggest_int(key, int(d.low), int(d.high), step=int(d.step or 1), log=d.log)
        )
    return float(trial.suggest_float(key, d.low, d.high, step=d.step, log=d.log))
