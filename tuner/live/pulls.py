"""A log with a row for each pull, as `ask` and `tell` use it."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

import numpy as np

from tuner.errors import InputError, suggest
from tuner.live import checks
from tuner.live.arguments import Context
from tuner.live.decider import Call, Decider, Pull
from tuner.live.decision import Estimate
from tuner.live.log import Log
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.tuned import Covered, Tuned


class Pulls:
    def __init__(self, setup: Setup, features: Sequence[str] = ()) -> None:
        self.arms, self.places = setup.arms, setup.places
        self.log, self._has_contexts = Log(setup, features), bool(features)
        self.log.file.refresh()

    def ask(self, choose: Callable[[], list[int]], features: Sequence[float] = ()) -> list[Pull]:
        """The arms are chosen while other processes are locked out."""
        with self.log.file.changing():
            return [self._pull(self.log.request(arm, features)) for arm in choose()]

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        with self.log.file.changing():
            rows = self._rows_of(pulls)  # all are checked before any is changed
            if self._has_contexts and None in rows:
                raise InputError("That arm has no pending pull. Call ask(context=…) first.")
            for pull, row, reward in zip(pulls, rows, rewards, strict=True):
                self.log.fill(
                    self.log.request(self.places[str(pull)]) if row is None else row, reward
                )

    def pending(self) -> list[Pull]:
        self.log.file.refresh()
        return [self._pull(row) for row in self.log.pending]

    def range_doubts(self, covers: Covered | None) -> checks.Doubts:
        log = self.log
        log.file.refresh()
        for row in log.extremes if covers else []:
            assert covers
            yield from checks.range_doubts(covers, log.rewards[row], log.file.place(row))

    def next_calls(self, decider: Decider, jobs: int) -> list[Call]:
        """The pending pulls come first."""
        pulls = self.pending()
        if pulls and decider.position(1, None).status != "continue":
            return []
        if pulls:
            self.log.file.refuse_read_only()  # before anything is paid for
        return [(pull,) for pull in pulls[:jobs] or decider.ask(jobs, None)]

    def _pull(self, row: int) -> Pull:
        pull = Pull(self.arms[self.log.arms[row]])
        pull.row = row
        return pull

    def _rows_of(self, pulls: Sequence[object]) -> list[int | None]:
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


class PullDecider(Decider):
    """For rules that choose each pull."""

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        setup.refuse_all_but(["arm", "reward", "unit"], "A rule that does not run in rounds")
        if not setup.arms:
            setup = setup.with_arms(tuned.encoding.arms if tuned.encoding else None)
        super().__init__(tuned, setup)
        self.pulls = Pulls(setup, self.features)
        self.log = self.pulls.log

    @property
    def features(self) -> list[str]:
        """The log's columns besides the arm and the reward."""
        return []

    def read_context(self, context: Context | None) -> list[float]:
        self.refuse_context(context)
        return []

    def ask(self, requests: int, context: Context | None) -> list[Pull]:
        features = self.read_context(context)
        context = None if context is None else features
        return self.pulls.ask(lambda: self.position(requests, context).pulls, features)

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        self.pulls.tell(pulls, rewards)

    def pending(self) -> list[Pull]:
        return self.pulls.pending()

    def doubts(self) -> dict[str, str]:
        return super().doubts() | dict(self.pulls.range_doubts(self.tuned.covers))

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
