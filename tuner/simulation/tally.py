"""The summary of one configuration's runs on one scenario, which is what a study stores.

Each run has a *score* from 0 to 1, and the *accuracy* is the mean score. A *counted* run scores 1
if it is right and 0 if not. A *scored* run scores its chance of being right: the probability that
its answer is right, given the rewards that it saw. That has the same mean as the 0 or 1, and varies
less. A *graded* run, such as one with contexts, gives many answers, and scores the share that are
right. A `Ledger` collects the runs, and makes their `Tally`.
"""

import math
from dataclasses import KW_ONLY, dataclass

from tuner.simulation.bounds import angle, betting_bound, efficiency, lower_bound, upper_bound

PERCENTILES = (0, 1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 100)
# Fewer scored runs than counted ones give the same precision. Their number is cut by at most this
# factor, since the runs must also measure the mean cost.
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
    # A certification decides from the results when to stop, so it tends to stop on a lucky streak,
    # and an ordinary confidence bound would be too high. It stores here a lower bound on the
    # accuracy that is valid despite that.
    sequential_low: float | None = None
    # A user's simulator may have a named constraint, which limits the mean or a quantile of a
    # number that it returns. These fields then have the constraint's own δ (it is met if the mean
    # score is at least 1 − δ), the measured mean or quantile, and the number's standard deviation.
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
        mean of the runs' chances then has digits, as in 99.9999%, that cannot be trusted.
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

        It is usually minus the accuracy. But named constraints each have their own δ. For those, it
        is how far the error rate is above δ, on a scale that is proportional to standard errors.
        """
        if self.delta is None:
            return -self.accuracy
        return (angle(1 - self.accuracy) - angle(self.delta)) * math.sqrt(self.efficiency)

    def runs_for_cost(self, error: float, scenarios: int) -> float:
        """Return the runs needed for the study's cost to have the relative standard `error`.

        That cost is an average over several scenarios, whose number is `scenarios`, and which are
        taken to be as noisy as this one.
        """
        noise = self.mean_samples_se / (error * abs(self.mean_samples) or 1)
        return self.runs * noise**2 / scenarios

    @property
    def log_odds(self) -> tuple[float, float]:
        """The log-odds of an error and their variance, from counts that are each raised by ½."""
        counted = self.runs * self.efficiency
        failures, correct = counted * (1 - self.accuracy) + 0.5, counted * self.accuracy + 0.5
        return math.log(failures / correct), 1 / failures + 1 / correct

    def likely_accuracy(self, confidence: float) -> tuple[float, float]:
        """Return a lower and an upper bound on the accuracy, each with this `confidence`.

        For counted runs they are exact. For others they are only approximate, but the lower one is
        usually closer to the accuracy than `accuracy_low` is.
        """
        counted = self.runs * self.efficiency
        counts = self.accuracy * counted, counted
        return lower_bound(*counts, confidence), upper_bound(*counts, confidence)
