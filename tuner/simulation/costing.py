"""How the scenarios' mean samples become one cost."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tuner.errors import InputError
from tuner.simulation.tally import Tally

Objective = Literal["geometric_mean", "mean", "worst"]

_NEXT_TO_NOTHING = 1e-30
_MOST_ERROR = 10.0  # of a log cost, which has no meaningful one if its sign is in doubt


def log_cost(cost: float) -> float:
    """The scale of the search. For a simulator's costs of 0 or less, it is mirrored."""
    if cost >= _NEXT_TO_NOTHING:
        return math.log(cost)
    return 2 * math.log(_NEXT_TO_NOTHING) - math.log(max(-cost, _NEXT_TO_NOTHING))


def dearer(cost: float, factor: float) -> float:
    """A cost that is higher by this `factor`, whatever its sign."""
    return cost * factor if cost > 0 else cost / factor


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
        if min(means) <= 0:
            raise InputError(
                f"A scenario's mean cost is {min(means):g}, so there is no geometric mean. Set "
                "`objective` to mean or worst."
            )
        return math.exp(statistics.fmean(list(map(math.log, means)), weights))

    def cost(self, tallies: Mapping[int, Tally]) -> float:
        return self.combine({s: tally.mean_samples for s, tally in tallies.items()})

    def relative_error(self, tallies: Mapping[int, Tally]) -> float:
        return min(self.error(tallies, log_cost), _MOST_ERROR)

    def error(self, tallies: Mapping[int, Tally], scale: Callable[[float], float] = float) -> float:
        """The standard error of the cost on this `scale`, by moving one scenario at a time."""
        means = {s: tally.mean_samples for s, tally in tallies.items()}
        cost = scale(self.combine(means))
        moved = (
            self.combine(means | {s: means[s] + t.mean_samples_se}) for s, t in tallies.items()
        )
        return math.hypot(*(scale(other) - cost for other in moved))
