"""How the scenarios' mean samples become one cost."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tuner.simulation.tally import Tally

Objective = Literal["geometric_mean", "mean", "worst"]


@dataclass(frozen=True)
class Costing:
    """Scenarios are addressed by their position, and any of them may be missing."""

    objective: Objective
    weights: Sequence[float]

    def combine(self, mean_samples: Mapping[int, float]) -> float:
        counted = {s: x for s, x in mean_samples.items() if self.weights[s]} or mean_samples
        means, weights = list(counted.values()), [self.weights[s] or 1 for s in counted]
        if self.objective == "worst" or len(means) == 1:
            return max(means)
        if self.objective == "mean":
            return statistics.fmean(means, weights)
        return math.exp(statistics.fmean(list(map(math.log, means)), weights))

    def cost(self, tallies: Mapping[int, Tally]) -> float:
        return self.combine({s: tally.mean_samples for s, tally in tallies.items()})

    def relative_error(self, tallies: Mapping[int, Tally]) -> float:
        """The standard error of the cost's logarithm, by moving one scenario at a time."""
        means = {s: tally.mean_samples for s, tally in tallies.items()}
        cost = self.combine(means)
        moved = (
            self.combine(means | {s: means[s] + t.mean_samples_se}) for s, t in tallies.items()
        )
        return math.hypot(*(math.log(other / cost) for other in moved))
