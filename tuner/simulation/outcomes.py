"""What a simulator reports for each run."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tuner.core.arrays import Flags, Floats, Integers

ROUNDING = 1e-12  # an answer this much outside the tolerance is still correct


@dataclass(frozen=True)
class Outcomes:
    """What happened in consecutive runs, one entry each."""

    scores: Floats  # 1 if correct and 0 if not; in a contextual run, the share of correct answers
    samples: Integers  # of a user's simulator: its costs, which may be any numbers
    capped: Flags
    regrets: Floats  # how far the answers fall short of the best, on average
    rounds: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # if it has any

    @classmethod
    def blank(cls, runs: int) -> Self:
        return cls(np.zeros(runs), np.zeros(runs, np.int64), np.zeros(runs, bool), np.zeros(runs))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.samples for part in parts]),
            np.concatenate([part.capped for part in parts]),
            np.concatenate([part.regrets for part in parts]),
            np.concatenate([part.rounds for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.samples)
