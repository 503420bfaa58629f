"""Holds an experiment's results as totals: a count, mean and variance for each round and arm.

A round is usually a day. `tuner.api` fills a `RoundTotals` from the user's export (a table of
results) or log, and `TotalsEngine` adds the rounds that are passed to `Experiment.tell_round`. The
decisions are made from these totals alone. Rounds and arms are given by their index. The record
also knows each total's line in the file, so that a message can point to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.live.setup import WITHDRAWN, Setup
from tuner.live.totals.metric import MainMetric, OtherMetric, Units
from tuner.live.totals.moments import Moments
from tuner.problems.terms import Rounds
from tuner.sampling.rounds.feed import COUNT
from tuner.tables.applying import read_amounts
from tuner.tables.observations import Observations

NO_LINE = np.int32(2**31 - 1)  # This marks a total without a row. It is larger than any real line.
WEEK = 7  # days

_MOST_CELLS = 5_000_000  # More rounds × arms than this suggest that a wrong column was chosen.
_PLAIN_MEAN = MainMetric()


class RoundTotals:
    """Holds each arm's totals by round. Means keep their sign even if smaller is better."""

    def __init__(self, setup: Setup, rounds: Rounds) -> None:
        self.setup, self.rounds, self.source = setup, rounds, Path()
        self.metric = Moments(np.zeros((0, len(setup.arms), 3)))
        # The user may cap large results. These are the totals without that cap, by which a test's
        # plan checks that it is given the same test's data again. Capped totals would not do, since
        # a cap at a percentile moves from day to day.
        self.uncapped = self.metric.plain
        # This has the totals of guardrails and of metrics that are only shown, by the name of their
        # column.
        self.others: dict[str, Moments] = {}
        # If the rows are running totals, each of which includes all earlier rounds, this has the
        # metrics of all units up to each round. The main metric is under None, and the others are
        # under their columns.
        self.running: dict[str | None, Moments] = {}
        self.lines: Integers = np.full((0, len(setup.arms)), NO_LINE)
        self.labels: list[str] = []  # These are the rounds as the file spells them.
        self.after_gaps: list[int] = []  # The round before each of these is missing from the file.
        self.skipped: list[int] = []  # The user has left out these rounds.
        # Results of earlier visitors arrived on these last days, but no new visitor did.
        self.later_days: list[str] = []
        self.complete: int | None = None  # So many rounds are over, if that is known.
        self.is_dated = True  # If this is false, all rows form a single round.
        self.is_signed = False  # This is true if any result is negative.
        self.are_rates = False  # This is true if the main metric is a mean of 0s and 1s.
        self.measure: str | None = None  # This names the metric, such as "orders ÷ visitors".
        self.notes: list[str] = []  # Notes say what was repaired when the file was read.

    def take(
        self,
        found: Observations,
        metric: MainMetric = _PLAIN_MEAN,
        others: Sequence[OtherMetric] = (),
        sizes: str | None = None,
    ) -> None:
        """Add up the results that were `found` in a table, by round and arm.

        If each row sums up many units, `sizes` names the column that counts them.
        """
        assert found.rounds
        self.source, self.measure = found.table.path, found.reading.measure()
        self.labels, self.after_gaps = found.rounds.labels, found.rounds.after_gaps
        self.notes, self.is_signed = [*found.notes], bool(found.amounts.mean.min() < 0)
        shape = len(self.labels), len(self.setup.arms)
        if (size := shape[0] * shape[1]) > _MOST_CELLS:
            raise InputError(
                f"{self.source} has {shape[0]:,} rounds of {shape[1]:,} arms, past the limit of "
                f"{_MOST_CELLS:,} totals. Are --round and --arm the right columns?"
            )
        arms = self.setup.numbered(found.arms, found.table, found.reading.arm, found.rows)
        cells = found.rounds.places * shape[1] + arms
        # The rows of arms that the user has withdrawn go into one extra cell, which is cut off
        # later.
        cells[arms == WITHDRAWN] = size
        lines: Integers = np.full(size + 1, NO_LINE)
        np.minimum.at(lines, cells, found.lines)
        units = Units(found, cells, shape, sizes, self.notes)
        self.metric, self.lines = metric.moments(units), lines[:size].reshape(shape)
        self.uncapped = units.pooled(found.amounts) if metric.cap else self.metric.plain
        self.others = {other.column: other.moments(units) for other in others}
        if found.reading.cumulative and found.reading.round:
            # So far, each row was read as its increase over the row before. Now it is read whole.
            reading = found.reading.model_copy(update={"cumulative": False})
            rows = replace(found, reading=reading, amounts=read_amounts(found.table, reading)[0])
            units = replace(units, found=rows, notes=[])
            self.running = {None: metric.moments(units)} | {
                x.column: x.moments(units) for x in others
            }
        self.are_rates = (
            metric.per in (None, sizes) and self.running.get(None, self.metric).are_rates
        )

    @property
    def counts(self) -> Floats:
        """Return the number of new units, by round and arm."""
        return self.metric.plain[..., COUNT]

    def ends_early(self) -> bool:
        """Tell whether the export seems to have been made while its last round was under way.

        The last round must have under half the usual traffic, by more than chance explains, and
        clearly less than any earlier round, so that a quiet Sunday is not taken for half a day.
        """
        if self.complete is not None or len(counts := self.counts) < 2:
            return False
        traffic = counts.max(axis=1) if self.rounds.per_arm else counts.sum(axis=1)
        # Fewer and fewer visitors may be new, so only the last week says what is usual.
        usual = np.median(traffic[-WEEK - 1 : -1])
        return bool(traffic[-1] < min(usual / 2, usual - 3 * usual**0.5, 0.8 * traffic[:-1].min()))

    def ready(self) -> int:
        """Return how many of the first rounds are complete, and so may be judged."""
        return len(self.labels) - self.ends_early() if self.complete is None else self.complete

    def place(self, round_: int, arm: int | None = None) -> str:
        """Return the file and line of an arm's first row in a round, or of any arm's."""
        lines = self.lines[round_]
        line = lines.min() if arm is None or lines[arm] == NO_LINE else lines[arm]
        if line == NO_LINE:
            return f"{self.rounds.name.capitalize()} {self.labels[round_]}"
        return f"{self.source}, line {line}"

    def no_whole_round(self) -> InputError:
        """Return the error for data in which every round lacks an arm, as after a misspelling."""
        rarest = self.setup.arms[np.count_nonzero(self.counts, axis=0).argmin()]
        return InputError(
            f"No {self.rounds.name} of {self.source} has all arms, and {rarest!r} has the fewest. "
            "Correct its name, add its rows, or leave it out with "
            f"{self.setup.withdrawing(rarest)}."
        )

    def gap_notes(self, stop: int) -> Iterator[str]:
        """Yield a note if the file skips a round among its first `stop` rounds."""
        if gaps := [r for r in self.after_gaps if r < stop]:
            yield (
                f"{self.place(gaps[0])}: a {self.rounds.name} is missing between "
                f"{self.labels[gaps[0] - 1]} and {self.labels[gaps[0]]}{and_more(len(gaps) - 1)}. "
                "The rule goes on without it."
            )

    def absence_note(self, round_: int, arm: int, consequence: str) -> str:
        """Return the note for a round that has no results of an arm that should have run."""
        name = self.setup.arms[arm]
        return (
            f"{self.place(round_)}: {self.labels[round_]} has nothing for {name}, which was still "
            f"running, so {consequence}. Add what is missing. If {name} was stopped, add "
            f"{self.setup.withdrawing(name)}."
        )

    def waiting_note(self) -> str:
        """Return the note that says why the last rounds are not `ready`."""
        name, ready = self.rounds.name, self.ready()
        if not self.ends_early():
            young = len(self.labels) - ready
            return f"The last {young} {name}(s) wait until their results are complete."
        return (
            f"{self.place(ready)}: {self.labels[-1]} has under half the usual traffic, so it may "
            f"not be over. It counts once it has more, or the next {name} follows."
        )


def and_more(count: int) -> str:
    """Return the words that follow the first of several alike cases in a note."""
    return f" (and {count:,} more like it)" if count else ""
