"""All that a tally needs of many runs, without an entry for each."""

import math

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.tally import PERCENTILES, Tally


class Ledger:
    """Counts runs by their length, so that percentiles stay exact while memory stays small.

    Contextual runs are slow and few, and each keeps its score and regret.
    """

    def __init__(self, scored: bool) -> None:
        self.runs = 0
        self._scored = scored
        self._correct, self._capped = 0.0, 0
        self._lengths: Integers = np.zeros(0, np.int64)  # distinct, in rising order
        self._counts: Integers = np.zeros(0, np.int64)
        self._scores: Floats = np.zeros(0)
        self._regrets: Floats = np.zeros(0)

    def add(self, outcomes: Outcomes) -> None:
        self.runs += len(outcomes)
        self._correct += float(outcomes.scores.sum())
        self._capped += int(outcomes.capped.sum())
        lengths = np.concatenate([self._lengths, outcomes.samples])
        self._lengths, places = np.unique(lengths, return_inverse=True)
        counts = np.concatenate([self._counts, np.ones_like(outcomes.samples)])
        self._counts = np.bincount(places, counts).astype(np.int64)
        if self._scored:
            self._scores = np.concatenate([self._scores, outcomes.scores])
            self._regrets = np.concatenate([self._regrets, outcomes.regrets])

    def tally(self) -> Tally:
        mean = float(np.average(self._lengths, weights=self._counts))
        variance = float(np.average((self._lengths - mean) ** 2, weights=self._counts))
        median, p95, *percentiles = self._percentiles([50, 95, *PERCENTILES])
        return Tally(
            self.runs,
            float(self._scores.sum()) if self._scored else self._correct,
            self._capped,
            mean,
            self._standard_error(variance),
            float(median),
            float(p95),
            tuple(map(round, percentiles)),
            float(self._scores.var()) if self._scored else None,
            float(self._regrets.mean()) if self._scored else None,
            self._standard_error(float(self._regrets.var())) if self._scored else None,
        )

    def _standard_error(self, variance: float) -> float:
        return math.sqrt(variance / max(self.runs - 1, 1))

    def _percentiles(self, levels: list[int]) -> Floats:
        """As `numpy.percentile` gives them: linear between the two nearest ranks."""
        ranks = (self.runs - 1) * np.array(levels) / 100
        nearest = [np.floor(ranks), np.ceil(ranks)]
        below, above = self._lengths[np.searchsorted(self._counts.cumsum(), nearest, "right")]
        return np.asarray(below + (above - below) * (ranks % 1))
