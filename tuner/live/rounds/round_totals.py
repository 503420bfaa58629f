"""A table's totals by round and arm, and an account of those that a rule could not use."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.live.checks import Doubts
from tuner.live.rounds.intervals import boundary
from tuner.live.rounds.played import Played
from tuner.live.setup import WITHDRAWN, Setup
from tuner.problems.terms import Rounds
from tuner.sampling.rounds.feed import COUNT
from tuner.tables.observations import Amounts, Observations
from tuner.tables.reading import Reading
from tuner.tables.table import Table

NO_LINE = np.int32(2**31 - 1)

_MOST_CELLS = 5_000_000  # rounds times arms
_FALSE_ALARMS = 0.005  # of whole experiments, for each of the two tests of the split
_WEEK = 7


class RoundTotals:
    setup: Setup  # with the table's arms, unless the user has listed some
    rounds: Rounds
    source: Path
    totals: Floats  # (rounds, arms, 3): a count, a mean in the user's sign, and a variance
    lines: Integers  # (rounds, arms): of the first row
    labels: list[str]
    after_gaps: list[int]  # the rounds whose predecessor is missing
    notes: list[str]  # on what was repaired in reading it
    measure: str | None

    def gather(self, found: Observations, notes: list[str]) -> Integers:
        """Returns the number of each one's round and arm. A withdrawn arm's lie past the last."""
        assert found.rounds
        self.setup = self.setup.with_arms_of(found.arms.names)
        self.labels, self.after_gaps = found.rounds.labels, found.rounds.after_gaps
        self.notes, self.measure = found.notes + notes, found.reading.measure()
        shape = len(self.labels), len(self.setup.arms)
        if (size := shape[0] * shape[1]) > _MOST_CELLS:
            raise InputError(
                f"{self.source} has {shape[0]:,} rounds of {shape[1]:,} arms, past the limit of "
                f"{_MOST_CELLS:,} totals. Are --round and --arm the right columns?"
            )
        arms = self.setup.arms_of(found)
        cells = found.rounds.places * shape[1] + arms
        cells[arms == WITHDRAWN] = size
        lines: Integers = np.full(size + 1, NO_LINE)
        np.minimum.at(lines, cells, found.lines)
        self.totals, self.lines = pooled(found.amounts, cells, shape), lines[:size].reshape(shape)
        return cells

    def ends_early(self) -> bool:
        """Whether the export seems to have been made while its last round was under way."""
        if len(counts := self.totals[..., COUNT]) < 2:
            return False
        traffic = counts.max(axis=1) if self.rounds.per_arm else counts.sum(axis=1)
        return bool(traffic[-1] < min(0.5 * np.median(traffic[:-1]), 0.8 * traffic[:-1].min()))

    def account_for(self, played: Played, kept: list[int], complete: int, weights: Floats) -> None:
        """Tell `played` that its rounds are the `kept` ones, among so many that are `complete`."""
        is_over = played.run.status != "continue"
        stop = max(kept, default=-1) + 1 if is_over else complete
        played.numbers, played.labels = [r + 1 for r in kept], [self.labels[r] for r in kept]
        played.next_number, played.measure = stop + 1, self.measure
        played.notes += [*self.notes, *self._left_out(played, kept, stop)]
        if kept and not self.setup.uneven_split:
            played.doubts.update(self._split_doubts(played.counts, kept, weights))

    def _place(self, round_: int, arm: int | None = None) -> str:
        """Where the user finds an arm's row, or a round's first."""
        lines = self.lines[round_]
        line = lines.min() if arm is None or lines[arm] == NO_LINE else lines[arm]
        if line == NO_LINE:
            return f"{self.rounds.name.capitalize()} {self.labels[round_]}"
        return f"{self.source}, line {line}"

    def _left_out(self, played: Played, kept: list[int], stop: int) -> Iterator[str]:
        labels, name, arms, run = self.labels, self.rounds.name, self.setup.arms, played.run
        if gaps := [r for r in self.after_gaps if r < stop]:
            yield (
                f"{self._place(gaps[0])}: a {name} is missing between {labels[gaps[0] - 1]} and "
                f"{labels[gaps[0]]}{_and_more(len(gaps) - 1)}. The rule goes on without it."
            )
        if skipped := sorted({*range(stop)} - {*kept}):
            r = skipped[0]
            was_running = (run.dropped_in == 0) | (run.dropped_in > sum(k < r for k in kept))
            arm = arms[np.argmax(was_running & (self.totals[r, :, COUNT] == 0))]
            yield (
                f"{self._place(r)}: {labels[r]} has nothing for {arm}, which was still running, "
                f"so that {name} is left out{_and_more(len(skipped) - 1)}. Add what is missing. If "
                f"{arm} was stopped, add {self.setup.withdrawing(arm)}."
            )
        if run.status == "continue" and stop < len(labels) and self.ends_early():
            yield (
                f"{self._place(stop)}: {labels[-1]} has under half the usual traffic, so it may "
                f"not be over. It counts once it has more, or the next {name} follows."
            )
        late = np.argwhere((played.counts == 0) & (self.totals[kept, :, COUNT] > 0)).tolist()
        for r, place in late[:1]:
            yield (
                f"{self._place(kept[r], place)}: {arms[place]} had been dropped by then, so this "
                f"is not used{_and_more(len(late) - 1)}. Its traffic would shorten the test."
            )
        if run.status != "continue" and stop < len(labels):
            yield f"{self._place(stop)}: the rule had stopped by then, so no later {name} is used."

    def _split_doubts(self, counts: Floats, kept: list[int], weights: Floats) -> Doubts:
        """A sample ratio mismatch, in one round or building up over all.

        Only the arms that are running are compared, so a dropped one may keep its traffic.
        """
        is_alive, traffic = counts > 0, counts.sum(axis=1, keepdims=True)
        share = is_alive * weights / (is_alive @ weights)[:, None]
        # Were the variance of a few samples taken as it is, their skew would raise false alarms.
        excess, variance = counts - traffic * share, traffic * share * (1 - share) + is_alive
        alpha, numbers = _FALSE_ALARMS / len(weights), np.arange(1, len(counts) + 1)[:, None]
        sudden = excess**2 > 2 * variance * np.log(numbers * (numbers + 1) / alpha)
        limit = boundary(variance.cumsum(axis=0), _WEEK * variance[0, 0], alpha)
        strays = sudden | (abs(excess.cumsum(axis=0)) > limit)
        if not strays.any():
            return
        r = int(strays.any(axis=1).argmax())
        first, when = (r, "") if sudden[r].any() else (0, "up to here, ")
        arm = int((abs(excess[first : r + 1].sum(axis=0)) * strays[r]).argmax())
        got, due = (x[first : r + 1, arm].sum() for x in (counts, traffic * share))
        yield (
            "split",
            f"{self._place(kept[r], arm)}: {when}{self.setup.arms[arm]} has {got:,.0f} samples "
            f"where the {'stated' if np.ptp(weights) else 'even'} split gives {due:,.0f}, which is "
            "beyond chance. Samples may be getting lost or misassigned, which biases the "
            "differences. If you chose that split, add --uneven-split (in Python, "
            "uneven_split=True).",
        )


def pooled(amounts: Amounts, cells: Integers, shape: tuple[int, ...]) -> Floats:
    """The totals of these `cells`, as `gather` numbers them."""
    added = amounts.pooled(cells, size := shape[0] * shape[1])
    return np.column_stack([added.size, added.mean, added.variance])[:size].reshape(*shape, 3)


def refuse_unless_by_round(table: Table, reading: Reading) -> None:
    if not reading.round:
        raise InputError(
            f"{table.path} has no column of days or rounds ({', '.join(table.columns)}), and "
            "arms are compared only within one. Add it, or name it with --round COLUMN."
        )
    if reading.group:
        raise InputError(f"A log holds one experiment. Keep the rows of one {reading.group}.")


def _and_more(count: int) -> str:
    return f" (and {count:,} more like it)" if count else ""
