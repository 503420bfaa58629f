"""The results of consecutive simulated runs, as arrays with one entry for each run.

The code in `sampling/` fills them in, and a `Ledger` collects them and computes their summary
statistics.
"""

from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from tuner.core.arrays import Flags, Floats, Integers

# An answer that misses the tolerance by at most this is still correct. In floating point, for
# example, 0.8 − 0.7 is slightly more than 0.1.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Outcomes:
    """The results of some runs. An array that does not apply to them is empty."""

    # A run scores 1 if it is correct and 0 if not. With contexts it gives many answers, and scores
    # the share that are correct.
    scores: Floats
    # Each run took this many samples. For a user's simulator these are its costs, which may be any
    # numbers.
    samples: Integers
    # A run is capped if it reached `max_samples` before it had an answer.
    capped: Flags
    # A run's regret is the distance of its answer's true mean from the best, averaged over its
    # answers if it has several.
    regrets: Floats
    # If samples arrive in rounds, each run took this many of them.
    rounds: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    # Where it can be computed, this is the chance that each run's answer is correct, given the
    # rewards that the run saw.
    chances: Floats = field(default_factory=lambda: np.zeros(0))
    # A user's simulator may have constraints, which are limits on the numbers that it returns. This
    # then has a row for each run, and a column for each constraint, with the number that it limits.
    measures: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    @classmethod
    def blank(cls, runs: int, has_rounds: bool = False, has_chances: bool = False) -> Self:
        """Return arrays of zeros, for compiled code to fill in."""
        each = np.zeros(runs), np.zeros(runs, np.int64), np.zeros(runs, bool), np.zeros(runs)
        return cls(*each, np.zeros(runs * has_rounds, np.int64), np.zeros(runs * has_chances))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Return the runs of all `parts`, one after another."""
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.samples)
