"""All that a tally needs of many runs, without an entry for each."""

import math

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.tally import PERCENTILES, Tally


class Ledger:
    """Graded runs are slow and few, so each keeps its score and regret."""

    def __init__(self, scored: bool) -> None:
        self.runs = 0
        self._scored = scored
        self._correct, self._capped = 0.0, 0
        self._samples, self._rounds = _Lengths(), _Lengths()
        self._scores: Floats = np.zeros(0)
        self._regrets: Floats = np.zeros(0)

    def add(self, outcomes: Outcomes) -> None:
        self.runs += len(outcomes)
        self._correct += float(outcomes.scores.sum())
        self._capped += int(outcomes.capped.sum())
        self._samples.add(outcomes.samples)
        if len(outcomes.rounds):
            self._rounds.add(outcomes.rounds)
        if self._scored:
            self._scores = np.concatenate([self._scores, outcomes.scores])
            self._regrets = np.concatenate([self._regrets, outcomes.regrets])

    def tally(self) -> Tally:
        mean, variance = self._samples.moments()
        median, p95, *percentiles = self._samples.percentiles([50, 95, *PERCENTILES])
        rounds = self._rounds
        return Tally(
            self.runs,
            float(self._scores.sum()) if self._scored else self._correct,
            self._capped,
            mean,
            self._standard_error(variance),
            median,
            p95,
            tuple(map(round, percentiles)),
            float(self._scores.var()) if self._scored else None,
            float(self._regrets.mean()) if self._scored else None,
            self._standard_error(float(self._regrets.var())) if self._scored else None,
            *(
                [rounds.moments()[0], *rounds.percentiles([50, 95, 100])]
                if len(rounds.counts)
                else []
            ),
        )

    def _standard_error(self, variance: float) -> float:
        return math.sqrt(variance / max(self.runs - 1, 1))


class _Lengths:
    """Counts runs by their length, so that percentiles stay exact while memory stays small."""

    def __init__(self) -> None:
        self.lengths: Integers = np.zeros(0, np.int64)  # distinct, in rising order
        self.counts: Integers = np.zeros(0, np.int64)

    def add(self, lengths: Integers) -> None:
        self.lengths, places = np.unique(
            np.concatenate([self.lengths, lengths]), return_inverse=True
        )
        counts = np.concatenate([self.counts, np.ones_like(lengths)])
        self.counts = np.bincount(places, counts).astype(np.int64)

    def moments(self) -> tuple[float, float]:
        runs = self.counts.sum()
        mean = float((self.lengths * self.counts.astype(float)).sum() / runs)
        return mean, float(((self.lengths - mean) ** 2 * self.counts).sum() / runs)

    def percentiles(self, levels: list[int]) -> list[float]:
        """As `numpy.percentile` gives them: linear between the two nearest ranks."""
        ranks = (self.counts.sum() - 1) * np.array(levels) / 100
        nearest = [np.floor(ranks), np.ceil(ranks)]
        below, above = self.lengths[np.searchsorted(self.counts.cumsum(), nearest, "right")]
        return list(map(float, below + (above - below) * (ranks % 1)))
