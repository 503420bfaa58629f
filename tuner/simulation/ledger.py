"""Keeps the runs of one configuration on one scenario as they come in, and summarises them.

The summary is a `Tally`. A run's *score* is 1 if it was right and 0 if not. A *graded* run gives
many answers, and scores the share that are right. Some simulations also compute each run's
*chance*: the probability that its answer is right, given the rewards that it saw. That has the same
mean as the score and varies less.

A resumed study replays some runs and compares their tallies with the stored ones, bit for bit. So
the order of the arithmetic below must not change.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.simulation.constraints import Constraint, normal_score
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.tally import PERCENTILES, Tally

# `_agree` checks the runs' chances against the count of right answers. If the chances are sound, it
# rejects them with at most this probability.
_FALSE_ALARM_RATE = 1e-4


class Ledger:
    """The outcomes so far, in the order of their runs, as a certificate's test needs them.

    A user's simulator returns named numbers, called measures, and a `constraint` limits one of
    them. With a `constraint`, the scores are made from the measure in that `column` of the
    outcomes.
    """

    def __init__(
        self, is_graded: bool, constraint: Constraint | None = None, column: int = 0
    ) -> None:
        self._is_graded, self.constraint, self._column = is_graded, constraint, column
        self._outcomes = replace(Outcomes.blank(0), measures=np.zeros(0))

    @property
    def runs(self) -> int:
        return len(self._outcomes)

    @property
    def scores(self) -> Floats:
        return self._outcomes.scores

    @property
    def chances(self) -> Floats:
        return self._outcomes.chances

    def add(self, outcomes: Outcomes) -> None:
        """Append the next runs. Of a simulator's measures, only the constraint's own is kept."""
        scores, values = outcomes.scores, np.zeros(0)
        if self.constraint:
            values = outcomes.measures[:, self._column]
            scores = self.constraint.scores(values)
        new = replace(outcomes, scores=scores, measures=values)
        self._outcomes = Outcomes.joined([self._outcomes, new])

    def tally(self) -> Tally:
        """Sum up all runs so far."""
        outcomes = self._outcomes
        figures: dict[str, Any] = {"correct": float(self.scores.sum())}
        if self._is_graded:
            figures["variance"] = float(self.scores.var())
            figures["mean_regret"] = float(outcomes.regrets.mean())
            figures["mean_regret_se"] = self._standard_error(float(outcomes.regrets.var()))
        elif self.constraint:
            figures |= self._figures_under(self.constraint)
        elif len(self.chances) and _agree(figures["correct"], self.chances):
            figures |= {"variance": float(self.chances.var()), "chances": float(self.chances.sum())}
        if len(outcomes.rounds):
            mean, _, (median, p95, most) = _statistics(outcomes.rounds, [50, 95, 100])
            figures.update(mean_rounds=mean, median_rounds=median, p95_rounds=p95, most_rounds=most)
        mean, variance, (median, p95, *rest) = _statistics(outcomes.samples, [50, 95, *PERCENTILES])
        return Tally(
            runs=self.runs,
            capped=int(outcomes.capped.sum()),
            mean_samples=mean,
            mean_samples_se=self._standard_error(variance),
            median_samples=median,
            p95_samples=p95,
            percentiles=tuple(map(round, rest)),
            **figures,
        )

    def _figures_under(self, constraint: Constraint) -> dict[str, float]:
        """Return the fields of a tally that depend on a simulator's named constraint."""
        values = self._outcomes.measures
        value, deviation = values.mean(), float(values.std())
        if constraint.quantile is not None:
            value = np.quantile(values, constraint.quantile, method="inverted_cdf")
        figures = {"delta": constraint.delta, "value": float(value), "deviation": deviation}
        if constraint.is_normal:
            score = normal_score(float(self.scores.mean()), deviation)
            # Here the score is the share of runs that would be within the limit if the measure were
            # normally distributed. If the mean is near the limit, that estimate is as precise as
            # counting those runs among π/2 times as many runs.
            figures.update(correct=self.runs * score, variance=score * (1 - score) * 2 / math.pi)
        elif not np.isin(self.scores, (0, 1)).all():
            figures["variance"] = float(self.scores.var())
        return figures

    def _standard_error(self, variance: float) -> float:
        return math.sqrt(variance / max(self.runs - 1, 1))


def _agree(correct: float, chances: Floats) -> bool:
    """Say whether so many right answers are plausible, if each run was right with its chance.

    The chances assume that a rule knows nothing but its rewards. If it somehow knew more, they
    would be wrong, and only the count could be trusted. The test uses Bernstein's inequality, which
    bounds how far a sum of independent outcomes is likely to lie from its mean.
    """
    variance = float((chances * (1 - chances)).sum())
    level = math.log(2 / _FALSE_ALARM_RATE)
    return abs(correct - float(chances.sum())) <= math.sqrt(2 * variance * level) + 2 * level / 3


def _statistics(lengths: Integers, levels: list[int]) -> tuple[float, float, list[float]]:
    """Return the mean and the variance of the runs' `lengths`, and their percentiles at `levels`.

    A percentile is interpolated between the two nearest ranks, as in `numpy.percentile`.
    """
    distinct, counts = np.unique(lengths, return_counts=True)
    mean = float((distinct * counts.astype(float)).sum() / len(lengths))
    variance = float(((distinct - mean) ** 2 * counts).sum() / len(lengths))
    ranks = (len(lengths) - 1) * np.array(levels) / 100
    nearest = [np.floor(ranks), np.ceil(ranks)]
    below, above = distinct[np.searchsorted(counts.cumsum(), nearest, "right")]
    return mean, variance, (below + (above - below) * (ranks % 1)).tolist()
