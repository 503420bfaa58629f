"""Runs a rule that samples in rounds on a log with a row for each pull, as `ask` and `tell` write.

Such a rule expects each round's totals (the count, mean and variance of the rewards) for every
survivor, which is an arm that it has not dropped. So the survivors are pulled in turn. A round
takes equally many unused rewards from each survivor, in the order of their requests. The arms of a
round were thus pulled at about the same time, and a trend affects them alike.

Users sometimes enter a batch of rewards in sorted order, such as all successes and then all
failures. If the log looks like that, a round ends only where a batch seems to end.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Floats
from tuner.live.decider import Position
from tuner.live.pulls.data import Pulls
from tuner.live.pulls.decider import PullDecider
from tuner.live.pulls.order import ends_of_batches, looks_sorted, order_warnings
from tuner.live.rounds.decider import RoundsDecider
from tuner.live.rounds.played import Played, replay
from tuner.live.rounds.recheck import check_the_answer
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned

# If rewards drift, the answer is withheld when one arm of the last round has had more than this
# many times the pulls of another.
_IN_STEP = 1.2


class InRoundsDecider(RoundsDecider, PullDecider):
    """Cuts the pulls into rounds, and runs the rule on the totals of those rounds."""

    is_simulated_anew = True

    def __init__(self, tuned: Tuned, setup: Setup, pulls: Pulls) -> None:
        super().__init__(tuned, setup, pulls)
        self._restart(is_sorted=False)

    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        """Return how far the rule gets. Each next pull goes to the least pulled survivor."""
        position, run = super().position(), self.played().run
        if run.status != "continue":
            return position
        queue, pulls = sorted((len(self._rewards[arm]), arm) for arm in run.survivors), []
        for _ in range(requests):
            pulled, arm = queue[0]
            heapq.heapreplace(queue, (pulled + 1, arm))
            pulls.append(arm)
        return replace(position, pulls=pulls)

    def _restart(self, is_sorted: bool) -> None:
        """Forget all rounds. `is_sorted` says whether the log's batches look sorted."""
        # `_start` is the index, among each survivor's rewards, at which the next round starts.
        self._is_sorted, self._start = is_sorted, 0
        self._totals = np.zeros((0, len(self.arms), 3))
        self._run = replay(self.tuned, self._totals, self.control)
        self._latest = Played.of_totals(self._run, self._totals, self.control)

    def _play(self) -> Played:
        """Add each further round that the pulls complete.

        If batches are sorted, all rounds are cut anew, since new rewards can change where the
        batches seem to end.
        """
        self._rewards = self.pulls.by_arm()
        if self._is_sorted:
            self._restart(is_sorted=False)
        if not self._end_of_round():
            return self._latest
        if looks_sorted(*self.pulls.received()):
            self._restart(is_sorted=True)
        while end := self._end_of_round():
            entry = np.zeros((1, len(self.arms), 3))
            rewards = np.array(
                [self._rewards[arm][self._start : end] for arm in self._run.survivors]
            )
            entry[0, self._run.survivors] = _totals_of(rewards)
            self._start, self._totals = end, np.concatenate([self._totals, entry])
            self._run = replay(self.tuned, self._totals, self.control)
        self._latest = Played.of_totals(self._run, self._totals, self.control)
        if self._is_sorted:
            self._latest.notes.append("Each batch looks sorted, so rounds end where batches do.")
        check_the_answer(self.tuned, self._latest)
        if self._run.status == "done":
            self._check_the_pace()
        return self._latest

    def _end_of_round(self) -> int | None:
        """Return where the next round ends among each survivor's rewards, or None if incomplete."""
        by_arm = [self._rewards[arm] for arm in self._run.survivors]
        end, shortest = self._start + self._run.wanted, min(map(len, by_arm))
        if self._run.status != "continue" or end > shortest:
            return None
        if self._is_sorted:  # Part of a sorted batch is no random sample, so take it whole.
            ends = ends_of_batches(by_arm)
            end = int(ends[ends >= end].min(initial=shortest))
        return None if any(np.isnan(own[self._start : end]).any() for own in by_arm) else end

    def _check_the_pace(self) -> None:
        """Warn if rewards drift and the survivors were not pulled in turn."""
        pulled = [len(self._rewards[arm]) for arm in np.flatnonzero(self._latest.counts[-1])]
        is_uneven = max(pulled) > _IN_STEP * min(pulled)
        if is_uneven and "drift" in dict(order_warnings(*self.pulls.received())):
            self._latest.failed_checks["pace"] = (
                "The rewards drift, and the arms were not pulled equally often, so a trend looks "
                "like a gap between them. Add a column with each row's day, and name it with "
                "--round COLUMN."
            )


def _totals_of(rewards: Floats) -> Floats:
    """Return each arm's count, mean and variance, from a row of rewards for each arm."""
    count = rewards.shape[1]
    variances = rewards.var(axis=1) * count / max(count - 1, 1)
    return np.column_stack([np.full(len(rewards), count), rewards.mean(axis=1), variances])
