"""What the deciders share whose results arrive one by one, through `ask` and `tell`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuner.live import checks
from tuner.live.decider import Call, Decider, Position
from tuner.live.decision import Decision, Estimate
from tuner.live.pull_log import Pull, PullLog
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.tuned import Tuned


class PullDecider(Decider):
    how_to_go_on = "This rule does not run in rounds. Use ask and tell, or run."

    def __init__(self, tuned: Tuned, setup: Setup, features: Sequence[str] = ()) -> None:
        if not setup.arms:
            setup = setup.with_arms(tuned.encoding.arms if tuned.encoding else [])
        super().__init__(tuned, setup)
        self.log = PullLog(setup, features)

    def ask(self, requests: int, features: Sequence[float] = ()) -> list[Pull]:
        with self.log.file.changing():  # the arms are chosen while other processes are locked out
            arms = self.position(requests, features).pulls
            return [self.log.pull(self.log.request(arm, features)) for arm in arms]

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        self.log.tell(pulls, rewards)

    def pending(self) -> list[Pull]:
        self.log.file.refresh()
        return [self.log.pull(row) for row in self.log.pending]

    def begin_run(self) -> None:
        if self.position().status == "continue":
            self.log.file.check_writable()

    def next_calls(self, jobs: int, busy: Sequence[Call]) -> list[Call]:
        """A batch at a time, and the pending pulls first."""
        if busy:
            return []
        if pulls := self.pending():
            return pulls[:jobs] if self.position().status == "continue" else []
        return self.ask(jobs)

    def doubts(self) -> dict[str, str]:
        self.log.file.refresh()
        strays = checks.range_doubts(self.tuned.covers, self.log.extremes, self.log.file.place)
        return super().doubts() | dict(strays)

    def decision(self, position: Position) -> Decision:
        return replace(
            super().decision(position),
            pull=dict(sorted(Counter(self.arms[arm] for arm in position.pulls).items())),
            pending=len(self.log.pending),
            asks_for_pulls=True,
        )

    def estimates(self) -> list[Estimate]:
        arms, rewards = self.log.received()
        counts = np.bincount(arms, minlength=len(self.arms)).tolist()
        sums = np.bincount(arms, rewards, len(self.arms)).tolist()
        rows = [
            Estimate(name, count, total / count if count else None)
            for name, count, total in sorted(zip(self.arms, counts, sums, strict=True))
        ]
        direction = self.tuned.direction
        return sorted(rows, key=lambda r: (not r.samples, -oriented(r.mean or 0, direction)))
