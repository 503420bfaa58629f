"""What the deciders whose logs have a row for each pull share."""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from tuner.errors import InputError, suggest
from tuner.live import checks
from tuner.live.arguments import Context
from tuner.live.decider import Decider, Pull
from tuner.live.decision import Estimate
from tuner.live.log import Log
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.tuned import Tuned


class PullDecider(Decider):
    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        setup.refuse_all_but(["arm", "reward"], "A rule that does not run in rounds")
        if not setup.arms:
            setup = setup.with_arms(tuned.encoding.arms if tuned.encoding else None)
        super().__init__(tuned, setup)
        self.log = Log(setup, self.features)
        self.log.file.refresh()

    @property
    def features(self) -> list[str]:
        """The log's columns besides the arm and the reward."""
        return []

    def read_context(self, context: Context | None) -> list[float]:
        self.refuse_context(context)
        return []

    def ask(self, requests: int, context: Context | None) -> list[Pull]:
        features = self.read_context(context)
        with self.log.file.changing():
            arms = self.position(requests, None if context is None else features).pulls
            return [self._pull(self.log.request(arm, features)) for arm in arms]

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        with self.log.file.changing():
            rows = self.rows_of(pulls)  # all are checked before any is changed
            for pull, row, reward in zip(pulls, rows, rewards, strict=True):
                self.log.fill(
                    self.log.request(self.places[str(pull)]) if row is None else row, reward
                )

    def pending(self) -> list[Pull]:
        self.log.file.refresh()
        return [self._pull(row) for row in self.log.pending]

    def doubts(self) -> dict[str, str]:
        log, covers = self.log, self.tuned.covers
        log.file.refresh()
        doubts = super().doubts()
        if covers:
            for row in log.extremes:
                doubts.update(checks.range_doubts(covers, log.rewards[row], log.file.place(row)))
        return doubts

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

    def _pull(self, row: int) -> Pull:
        pull = Pull(self.arms[self.log.arms[row]])
        pull.row = row
        return pull

    def rows_of(self, pulls: Sequence[object]) -> list[int | None]:
        """The pending row that each result fills, or None if it needs a new one."""
        pending = {row: self.arms[self.log.arms[row]] for row in self.log.pending}
        for pull in pulls:
            if str(pull) not in self.places:
                raise InputError(f"There is no arm {pull!r}. {suggest(pull, self.arms[:50])}")
            if isinstance(pull, Pull) and pending.pop(pull.row, None) != pull:
                raise InputError(f"That pull of {pull} is not pending. Was it reported already?")
        queues: dict[str, deque[int]] = defaultdict(deque)
        for row, name in pending.items():
            queues[name].append(row)
        return [
            p.row if isinstance(p, Pull) else queues[str(p)].popleft() if queues[str(p)] else None
            for p in pulls
        ]
