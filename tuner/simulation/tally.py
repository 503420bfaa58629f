"""The summary of one configuration's runs on one scenario, which is what a study stores.

Each run has a *score* from 0 to 1, and the *accuracy* is the mean score. A *counted* run scores 1
if it is right and 0 if not. A *scored* run is judged by its chance of being right, which has the
same mean and varies less. A *graded* run, such as one with contexts, gives many answers, and scores
the share that are right. A `Ledger` makes the tallies.
"""

import math
from dataclasses import KW_ONLY, dataclass

from tuner.simulation.bounds import angle, betting_bound, efficiency, lower_bound, upper_bound

PERCENTILES = (0, 1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 100)
# Scored runs are never cut by more than this factor, since the mean cost needs its runs too.
MOST_SAVING = 8


@dataclass(frozen=True)
class Tally:
    """The summary statistics of some runs. A field that does not apply to them is None."""

    runs: int
    # This many runs were right. For graded runs, it is the sum of their scores.
    correct: float
    # This many runs reached `max_samples` without an answer.
    capped: int
    # These describe the runs' numbers of samples, which for a user's simulator are its costs.
    mean_samples: float
    mean_samples_se: float
    median_samples: float
    p95_samples: float
    # These are the percentiles of the samples, at the levels in `PERCENTILES`.
    percentiles: tuple[int, ...] = ()
    # This is the variance of the runs' scores, unless they are only counted.
    variance: float | None = None
    # With contexts, the regret is how far the chosen arms' means fall short of the best.
    mean_regret: float | None = None
    mean_regret_se: float | None = None
    # If samples arrive in rounds, these describe how many rounds the runs took.
    mean_rounds: float | None = None
    median_rounds: float | None = None
    p95_rounds: float | None = None
    most_rounds: float | None = None
    _: KW_ONLY
    # For scored runs, this is the sum of their chances of being right.
    chances: float | None = None
    # A certification stops as soon as it has passed, which makes an ordinary bound invalid. It
    # stores its own lower bound on the accuracy here.
    sequential_low: float | None = None
    # A simulator's named constraint adds its own δ, the measured mean or quantile of its measure,
    # and that measure's standard deviation.
    delta: float | None = None
    value: float | None = None
    deviation: float | None = None

    @property
    def accuracy(self) -> float:
        """The mean score, which is the best estimate of the share of right answers."""
        return (self.correct if self.chances is None else self.chances) / self.runs

    @property
    def failures(self) -> float:
        """The number of runs that were not right, or for scored runs its expected value."""
        return self.runs - (self.correct if self.chances is None else self.chances)

    @property
    def shown_accuracy(self) -> float:
        """The accuracy to show, which is 1 if no run failed and hardly any was expected to.

        An error rate far below 1 in `runs` comes from rare runs that were probably not met. The
        chances then give digits, as in 99.9999%, that cannot be trusted.
        """
        return 1.0 if self.failures < 0.1 and self.correct == self.runs else self.accuracy

    @property
    def is_graded(self) -> bool:
        """Whether a run gives many answers, and so cannot be counted as right or wrong."""
        return self.variance is not None and self.chances is None

    def accuracy_low(self, confidence: float) -> float:
        """Return a rigorous lower confidence bound on the accuracy.

        A certification's own bound is returned as it is. Its confidence is higher than the study's,
        because several attempts at a certificate share the allowed risk.
        """
        if self.sequential_low is not None:
            return self.sequential_low
        if self.variance is None:
            return lower_bound(self.correct, self.runs, confidence)
        return betting_bound(self.accuracy, self.variance, self.runs, confidence)

    @property
    def efficiency(self) -> float:
        """The rough number of counted runs that would tell as much as one of these runs."""
        if self.variance is None:
            return 1
        if self.is_graded:
            # A mean of many answers has no rare outliers, so less unseen variance is assumed.
            unseen = max(self.accuracy * (1 - self.accuracy), 1e-3) / 4
            return efficiency(min(self.accuracy, 0.999), self.variance, self.runs, unseen)
        return efficiency(self.accuracy, self.variance, self.runs)

    @property
    def saving(self) -> float:
        """The factor by which scored runs can be fewer than counted ones, for equal precision."""
        return 1 if self.chances is None else min(self.efficiency, MOST_SAVING)

    @property
    def shortfall(self) -> float:
        """A number by which to rank a study's tallies, with the largest closest to failing.

        Named constraints each have their own δ, so their distances from it are put on a common
        scale, which is proportional to standard errors.
        """
        if self.delta is None:
            return -self.accuracy
        return (angle(1 - self.accuracy) - angle(self.delta)) * math.sqrt(self.efficiency)

    def runs_for_cost(self, error: float, scenarios: int) -> float:
        """Return the runs needed for the study's cost to have the relative standard `error`.

        That cost is an average over so many `scenarios`, which are taken to be as noisy as this
        one.
        """
        noise = self.mean_samples_se / (error * abs(self.mean_samples) or 1)
        return self.runs * noise**2 / scenarios

    @property
    def log_odds(self) -> tuple[float, float]:
        """The log-odds of an error and their variance, with half a run added to each count."""
        counted = self.runs * self.efficiency
        failures, correct = counted * (1 - self.accuracy) + 0.5, counted * self.accuracy + 0.5
        return math.log(failures / correct), 1 / failures + 1 / correct

    def likely_accuracy(self, confidence: float) -> tuple[float, float]:
        """Return a lower and an upper bound on the accuracy, each with this `confidence`.

        Unless the runs are counted, these are narrower than `accuracy_low`, but only approximate.
        """
        counted = self.runs * self.efficiency
        counts = self.accuracy * counted, counted
        return lower_bound(*counts, confidence), upper_bound(*counts, confidence)
