"""Combines the mean costs of several scenarios into the one cost that a study minimises.

The cost of a run is its number of samples or, for a user's simulator, whichever of its returned
numbers the user chose. The latter may be 0 or negative. A *tally* is the summary of one scenario's
runs.
"""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tuner.errors import InputError
from tuner.simulation.tally import Tally

Objective = Literal["geometric_mean", "mean", "worst"]

# Costs that are closer to 0 than this all count as equal, on the logarithmic scale.
_NEXT_TO_NOTHING = 1e-30
# The standard error of a log cost is capped at this. It would otherwise be huge for a cost that may
# be either positive or negative.
_MOST_ERROR = 10.0


def log_cost(cost: float) -> float:
    """Return the logarithm of a cost, which is the scale that the search works on.

    A negative cost has no logarithm. It gets −ln(−cost), shifted to lie below the results for all
    positive costs, so that the order of costs is kept.
    """
    if cost >= _NEXT_TO_NOTHING:
        return math.log(cost)
    return 2 * math.log(_NEXT_TO_NOTHING) - math.log(max(-cost, _NEXT_TO_NOTHING))


def costlier(cost: float, factor: float) -> float:
    """Return a cost that is higher than `cost` by this `factor`, also if it is negative."""
    return cost * factor if cost > 0 else cost / factor


@dataclass(frozen=True)
class Costing:
    """A study's way to combine costs (its `objective`), with the weight of each scenario.

    The methods take mappings whose keys are the scenarios' positions. A scenario that has not been
    measured may be left out.
    """

    objective: Objective
    weights: Sequence[float]

    def combine(self, mean_samples: Mapping[int, float]) -> float:
        # Scenarios of weight 0 are ignored, unless they are the only ones that were measured.
        counted = {s: x for s, x in mean_samples.items() if self.weights[s]} or mean_samples
        means, weights = list(counted.values()), [self.weights[s] or 1 for s in counted]
        if self.objective == "worst" or len(means) == 1:
            return max(means)
        if self.objective == "mean":
            return statistics.fmean(means, weights)
        if min(means) <= 0:
            raise InputError(
                f"A scenario's mean cost is {min(means):g}, so there is no geometric mean. Set "
                "`objective` to mean or worst."
            )
        return math.exp(statistics.fmean(list(map(math.log, means)), weights))

    def cost(self, tallies: Mapping[int, Tally]) -> float:
        return self.combine({s: tally.mean_samples for s, tally in tallies.items()})

    def relative_error(self, tallies: Mapping[int, Tally]) -> float:
        """Return the standard error of the log cost, which is about the cost's relative error."""
        return min(self.error(tallies, log_cost), _MOST_ERROR)

    def error(self, tallies: Mapping[int, Tally], scale: Callable[[float], float] = float) -> float:
        """Return the standard error of `scale(cost)`.

        Each scenario's mean in turn is moved by its own standard error, and the effects on the cost
        are combined as the root of their sum of squares.
        """
        means = {s: tally.mean_samples for s, tally in tallies.items()}
        cost = scale(self.combine(means))
        moved = (
            self.combine(means | {s: means[s] + t.mean_samples_se}) for s, t in tallies.items()
        )
        return math.hypot(*(scale(other) - cost for other in moved))
