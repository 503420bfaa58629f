"""What the deciders whose logs have a row for each pull share."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError, suggest
from tuner.live.arguments import Context
from tuner.live.decider import Decider, Pull
from tuner.live.log import Log
from tuner.settings.tuned import Tuned


class PullDecider(Decider):
    def __init__(
        self, tuned: Tuned, log: Path | None, arms: Iterable[str] | None, seed: int
    ) -> None:
        super().__init__(tuned, log, arms, seed)
        self.log = Log(log, self.arms, self.features)
        self.log.refresh()

    @property
    def features(self) -> list[str]:
        """The log's columns besides the arm and the reward."""
        return []

    def read_context(self, context: Context | None) -> list[float]:
        self.refuse_context(context)
        return []

    def ask(self, requests: int, context: Context | None) -> list[Pull]:
        features = self.read_context(context)
        with self.log.changing():
            arms = self.decide(requests, None if context is None else features).pulls
            return [self._pull(self.log.request(arm, features)) for arm in arms]

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        with self.log.changing():
            rows = self.rows_of(pulls)  # all are checked before any is changed
            for pull, row, reward in zip(pulls, rows, rewards, strict=True):
                self.log.fill(
                    self.log.request(self.places[str(pull)]) if row is None else row, reward
                )

    def pending(self) -> list[Pull]:
        self.log.refresh()
        return [self._pull(row) for row, x in enumerate(self.log.rewards) if math.isnan(x)]

    def tapes(self) -> list[Floats]:
        """Each arm's rewards in the order of their requests, with NaN for pending ones."""
        self.log.refresh()
        pulled = np.array(self.log.arms, np.int64)
        ordered = np.array(self.log.rewards, np.float64)[np.argsort(pulled, kind="stable")]
        return np.split(ordered, np.cumsum(np.bincount(pulled, minlength=len(self.arms)))[:-1])

    def _pull(self, row: int) -> Pull:
        pull = Pull(self.arms[self.log.arms[row]])
        pull.row = row
        return pull

    def rows_of(self, pulls: Sequence[object]) -> list[int | None]:
        """The pending row that each result fills, or None if it needs a new one."""
        pending = {pull.row: str(pull) for pull in self.pending()}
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
