"""Summaries of runs, and the cost that they add up to."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from tuner.simulation.bounds import lower_bound, upper_bound
from tuner.simulation.outcomes import Outcomes

Objective = Literal["geometric_mean", "mean", "worst"]


@dataclass(frozen=True)
class Tally:
    """The runs of one configuration on one scenario."""

    runs: int
    correct: int
    capped: int
    mean_samples: float
    mean_samples_se: float
    median_samples: float
    p95_samples: float

    @classmethod
    def of(cls, outcomes: Outcomes) -> Self:
        runs, samples = len(outcomes), outcomes.samples
        median, p95 = np.percentile(samples, [50, 95])
        return cls(
            runs=runs,
            correct=int(outcomes.correct.sum()),
            capped=int(outcomes.capped.sum()),
            mean_samples=float(samples.mean()),
            mean_samples_se=float(samples.std() / math.sqrt(max(runs - 1, 1))),
            median_samples=float(median),
            p95_samples=float(p95),
        )

    @property
    def failures(self) -> int:
        return self.runs - self.correct

    @property
    def accuracy(self) -> float:
        return self.correct / self.runs

    def accuracy_low(self, confidence: float) -> float:
        return lower_bound(self.correct, self.runs, confidence)

    def accuracy_high(self, confidence: float) -> float:
        return upper_bound(self.correct, self.runs, confidence)


def combine(objective: Objective, mean_samples: Sequence[float]) -> float:
    """One cost from the scenarios' mean samples."""
    if objective == "worst" or len(mean_samples) == 1:
        return max(mean_samples)
    if objective == "mean":
        return statistics.fmean(mean_samples)
    return statistics.geometric_mean(mean_samples)


def cost_of(objective: Objective, tallies: Sequence[Tally]) -> float:
    return combine(objective, [tally.mean_samples for tally in tallies])


def relative_error_of_cost(objective: Objective, tallies: Sequence[Tally]) -> float:
    """The standard error of the cost's logarithm, by moving one scenario at a time."""
    means = [tally.mean_samples for tally in tallies]
    cost = combine(objective, means)
    shifts = [
        combine(objective, [*means[:s], means[s] + tally.mean_samples_se, *means[s + 1 :]]) / cost
        for s, tally in enumerate(tallies)
    ]
    return math.hypot(*map(math.log, shifts))
