"""Runs a rule that scores all remaining arms on the same items in each round, such as `racing`.

Such a rule finds the best arm on these items and these very scores. That arm may lead by luck, so
`ItemsDecider` also gives confidence bounds for new items of the same kind. No new item is scored
for that: an arm beats another "on new items" if the interval for their mean difference lies above
0.

A control stays until it is beaten in that sense, even if both arms have to meet (be scored on)
every item to settle it. The exception is the option `fixed_scores`, which says that only these
items matter and scores never vary. `ChallengeDecider` builds on `ItemsDecider`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Floats
from tuner.decision import Decision, Kind
from tuner.live import checks
from tuner.live.decider import Position
from tuner.live.rounds.decider import RoundsDecider
from tuner.live.rounds.intervals import Differences
from tuner.live.rounds.played import Played, reference_of, running
from tuner.live.scores.data import Cell, Scores
from tuner.live.scores.new_items import NewItems
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.rounds.replay import Replay, replay_items
from tuner.sampling.tuned import Tuned

_NOT_SHOWN = (
    "The rule reached its limit on calls before any candidate was shown to beat the control on new "
    "items. Compare the leader with the control by tuner.check, on other items."
)


class ItemsDecider(RoundsDecider):
    """Runs the rule on the table of scores, and says which cells (arm, item) it needs next."""

    kind: Kind = "scores"
    allows_failures = False  # This says whether the rule can go on without a failed call's score.

    def __init__(self, tuned: Tuned, setup: Setup, scores: Scores) -> None:
        super().__init__(tuned, setup)
        self.scores, self.item_count = scores, len(scores.items)
        has_control = self.control is not None
        self._new_items = NewItems(scores.groups, len(self.arms), tuned.delta, has_control)

    def decision(self, position: Position) -> Decision:
        items, missing = self.scores.items, self._missing()
        decision = super().decision(replace(position, pulls=[arm for arm, _ in missing]))
        return replace(
            self.scores.described(decision),
            next_items=[items[item] for item in dict.fromkeys(item for _, item in missing)],
            missing=[{"arm": self.arms[arm], "item": items[item]} for arm, item in missing],
            reason=_NOT_SHOWN if self.control in position.shortlist else None,
            leader=self.arms[self._leader_by_the_rule] if position.used else None,
            worst_gap=self._worst_gap(position.chosen[0]) if position.chosen else None,
        )

    def next_cells(self, jobs: int, busy: Sequence[Cell]) -> list[Cell]:
        """Return the cells that the next round needs, or none while any call is under way."""
        return [] if busy else self._missing()

    def take(self, cell: Cell) -> None:
        """Take note that the call for this cell has ended."""
        self.changed()

    def _missing(self) -> list[Cell]:
        """Return the (arm, item) pairs whose scores the next round still needs."""
        run = self.played().run
        items, arms = (
            range(len(self.scores.items))[int(run.each) :][: run.wanted],
            sorted(run.survivors),
        )
        gaps = np.isnan(self.scores.table[np.ix_(arms, items)])
        return [(arms[arm], items[item]) for item, arm in np.argwhere(gaps.T).tolist()]

    def _play(self) -> Played:
        tuned, data = self.tuned, self.scores
        seen = oriented(data.table, tuned.direction)
        run = replay_items(tuned.configuration, tuned.terms, tuned.max_samples, seen, self.control)
        self._leader_by_the_rule = run.survivors[0]
        samples = run.sizes @ running(run.dropped_in, run.rounds)
        is_switch = (
            run.status == "done" and run.rounds and self.control not in (None, run.survivors[0])
        )
        if is_switch and not self.setup.item_terms.fixed_scores:
            run = self._confirmed(run, samples)
        met, reference = int(run.sizes.sum()), reference_of(run, self.control)
        is_running = run.sizes.cumsum()[:, None] <= samples  # The axes are rounds and arms.
        counts, is_paired = run.sizes[:, None] * is_running, is_running & is_running[:, [reference]]
        scores = np.nan_to_num(data.table[:, :met])
        used = scores[np.arange(met) < samples[:, None]]
        gaps = scores - scores[reference]

        def by_round(values: Floats) -> Floats:
            return np.add.reduceat(values, (run.sizes.cumsum() - run.sizes).astype(int), axis=1).T

        played = Played(
            run,
            counts,
            by_round(scores) / run.sizes[:, None],
            Differences(*(x * is_paired for x in (counts, by_round(gaps), by_round(gaps**2)))),
            variance=float(used.var()) if met else 0.0,
            are_rates=bool(np.all((used == 0) | (used == 1))),
            notes=[*data.notes],
            measure=data.measure,
        )
        played.failed_checks.update(checks.item_warnings(tuned.covers, len(data.items)))
        played.failed_checks.update(checks.range_warnings(tuned.covers, data.extremes))
        if run.status == "continue" and not run.rounds and data.is_of_another_race(run.wanted):
            played.notes.append(
                "The log seems to be from a race with another seed or other items, so this one "
                "starts anew and pays for more scores. To go on with that race, give its seed and "
                "items."
            )
            checks.warn(played.notes[-1])  # Say so now, before any call is paid for.
        return played

    def _confirmed(self, run: Replay, samples: Floats) -> Replay:
        """Return the rule's `run` once its winner has been tested against the control on new items.

        `samples` has the number of items that each arm has met. If the test takes all items, they
        form one more round, and `samples` is raised for the winner and the control.
        """
        assert self.control is not None
        pair, items, tuned = [run.survivors[0], self.control], len(self.scores.items), self.tuned
        # A large lead needs no more calls. The rule stopped at a moment when the lead looked good,
        # so this first test divides its error rate δ among all the rounds at which the rule could
        # have stopped.
        met, looks = int(samples[pair].min()), math.ceil(items / (self.rounds.per_arm or 1))
        early = NewItems(np.arange(met), len(self.arms), tuned.delta / looks, has_control=True)
        own, other = self._scaled(samples)[0][pair, :met]
        if met > 1 and early.interval(own - other)[0] > 0:
            return run

        in_full = samples.copy()
        in_full[pair] = items
        own, other = self._scaled(in_full)[0][pair]
        if in_full.sum() > min(
            tuned.configuration.parameters.get("budget") or math.inf, tuned.max_samples
        ):
            return replace(self._against_the_control(run, own * math.nan), status="inconclusive")
        if np.isnan(own - other).any():  # The next round asks for all the items that they lack.
            run = replace(run, each=0, wanted=items)
        else:
            samples[:], sizes = in_full, np.trim_zeros(np.append(run.sizes, items - run.each))
            run = replace(run, rounds=len(sizes), sizes=sizes, each=items, spent=int(in_full.sum()))
        return self._against_the_control(run, own - other)

    def _against_the_control(self, run: Replay, leads: Floats) -> Replay:
        """Return `run` with the control back in it, unless the winner beats it on new items.

        `leads` has the winner's score less the control's on every item, divided by the range of
        scores. While any is NaN, both arms go on.
        """
        assert self.control is not None
        pair, dropped_in = [run.survivors[0], self.control], run.dropped_in.copy()
        dropped_in[pair] = 0
        if np.isnan(leads).any():
            return replace(run, status="continue", survivors=pair, dropped_in=dropped_in)
        winner, loser = pair if self._new_items.interval(leads)[0] > 0 else pair[::-1]
        dropped_in[loser] = run.dropped_in[loser] or run.rounds
        return replace(run, survivors=[winner], dropped_in=dropped_in)

    def _worst_gap(self, best: int) -> float | None:
        """Return an upper confidence bound on any candidate's lead over `best` on new items.

        The bound rests on the rule's accuracy on these items, so an uncertified rule gives None.
        """
        if not (self.tuned.certified and self.played().run.rounds):
            return None
        scaled, span = self._scaled(self.played().samples)
        leads = np.delete(scaled - scaled[best], best, axis=0)
        gaps = np.nanmean(leads, axis=1)
        # On these items, no arm leads the rule's winner by more than the tolerance. If the control
        # was kept as the answer instead, the winner's lead over it is added.
        assured = self.tuned.tolerance / span + max(gaps.max(), 0)
        return span * self._new_items.worst_gap(leads, gaps, assured)

    def _scaled(self, samples: Floats) -> tuple[Floats, float]:
        """Return each arm's first `samples` scores, with NaN for the rest, and their range.

        The scores are divided by that range, since these rules are not told the least and greatest
        possible score, and are signed so that larger is better. Other scores in the log are left
        out, so that the answer does not depend on which extra scores a log happens to hold.
        """
        used = np.where(np.arange(self.item_count) < samples[:, None], self.scores.table, math.nan)
        span = float(np.nanmax(used) - np.nanmin(used)) or 1.0
        return self.sign * used / span, span
