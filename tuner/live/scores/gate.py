"""Decides for `tuner.check` whether a candidate is worse than the baseline that it would replace.

This test is called the gate. It places two series of bets on the differences between the two arms'
scores. Each starts with a wealth of 1, and has won if that reaches 1/δ, which has a chance of at
most δ if its claim is false. `bets.py` has the details.

One series bets that the candidate is less than the margin behind, and gives the verdict "pass". The
other bets that it is behind at all, and gives "fail". The first to win ends the run.

Related items, such as the questions on one document, form a group, and any other item is a group of
its own. Both bets see the groups in one random order, whichever scores arrive first. So for given
scores, the verdict does not depend on how many calls run at once (`jobs`) or on which scores a log
already holds. A cell is one arm on one item, and a call scores one cell.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tuner.core.arrays import Floats
from tuner.decision import Decision, Estimate
from tuner.live.decider import Decider, Position
from tuner.live.scores.bets import FAILING, PASSING, Bet
from tuner.live.scores.data import SPARE_CALLS_A_JOB, Cell, Scale, Scores
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned

# When scores come from another tool's logs, the user must run that tool for each request. So a
# request is for at least this many items, if as many are left.
_FEWEST_ASKED = 50
_FEWEST_FOR_A_FORECAST = 2  # With fewer groups seen, the items needed are not forecast.
_HOPELESS = 10  # The gate stops once one arm has failed on so many items in a row.


class GateDecider(Decider):
    """Gives the verdict. The setup's control is the baseline, and the tolerance is the margin."""

    kind = "scores"
    allows_failures = True

    def __init__(self, tuned: Tuned, setup: Setup, scores: Scores) -> None:
        super().__init__(tuned, setup)
        self.scores, self._scale = scores, Scale(tuned)
        self._baseline = setup.place_of(setup.control)
        self._candidate = 1 - self._baseline
        self._is_settled = ~np.isnan(scores.table)  # A settled cell has a score, or has failed.
        for cell in scores.lost:
            self.take(cell)
        sizes = np.bincount(scores.groups)  # The items of a group lie side by side.
        self._starts, self._weights = np.append(0, sizes.cumsum()), sizes / sizes.mean()
        margin, heaviest = tuned.tolerance / self._scale.range, self._weights.max()
        self._passing = Bet(-margin, margin, heaviest, PASSING)
        self._failing = Bet(0, margin, heaviest, FAILING)
        # A bet has won once the logarithm of its wealth reaches this.
        self._enough = -math.log(tuned.delta)
        self._verdict: Literal["pass", "fail", "unknown"] = "unknown"

    def next_cells(self, jobs: int, busy: Sequence[Cell]) -> list[Cell]:
        """Return the next group's unscored cells, and a few later ones to occupy idle jobs."""
        if self.position().status != "continue":
            return []
        under_way, needed = {*busy}, int(self._starts[self._passing.count + 1])
        stop = min(needed + SPARE_CALLS_A_JOB * jobs // 2, len(self.scores.items))
        cells = itertools.product(range(self._used, stop), (0, 1))
        idle = ((arm, item) for item, arm in cells if not self._is_settled[arm, item])
        return [*itertools.islice((x for x in idle if x not in under_way), jobs - len(busy))]

    def take(self, cell: Cell) -> None:
        """Take note that the call for this cell has ended, with a score or without one."""
        self._is_settled[cell] = True

    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        """Bet on each further group whose calls have all ended, until there is a verdict."""
        self._scale.refuse_outliers(self.scores)
        while self._verdict == "unknown" and (group := self._passing.count) < len(self._weights):
            if self._broken_side():
                break
            if not self._is_settled[:, self._starts[group] : self._starts[group + 1]].all():
                return Position("continue", 2 * self._used)
            (least, most), weight = self._differences(group, group + 1), self._weights[[group]]
            wealths = self._passing.play(least, weight)[0], self._failing.play(-most, weight)[0]
            if max(wealths) >= self._enough:
                self._verdict = "pass" if wealths[0] >= self._enough else "fail"
        if self._verdict == "unknown":
            return Position("inconclusive", 2 * self._used)
        winner = self._candidate if self._verdict == "pass" else self._baseline
        return Position("done", 2 * self._used, chosen=[winner])

    def estimates(self) -> list[Estimate]:
        """Return the candidate's row and then the baseline's, from the items that both scored."""
        scores = self.scores.table[[self._candidate, self._baseline], : self._used]
        scores = scores[:, ~np.isnan(scores).any(axis=0)]
        names, count = (self.arms[self._candidate], self.arms[self._baseline]), scores.shape[1]
        if not count:
            return [Estimate(name, 0, None) for name in names]
        own, other = scores.mean(axis=1).tolist()
        least, most = self._differences(0, self._passing.count)
        weights = self._weights[: len(least)]
        low, high = self._scale.unscaled_interval(
            self._passing.lower_bound(least, weights, self._enough),
            -self._failing.lower_bound(-most, weights, self._enough),
        )
        return [
            Estimate(names[0], count, own, own - other, low, high, own - other),
            Estimate(names[1], count, other, 0.0, 0.0, 0.0, 0.0),
        ]

    def decision(self, position: Position) -> Decision:
        decision, needed = super().decision(position), self._items_needed()
        asked = self._used + max(needed or 0, _FEWEST_ASKED) if position.status == "continue" else 0
        missing = np.argwhere(~self._is_settled[:, :asked].T).tolist()
        items, row = self.scores.items, decision.estimates[0]
        lost = int(np.isnan(self.scores.table[:, : self._used]).sum())
        note = (
            f"{lost:,} score(s) failed. Each counts against whichever verdict is being tested, so "
            "the gate needs more items. Run it again to try them anew."
        )
        broken = self._broken_side()
        reason = broken and f"It stopped, as {broken} failed on {_HOPELESS} items in a row."
        return replace(
            self.scores.described(decision),
            verdict=self._verdict,
            reason=reason if position.status == "inconclusive" else None,
            difference=row.difference,
            low=row.low,
            high=row.high,
            items_needed=needed,
            notes=[*self.scores.notes, *([note] if lost else [])],
            missing=[{"arm": self.arms[arm], "item": items[item]} for item, arm in missing],
            round=self._passing.count + 1,
            control=self.arms[self._baseline],
            reference=self.arms[self._baseline],
            confidence=1 - self.tuned.delta,
            is_proven=True,
        )

    def course(self) -> list[dict[str, Any]]:
        return []

    @property
    def _used(self) -> int:
        """The number of items that the bets have seen."""
        return int(self._starts[self._passing.count])

    def _broken_side(self) -> str | None:
        """Return the name of an arm whose calls failed on the last `_HOPELESS` items, or None."""
        latest = self.scores.table[:, max(self._used - _HOPELESS, 0) : self._used]
        is_broken = np.isnan(latest).sum(axis=1) == _HOPELESS
        return self.arms[is_broken.argmax()] if is_broken.any() else None

    def _differences(self, first: int, stop: int) -> tuple[Floats, Floats]:
        """Return the least and the most that the mean difference of each of these groups can be.

        The two are equal unless a call has failed, whose score might have been anything.
        """
        starts = self._starts[first : stop + 1]
        scaled = self._scale.scaled(self.scores.table[:, starts[0] : starts[-1]])
        own, other = scaled[self._candidate], scaled[self._baseline]
        ends = [np.fmax(own, 0) - np.fmin(other, 1), np.fmin(own, 1) - np.fmax(other, 0)]
        least, most = np.add.reduceat(ends, starts[:-1] - starts[0], axis=1) / np.diff(starts)
        return least, most

    def _items_needed(self) -> int | None:
        """Forecast how many more items a verdict takes, or return None if none is in sight."""
        if self._verdict != "unknown" or self._passing.count < _FEWEST_FOR_A_FORECAST:
            return None
        groups = min(bet.groups_needed(self._enough) for bet in (self._passing, self._failing))
        size = len(self.scores.items) / len(self._weights)
        return math.ceil(groups * size) if groups < math.inf else None
