"""Holds the outcome of replaying a rule on a real experiment's rounds.

To replay a rule is to feed the logged results, round by round, to the same compiled loop that ran
in the simulations. The outcome is stored in a `Played`, from which `RoundsDecider` builds the
`Decision` that the user sees. Arms are given by their index.
"""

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
    """How far a rule got and which arms it dropped, with the data of the rounds that it used.

    Means keep the sign that they have in the log, even if smaller is better.
    """

    run: Replay
    # Samples are counted by round and arm. An arm has 0 in the rounds after it was dropped.
    counts: Floats
    means: Floats  # The means are by round and arm too.
    differences: Differences
    variance: float  # This is the variance to expect of one difference between two arms' results.
    are_rates: bool  # This is true if every reward is 0 or 1.
    # These warnings withhold the answer. Each is stored under a word for its kind.
    failed_checks: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # Notes say what was repaired or left out.
    measure: str | None = None  # This names the metric, such as "conversions ÷ visitors".

    def __post_init__(self) -> None:
        # The used rounds are called 1, 2, 3 and so on. The caller overwrites these three attributes
        # if the log has labels of its own, such as dates, or has rounds that the rule could not
        # use.
        self.numbers = [*range(1, self.run.rounds + 1)]
        self.labels = [*map(str, self.numbers)]
        self.next_number = self.run.rounds + 1

    @staticmethod
    def of_totals(run: Replay, totals: Floats, control: int | None) -> "Played":
        """Build the record from the count, mean and variance of each used round and each arm."""
        counts, means, variances = totals.transpose(2, 0, 1) * running(run.dropped_in, run.rounds)
        degrees_of_freedom = np.maximum(counts - 1, 0)
        variance = float((degrees_of_freedom * variances).sum() / max(degrees_of_freedom.sum(), 1))
        differences = paired(counts, means, variances, reference_of(run, control))
        return Played(
            run, counts, means, differences, 2 * variance, are_rates(counts, means, variances)
        )

    @cached_property
    def samples(self) -> Floats:
        """Return the number of samples that the rule has used of each arm."""
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def sums(self) -> Floats:
        """Return the sum of each arm's used rewards."""
        return np.asarray((self.counts * self.means).sum(axis=0))


def replay(tuned: Tuned, totals: Floats, control: int | None) -> Replay:
    """Run the rule on `totals`, which hold a count, a mean and a variance by round and arm."""
    seen = totals.copy()
    seen[..., MEAN] = oriented(seen[..., MEAN], tuned.direction)
    return replay_totals(tuned.configuration, tuned.terms, tuned.max_samples, seen, control)


def reference_of(run: Replay, control: int | None) -> int:
    """Return the arm with which all others are compared: the control, or else the leader."""
    return run.survivors[0] if control is None else control


def running(dropped_in: Integers, rounds: int) -> Flags:
    """Return, by round and arm, whether the arm was still running when that round began."""
    return np.arange(rounds)[:, None] < np.where(dropped_in, dropped_in, np.inf)


def are_rates(counts: Floats, means: Floats, variances: Floats) -> bool:
    """Tell whether all results seem to be 0 or 1.

    Such results have a variance that follows from their mean and count, so that is what is checked.
    """
    squares = np.maximum(counts - 1, 0) * variances
    return bool(np.all(abs(squares - counts * means * (1 - means)) <= 1e-6 * counts))
