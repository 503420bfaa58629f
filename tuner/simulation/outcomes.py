"""What a simulator reports for each run."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tuner.arrays import Flags, Integers


@dataclass(frozen=True)
class Outcomes:
    """What happened in consecutive runs, one entry each."""

    correct: Flags
    samples: Integers
    capped: Flags

    @classmethod
    def blank(cls, runs: int) -> Self:
        return cls(np.zeros(runs, bool), np.zeros(runs, np.int64), np.zeros(runs, bool))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([part.correct for part in parts]),
            np.concatenate([part.samples for part in parts]),
            np.concatenate([part.capped for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.samples)
