"""The rounds that a rule has used, and all that was found on the way."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tuner.core.arrays import Flags, Floats, Integers
from tuner.live.rounds.intervals import Differences, paired
from tuner.problems.direction import oriented
from tuner.sampling.rounds.feed import MEAN
from tuner.sampling.rounds.replay import Replay, replay_totals
from tuner.sampling.tuned import Tuned


@dataclass
class Played:
    """In the user's sign."""

    run: Replay
    counts: Floats  # by round and arm; 0 once an arm is dropped
    means: Floats
    differences: Differences
    variance: float  # to be expected of a paired difference
    are_rates: bool  # whether every reward is 0 or 1
    doubts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on what was done with the log
    measure: str | None = None

    def __post_init__(self) -> None:
        # Each round's place among the log's and its label, until a log that has its own says so.
        self.numbers = [*range(1, self.run.rounds + 1)]
        self.labels = [*map(str, self.numbers)]
        self.next_number = self.run.rounds + 1

    @staticmethod
    def of_totals(run: Replay, totals: Floats, control: int | None) -> "Played":
        """`totals` are of the rounds that `run` has used."""
        counts, means, variances = totals.transpose(2, 0, 1) * running(run.dropped_in, run.rounds)
        freedom = np.maximum(counts - 1, 0)
        noise = float((freedom * variances).sum() / max(freedom.sum(), 1))
        differences = paired(counts, means, variances, reference_of(run, control))
        is_rate = are_rates(counts, means, variances)
        return Played(run, counts, means, differences, 2 * noise, is_rate)

    @cached_property
    def samples(self) -> Floats:
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def sums(self) -> Floats:
        return np.asarray((self.counts * self.means).sum(axis=0))


def replay(tuned: Tuned, totals: Floats, control: int | None) -> Replay:
    """`totals` are (rounds, arms, 3): a count, a mean in the user's sign, and a variance."""
    seen = totals.copy()
    seen[..., MEAN] = oriented(seen[..., MEAN], tuned.direction)
    return replay_totals(tuned.configuration, tuned.terms, tuned.max_samples, seen, control)


def reference_of(run: Replay, control: int | None) -> int:
    """The arm from which differences are taken."""
    return run.survivors[0] if control is None else control


def running(dropped_in: Integers, rounds: int) -> Flags:
    """By round and arm, whether it had not been dropped before."""
    return np.arange(rounds)[:, None] < np.where(dropped_in, dropped_in, np.inf)


def are_rates(counts: Floats, means: Floats, variances: Floats) -> bool:
    squares = np.maximum(counts - 1, 0) * variances
    return bool(np.all(abs(squares - counts * means * (1 - means)) <= 1e-6 * counts))
