"""What the deciders share whose rounds come down to each arm's count, mean and variance."""

from collections.abc import Sequence

import numpy as np

from tuner.core.arrays import Floats
from tuner.live import checks
from tuner.live.rounds.base import Played, RoundsDecider
from tuner.live.rounds.intervals import paired
from tuner.live.rounds.recheck import Conditions, recheck
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.rounds.feed import MEAN
from tuner.sampling.rounds.replay import Replay, replay_totals
from tuner.sampling.tuned import Tuned


class SummaryDecider(RoundsDecider):
    """Totals are (rounds, arms, 3), with means in the user's sign."""

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        super().__init__(tuned, setup)
        self.arms_to_cover = None

    def replay(self, totals: Floats) -> Replay:
        tuned, seen = self.tuned, totals.copy()
        seen[:, :, MEAN] = oriented(seen[:, :, MEAN], tuned.direction)
        return replay_totals(tuned.configuration, self.terms, tuned.max_samples, seen, self.control)

    def summary(
        self, run: Replay, totals: Floats, numbers: Sequence[int], labels: Sequence[str]
    ) -> Played:
        """Of the rounds that `run` has used."""
        is_alive = np.arange(run.rounds)[:, None] < np.where(run.dropped_in, run.dropped_in, np.inf)
        counts, means, variances = totals.transpose(2, 0, 1) * is_alive
        freedom = np.maximum(counts - 1, 0)
        noise = float((freedom * variances).sum() / max(freedom.sum(), 1))
        return Played(
            run,
            counts,
            means,
            paired(counts, means, variances, self.reference(run)),
            2 * noise,
            are_rates(counts, means, variances),
            list(numbers),
            list(labels),
            run.rounds + 1,
            dict.fromkeys(run.survivors, run.wanted) if run.status == "continue" else {},
        )

    def check_the_answer(self, played: Played) -> None:
        if played.run.status != "done" or not played.run.rounds:
            return
        counts, variance = played.counts, played.variance / 2
        if not variance and not np.ptp(played.means[counts > 0]):
            played.doubts.update(checks.blank_doubts(played.run.spent))
            return
        sizes = counts.sum(axis=1) / ((counts > 0).sum(axis=1) if self.rounds.per_arm else 1)
        means = (counts * played.means).sum(axis=0) / played.samples
        rate = float(np.average(means, weights=played.samples)) if played.are_rates else None
        met = Conditions(len(self.arms), float(sizes.mean()), variance**0.5, rate)
        if found := recheck(self.tuned, met, self.tuned.tolerance or float(np.ptp(means))):
            holds, words = found
            if holds:
                played.notes.append(words)
            else:
                played.doubts["conditions"] = words


def are_rates(counts: Floats, means: Floats, variances: Floats) -> bool:
    squares = np.maximum(counts - 1, 0) * variances
    return bool(np.all(abs(squares - counts * means * (1 - means)) <= 1e-6 * counts))
