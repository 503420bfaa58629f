"""The default Optuna sampler, which proposes trials from a surrogate model of cost and error rates.

An *entry* is one rule under `search` in the space file, with its parameter ranges. The sampler
chooses whose turn it is, and that entry proposes its own next trial. A trial depends only on the
seed and the trials before it, so a resumed study goes on exactly as an unbroken one would.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Never

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from tuner.core.arrays import Floats
from tuner.hashing import seed_from
from tuner.space import Space
from tuner.study.margins import aims
from tuner.study.proposals.cube import Values
from tuner.study.proposals.history import History
from tuner.study.proposals.surrogate import Kernels
from tuner.study.result import Candidate, Result
from tuner.study.store.trials import params_of, search_space

_REFIT_GROWTH = 1.4  # The kernels are fitted again when the trials have grown by this factor.
# Once all searches have stalled, an entry's share of the remaining trials is the best entry's cost
# over its own, to this power. An entry that costs 15% more thus gets half as many.
_SHARPNESS = 5
_LEAST_SHARE = 0.1  # the least such share, however far behind an entry is
_MOST_TO_ENUMERATE = 20_000  # Up to this many configurations are listed, to find an untried one.

SearchSpace = dict[str, BaseDistribution]


class Exhausted(Exception):
    """Every point of the space has been tried."""


class SurrogateSampler(optuna.samplers.BaseSampler):
    """Tries each entry's defaults, then a spread of opening trials, then its model's proposals."""

    def __init__(self, space: Space, results: Sequence[Result]) -> None:
        """The caller must append each trial's result to `results`, from which the models learn."""
        self._results, self._distributions = results, search_space(space)
        self._searches = {label: _Search(space, label) for label in sorted(space.entries)}
        self._read = 0  # how many of the results have been passed on to the entries

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> SearchSpace:
        return self._distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: SearchSpace
    ) -> Values:
        for result in self._results[self._read :]:
            self._searches[result.candidate.label].add(result)
        self._read = len(self._results)
        best = min(search.level for search in self._searches.values())
        for search in sorted(self._searches.values(), key=lambda search: search.turn(best)):
            if candidate := search.propose():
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


class _Search(History):
    """The search of one entry. It sees only its own trials, so it does not depend on its rivals."""

    def __init__(self, space: Space, label: str) -> None:
        super().__init__(space, label)
        self._kernels: dict[int, Kernels] = {}  # by the number of trials that they were fitted to

    def turn(self, best: float) -> tuple[int, float]:
        """Return a key that is lowest for the entry whose turn it is.

        Entries take equal turns for their opening trials. After that, the one that has gained most
        recently goes first. Once all have stalled, the cheaper ones get more of the trials. `best`
        is the least log cost at which any entry seems accurate enough.
        """
        if len(self.points) < self.opening:
            return 0, len(self.points)
        if (staleness := self.staleness(best)) < 1:
            return 1, staleness
        behind = self.level - best if best < math.inf else 0
        share = max(math.exp(-_SHARPNESS * behind), _LEAST_SHARE)
        return 2, len(self.points) / (share * (1 + len(self.entry.searched)))

    def propose(self) -> Candidate | None:
        """Return the most wanted candidate that is valid and untried, or None if there is none."""
        tried = {frozenset(point.result.candidate.values.items()) for point in self.points}
        key = seed_from(self.space.seed, "trial", self.entry.label, len(self.points))
        proposals = self._proposals(np.random.default_rng(key))
        new = (values for values in proposals if frozenset(values.items()) not in tried)
        return next((Candidate.of(self.entry, x) for x in new if self.entry.allows(x)), None)

    def _proposals(self, rng: np.random.Generator) -> Iterator[Values]:
        """Yield values to try, the most wanted first, and random ones as a last resort."""
        entry, count = self.entry, len(self.points)
        defaults = entry.configuration({}).parameters
        if all(defaults[name] in dimension for name, dimension in entry.searched.items()):
            yield entry.relevant({name: defaults[name] for name in entry.searched})
        if not entry.searched:
            return
        if count < self.opening:
            yield self.cube.values(self._latin_hypercube()[count])
        else:
            yield from self.model(aims(self.space), self._fitted_kernels()).next_trials(count, rng)
        if self.size > _MOST_TO_ENUMERATE:
            yield from self.cube.random_values(rng)
            return
        points = list(itertools.product(*(d.all_values() for d in entry.searched.values())))
        for k in rng.permutation(len(points)):
            yield entry.relevant(dict(zip(entry.searched, points[k], strict=True)))

    def _latin_hypercube(self) -> Floats:
        """Return the opening trials' positions, which cover each parameter's range evenly."""
        rng = np.random.default_rng(seed_from(self.space.seed, "opening", self.entry.label))
        strata = np.tile(np.arange(self.opening)[:, None], len(self.entry.searched))
        return np.asarray((rng.permuted(strata, axis=0) + rng.random(strata.shape)) / self.opening)

    def _fitted_kernels(self) -> Kernels:
        """Return the kernels for the model, which are too slow to fit after every trial.

        They are fitted to the first n trials, for a fixed series of n, so a resumed study gets the
        same ones.
        """
        count = self.opening
        while math.ceil(count * _REFIT_GROWTH) <= len(self.points):
            count = math.ceil(count * _REFIT_GROWTH)
        if count not in self._kernels:
            self._kernels[count] = self.model(aims(self.space), points=self.points[:count]).kernels
        return self._kernels[count]
