"""Finds the answer or the next pulls of a sequential rule, which chooses one pull at a time.

The rule is replayed: it is run from its start on each arm's logged rewards, until it stops or needs
a reward that the log lacks.
"""

from collections.abc import Sequence

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import SimulationError
from tuner.live import checks
from tuner.live.decider import Position
from tuner.live.pulls.decider import PullDecider
from tuner.live.pulls.order import order_warnings
from tuner.problems.direction import oriented
from tuner.sampling.sequential.replay import PullReplay, replay

# The checks of order and noise read only the log's first pulls. Their number is that of all pulls,
# rounded down to this many significant binary digits, so in a long log it grows in steps of 3% to
# 6%.
_SIGNIFICANT_BITS = 5


class SequentialDecider(PullDecider):
    """Replays a sequential rule, and checks the order and the noise of the rewards."""

    # `_findings` caches the warnings of those checks. `_examined` has the number of pulls that were
    # checked, and how many of them were pending, that is, still without a reward.
    _examined: tuple[int, int] | None = None
    _findings: dict[str, str]

    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        self.check([(f"{place}: the reward", x) for place, x in self.pulls.extremes])
        by_arm = [oriented(own, self.tuned.direction) for own in self.pulls.by_arm()]
        run = self._replay(by_arm, requests)
        if run.status != "continue":
            return self._ending(run, by_arm)

        # The replay lists the pulls whose rewards it lacks, and some of those have been requested
        # already. For each arm, keep only the pulls beyond the number that the log has, in the
        # rule's order.
        wanted = (run.counts - [len(own) for own in by_arm]).tolist()
        pulls = []
        for arm in reversed(run.pulls[run.used :].tolist()):
            if wanted[arm] > 0:
                wanted[arm] -= 1
                pulls.append(arm)
        return Position(run.status, run.used, pulls[::-1])

    def failed_checks(self) -> dict[str, str]:
        """Return the warnings, with those about the rewards' order and noise.

        Those two checks read every reward, so they are repeated only once the log has grown by a
        few percent.
        """
        failed_checks, pulls, covers = super().failed_checks(), self.pulls, self.tuned.covers
        step = 1 << max(len(pulls.arms).bit_length() - _SIGNIFICANT_BITS, 0)
        rows = len(pulls.arms) // step * step
        examined = rows, sum(row < rows for row in pulls.pending)
        if examined != self._examined:
            received = pulls.received(rows)
            self._findings = dict(order_warnings(*received))
            if covers:
                self._findings.update(checks.noise_warnings(covers, len(self.arms), *received))
            self._examined = examined
        return failed_checks | self._findings

    def _replay(self, by_arm: Sequence[Floats], requests: int) -> PullReplay:
        """Replay the rule. If the user wrote the rule and it raises, raise `SimulationError`."""
        rule = self.tuned.configuration
        tolerance, cap = self.tuned.tolerance, self.tuned.max_samples
        try:
            return replay(rule, by_arm, tolerance, cap, requests, True, self.setup.seed)
        except Exception as error:
            if not rule.algorithm.code:
                raise
            raise SimulationError(
                f"The rule failed, with {type(error).__name__}: {error}."
            ) from None

    def _ending(self, run: PullReplay, by_arm: Sequence[Floats]) -> Position:
        """Return the outcome for a rule that has answered, or has reached `max_samples`."""
        used = {arm: own[: run.counts[arm]] for arm, own in enumerate(by_arm) if run.counts[arm]}
        means = {arm: own.mean() for arm, own in used.items()}
        tied, failed_checks = [arm for arm in means if means[arm] == means.get(run.leader)], {}
        if len(used) > 1 and not np.ptp(np.concatenate(list(used.values()))):
            failed_checks = dict(checks.blank_warnings(run.used))
        tied = tied if len(tied) > 1 else []
        if run.status == "done":
            return Position(
                run.status, run.used, chosen=[run.leader], tied=tied, failed_checks=failed_checks
            )
        shortlist = checks.shortlist(*self.pulls.received(), self.tuned.direction)
        return Position(
            run.status, run.used, shortlist=shortlist, tied=tied, failed_checks=failed_checks
        )
