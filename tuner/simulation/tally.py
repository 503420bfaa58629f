"""Summaries of runs."""

import math
from dataclasses import dataclass, field

from tuner.simulation.bounds import at_each_look, betting_bound, lower_bound, upper_bound

PERCENTILES = (0, 1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 100)


@dataclass(frozen=True)
class Tally:
    """The runs of one configuration on one scenario."""

    runs: int
    correct: float  # the sum of their scores
    capped: int
    mean_samples: float
    mean_samples_se: float
    median_samples: float
    p95_samples: float
    percentiles: tuple[int, ...] = ()  # of the samples, at `PERCENTILES`
    # Of contextual runs, which are not simply right or wrong:
    variance: float | None = None  # of their scores
    mean_regret: float | None = None
    mean_regret_se: float | None = None
    # Of runs in rounds:
    mean_rounds: float | None = None
    median_rounds: float | None = None
    p95_rounds: float | None = None
    most_rounds: float | None = None
    # At how many numbers of runs it might have ended, depending on how they went:
    looks: int = field(default=1, kw_only=True)

    @property
    def failures(self) -> float:
        return self.runs - self.correct

    @property
    def accuracy(self) -> float:
        return self.correct / self.runs

    def accuracy_low(self, confidence: float) -> float:
        """The bound that certificates stand on."""
        if self.variance is None:
            return lower_bound(self.correct, self.runs, at_each_look(confidence, self.looks))
        return betting_bound(self.accuracy, self.variance, self.runs, confidence)

    @property
    def worth(self) -> float:
        """Roughly how many runs that are right or wrong would tell as much as one of these."""
        if self.variance is None:
            return 1
        most = max(self.accuracy * (1 - self.accuracy), 1e-3)
        return max(most * self.runs / (self.runs * self.variance + most / 4), 1)

    @property
    def log_odds(self) -> tuple[float, float]:
        """The empirical log-odds of an error, and its variance."""
        failures, correct = self.failures * self.worth + 0.5, self.correct * self.worth + 0.5
        return math.log(failures / correct), 1 / failures + 1 / correct

    def likely_accuracy(self, confidence: float) -> tuple[float, float]:
        """A lower and an upper bound. For scored runs they are narrow, but only approximate."""
        counts = self.correct * self.worth, self.runs * self.worth
        return lower_bound(*counts, confidence), upper_bound(*counts, confidence)
