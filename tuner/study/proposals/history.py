"""Collects one entry's results, builds its surrogate model, and says when its search has stalled.

An *entry* is one rule under `search` in the space file, with its parameter ranges, or a user's
simulator. Each result gives an estimate of the cost at which its configuration would be just
accurate enough. The entry's *level* is the logarithm of the best such estimate so far. It is
updated only when a result lowers it by more than about 3%, which is called a *gain*.

The search keeps a `History` for each entry. So do the later stages, which refine the best
configuration and trace the Pareto front. A *point* is a result that has been prepared for the
model, and a *candidate* is a configuration.
"""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence

from tuner.algorithms.parameters import Value
from tuner.space import Space
from tuner.study.margins import aims
from tuner.study.proposals.cube import Cube
from tuner.study.proposals.measure_model import MeasureModel
from tuner.study.proposals.points import TrainingPoint, as_the_worst, limits_of
from tuner.study.proposals.projected_cost import ProjectedCost
from tuner.study.proposals.surrogate import Kernels, Surrogate
from tuner.study.result import Candidate, Result, of_entry

_WORTHWHILE = 0.03  # The level must fall by this much in log cost, about 3%, to count as a gain.
# A search has stalled after (searched parameters + 1) times this many trials without a gain. An
# entry that is far behind gets the smaller number. Any other gets the larger one, so that it can
# escape from a local optimum.
_PATIENCE, _PATIENCE_FAR_BEHIND = 6, 3
_FAR_BEHIND = 0.25  # An entry is far behind if its level is this much above the best entry's.


class History:
    """The results of the entry `label`. Results of other entries in `results` are ignored."""

    def __init__(self, space: Space, label: str, results: Iterable[Result] = ()) -> None:
        self.space, self.entry = space, space.entries[label]
        self.cube = Cube(self.entry)
        self.points: list[TrainingPoint] = []
        # The number of trials before a model is used.
        self.opening = 2 * len(self.entry.searched) + 4
        # This is the number of different configurations, which is infinite if a range is
        # continuous.
        self.size = math.prod(dimension.size for dimension in self.entry.searched.values())
        self.level = math.inf
        self._limits, self._last_gain = limits_of(aims(space)), 0
        for result in of_entry(label, results):
            self.add(result)

    def add(self, result: Result, is_fresh: bool = False) -> None:
        """Add a result. `is_fresh` says that it had its own seeds, and not the trials' seeds."""
        if result.cause:
            result = as_the_worst(self.space, result, self.points)
        self.points.append(point := TrainingPoint(self.space, self.cube, result, is_fresh))
        is_far, cost = point.likely_cost(self._limits)
        if not is_far and cost < self.level - _WORTHWHILE:
            self.level, self._last_gain = cost, len(self.points)

    def model(
        self,
        errors: Sequence[float],
        kernels: Kernels | None = None,
        points: Sequence[TrainingPoint] | None = None,
    ) -> Surrogate:
        """Fit a surrogate to this entry's points, or to `points` if they are given.

        `errors` has the highest acceptable error rate of each scenario. *Kernels* are the fitted
        settings of the surrogate's Gaussian processes, which say how quickly cost and errors change
        with each parameter. Passing the `kernels` of an earlier model saves fitting them again.
        """
        kind = MeasureModel if self.space.simulator else ProjectedCost
        return kind(self.cube, self.points if points is None else points, errors, kernels)

    def aims(self, terms: Space, deviations: float) -> list[float]:
        """Return the error rate to aim at in each scenario, so as to earn a certificate.

        `terms` is the loaded space file, with the confidence and the runs of the attempt. Each rate
        lies `deviations` standard errors below the one that would just pass. The standard error
        depends on a run's *efficiency*: the number of plain right-or-wrong runs that would tell as
        much. That is estimated from the results whose error rates were between δ / 3 and 2δ.
        """
        efficiencies = {}
        for s in range(len(terms.scenarios)):
            tallies = (point.result.tallies.get(s) for point in self.points)
            near = [t for t in tallies if t and 1 / 3 < (1 - t.accuracy) / terms.deltas[s] < 2]
            if near:
                efficiencies[s] = statistics.harmonic_mean(
                    [t.efficiency for t in near], [t.runs for t in near]
                )
        return aims(terms, deviations, efficiencies)

    def reopen(self) -> None:
        """Count the search as no longer stalled, because it now has another accuracy to reach."""
        self._last_gain = len(self.points) - 1 - len(self.entry.searched)

    def candidate(self, values: Mapping[str, Value]) -> Candidate:
        """Return the candidate with these `values`, with its trial's number if it was a trial."""
        tried = (point.result.candidate for point in self.points)
        return next((c for c in tried if c.values == values), Candidate.of(self.entry, values))

    def staleness(self, best: float) -> float:
        """Return 0 just after a gain, rising to 1 or more once the search has stalled.

        `best` is the lowest level of any entry.
        """
        idle = len(self.points) - max(self._last_gain, self.opening)
        patience = _PATIENCE_FAR_BEHIND if self.level > best + _FAR_BEHIND else _PATIENCE
        return max(idle, 0) / (patience * (1 + len(self.entry.searched)))
