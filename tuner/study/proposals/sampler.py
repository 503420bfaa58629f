"""The default Optuna sampler, which proposes trials from a surrogate model of cost and error rates.

An *entry* is one rule under `search` in the space file, with its parameter ranges. The sampler
chooses whose turn it is, and that entry proposes its own next trial. A proposal depends only on the
seed and on the results of the trials before it, so a resumed study goes on exactly as an unbroken
one would.

An entry's first few trials, its *opening*, are spread evenly over its ranges. Later ones come from
its model. A *gain* is a trial that lowers, by over 3%, the estimated cost at which the entry is
accurate enough. A search has *stalled* after many trials without a gain. A *candidate* is a
configuration that the study considers. *Kernels* are the fitted settings of the surrogate's
Gaussian processes, which say how quickly cost and errors change with each parameter.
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

# An entry's kernels are fitted again each time its number of trials has grown by this factor.
_REFIT_GROWTH = 1.4
# Once all searches have stalled, the entries get trials in proportion to their weights. A weight is
# (1 + the number of searched parameters) times a share, which is (the best entry's cost / this
# entry's cost) to this power. An entry that costs 15% more thus has half the share of the best.
_SHARPNESS = 5
_LEAST_SHARE = 0.1  # the least such share, however far behind an entry is
_MOST_TO_ENUMERATE = 20_000  # Up to this many configurations are listed, to find an untried one.

SearchSpace = dict[str, BaseDistribution]


class Exhausted(Exception):
    """Every point of the space has been tried."""


class SurrogateSampler(optuna.samplers.BaseSampler):
    """Tries each entry's defaults, then its opening trials, then its model's proposals."""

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
    """The search of one entry. Its proposals come from that entry's own trials alone."""

    def __init__(self, space: Space, label: str) -> None:
        super().__init__(space, label)
        self._kernels: dict[int, Kernels] = {}  # by the number of trials that they were fitted to

    def turn(self, best: float) -> tuple[int, float]:
        """Return a key that is lowest for the entry whose turn it is.

        Entries take equal turns for their opening trials. After that, the one that has gained most
        recently goes first. Once all have stalled, the cheaper ones get more of the trials. `best`
        is the logarithm of the least cost at which any entry seems accurate enough.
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
        """Return a row for each opening trial, with each parameter's range scaled to 0 to 1.

        Each range is cut into as many equal parts as there are rows, and each part gets one row.
        """
        rng = np.random.default_rng(seed_from(self.space.seed, "opening", self.entry.label))
        strata = np.tile(np.arange(self.opening)[:, None], len(self.entry.searched))
        return np.asarray((rng.permuted(strata, axis=0) + rng.random(strata.shape)) / self.opening)

    def _fitted_kernels(self) -> Kernels:
        """Return the kernels for the model, which are too slow to fit after every trial.

        They are fitted to the entry's first n trials. n starts at the length of the opening, and
        grows by the factor `_REFIT_GROWTH` while there are enough trials. A resumed study therefore
        gets the same kernels.
        """
        count = self.opening
        while math.ceil(count * _REFIT_GROWTH) <= len(self.points):
            count = math.ceil(count * _REFIT_GROWTH)
        if count not in self._kernels:
            self._kernels[count] = self.model(aims(self.space), points=self.points[:count]).kernels
        return self._kernels[count]
