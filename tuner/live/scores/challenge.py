"""Runs the rule `challenge` on real scores, for `pick`, which looks for the best candidate.

The rule first scores all candidates on a few items. The leader is then scored on every item, and
each rival, which here is any other candidate, is scored on randomly drawn items until it is ruled
out. A logged score counts only once the rule draws its item, so scores on items that were not
chosen at random cannot bias the answer.

The rule is proven to find, with a chance of 1 − δ, a candidate within the tolerance of the best.
But that proof is about these items and these very scores, so a candidate may beat the control by
luck. A control that the rule has dropped is therefore scored on every item too. It stays unless a
confidence interval shows that the winner would also beat it on new items of the same kind. The
option `fixed_scores`, which says that only these items matter and scores never vary, skips that
step.

A cell is one candidate on one item. A call scores one cell, and `jobs` calls can run at once. A
candidate has met an item once the rule has drawn the item for it and has the result.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.board import FAILED
from tuner.core.standings import ANSWERED
from tuner.decision import Decision, Estimate
from tuner.hashing import seed_from
from tuner.live.decider import Position
from tuner.live.rounds.intervals import Differences
from tuner.live.rounds.played import Played, reference_of
from tuner.live.scores.data import SPARE_CALLS_A_JOB, Cell, Scale, Scores
from tuner.live.scores.items import ItemsDecider
from tuner.live.setup import Setup
from tuner.sampling.rounds.challenging import Contest, clocks_from
from tuner.sampling.tuned import Tuned

# A candidate that had no score in the log at the start gets no more calls once its calls on this
# many first items have all failed.
_HOPELESS = 6
# Idle jobs score cells that the rule will probably ask for later. They are spread over at least one
# rival for every this many jobs, since many calls on one rival are wasted if it is about to be
# dropped.
_JOBS_A_RIVAL = 5


class ChallengeDecider(ItemsDecider):
    """Feeds scores to a `Contest`, which runs the rule and can pause until more scores arrive."""

    allows_failures = True

    def __init__(self, tuned: Tuned, setup: Setup, scores: Scores) -> None:
        self._scale, self._was_blank = Scale(tuned), np.isnan(scores.table).all(axis=1)
        delta = tuned.configuration.parameters["delta"]
        assert isinstance(delta, float)
        # The rule's accuracy is proven for any scores within its bounds, so the figures and
        # conditions from a simulated certificate are not used.
        super().__init__(
            replace(tuned, covers=None, delta=delta, false_positive_rate=None, usual_rounds=None),
            setup,
            scores,
        )
        self._notes = []
        # For each round, this counts the calls that idle jobs made ahead of need.
        self._calls_ahead: Counter[int] = Counter()
        arms = [seed_from(setup.seed, "arm", setup.key_of(name)) for name in self.arms]
        items = [seed_from(setup.seed, "clock", name) for name in scores.keys]
        self._contest = Contest(tuned, clocks_from(arms, items), self.control, tuned.max_samples)
        self._contest.table[:] = self._scale.scaled(scores.table)
        for cell in scores.lost:
            self._contest.table[cell] = FAILED

    def next_cells(self, jobs: int, busy: Sequence[Cell]) -> list[Cell]:
        """Return the cells that the rule waits for, and likely later ones to occupy idle jobs."""
        under_way = {*busy}
        cells = [cell for cell in self._missing() if cell not in under_way]
        if (idle := jobs - len(busy) - len(cells)) > 0 and jobs > 1:
            rivals = self.tuned.configuration.parameters["rivals"]
            assert isinstance(rivals, int)
            likely = self._contest.likely_next(max(rivals, jobs // _JOBS_A_RIVAL), jobs)
            taken = under_way | {*cells}
            rounds = int(self._contest.board.run[0]["rounds"])
            allowed = min(idle, SPARE_CALLS_A_JOB * jobs - self._calls_ahead[rounds])
            ahead = [cell for cell in likely if cell not in taken][: max(allowed, 0)]
            self._calls_ahead[rounds] += len(ahead)
            cells += ahead
        return cells

    def take(self, cell: Cell) -> None:
        """Pass a cell's new score to the rule, or tell it that the call has failed."""
        arm, board, table = cell[0], self._contest.board, self._contest.table
        if math.isnan(self.scores.table[cell]):
            table[cell] = FAILED
            # Go by the rule's own order of items, since which calls end first depends on `jobs`.
            firsts = board.sequence[arm, : board.arm["wanted"][arm]][:_HOPELESS]
            if self._was_blank[arm] and np.sum(table[arm, firsts] == FAILED) == _HOPELESS:
                table[arm] = FAILED
        elif table[cell] != FAILED:  # A late score does not revive a candidate that was given up.
            table[cell] = self._scale.scaled(self.scores.table[cell])
        self.changed()

    def failed_checks(self) -> dict[str, str]:
        """Return no warnings, since the rule's proof holds for any scores in the stated range."""
        return {}

    def decision(self, position: Position) -> Decision:
        reason = None
        if position.status == "inconclusive" and np.any(self._contest.table == FAILED):
            reason = (
                "The scores that failed could change the answer. Run it again to try them anew, "
                "return a score of your own where a call fails, or leave out the items or "
                "candidates that fail."
            )
        return replace(
            super().decision(position),
            is_proven=True,
            is_corrected=False,
            reason=reason,
        )

    def estimates(self) -> list[Estimate]:
        """Return a row for each arm. An interval needs scores on every item.

        The arm that it is compared with must have them too. That is the control, or else the
        leader.
        """
        played, table = self.played(), self._contest.table
        means, reference = played.means[0].tolist(), reference_of(played.run, self.control)
        is_exact = played.samples == self.item_count
        dropped = np.flatnonzero(played.run.dropped_in).tolist()
        rows = []
        for arm in played.run.survivors + sorted(dropped, key=lambda arm: -self.sign * means[arm]):
            samples, last = int(played.samples[arm]), int(played.run.dropped_in[arm]) or None
            gap = means[arm] - means[reference] if samples and played.samples[reference] else None
            low = high = gap if is_exact[arm] and is_exact[reference] else None
            if low is not None and arm != reference and not self.setup.item_terms.fixed_scores:
                ends = self._new_items.interval(table[arm] - table[reference])
                low, high = self._scale.unscaled_interval(*ends)
            mean = means[arm] if samples else None
            label = str(last) if last else None
            rows.append(Estimate(self.arms[arm], samples, mean, gap, low, high, gap, last, label))
        return rows

    def course(self) -> list[dict[str, Any]]:
        return []

    def _advanced(self) -> Contest:
        """Let the rule go as far as the scores allow, and return its contest."""
        self._scale.refuse_outliers(self.scores)
        self._contest.advance()
        return self._contest

    def _missing(self) -> list[Cell]:
        """Return the cells that the rule waits for, mixed across arms and items.

        `Experiment.run` stops after several failed calls in a row. Mixing the cells makes it
        unlikely that one broken candidate or item causes that alone.
        """
        turns: Counter[int] = Counter()
        contest, cells = self._advanced(), []
        asked = contest.asked()
        if (control := self._beaten_control()) is not None:
            asked = [(control, item) for item in range(len(self.scores.items))]
        for arm, item in asked:
            turns[arm] += 1
            if math.isnan(contest.table[arm, item]):
                cells.append(((turns[arm] + arm) % _HOPELESS, arm, item))
        return [(arm, item) for _, arm, item in sorted(cells)]

    def _beaten_control(self) -> int | None:
        """Return the control if the rule has chosen another arm, whose lead must still be tested.

        Return None otherwise, and always with `fixed_scores`.
        """
        contest = self._contest
        is_beaten = contest.status == ANSWERED and contest.survivors[0] != self.control
        return self.control if is_beaten and not self.setup.item_terms.fixed_scores else None

    def _play(self) -> Played:
        contest, data = self._advanced(), self.scores
        run, means, arm = contest.replay(), contest.means(), contest.board.arm
        self._leader_by_the_rule = run.survivors[0]
        samples, paid_for = arm["met"] - arm["failed"], np.sum(~np.isnan(data.table), axis=1)
        # Where `has_more` is set, an arm's count and mean are reported from all its logged scores,
        # and not only from those that the rule has used.
        has_more = np.zeros(len(self.arms), bool)
        if (control := self._beaten_control()) is not None:
            leads = _at_least(contest.table[run.survivors[0]]) - _at_most(contest.table[control])
            has_more[control], run = True, self._against_the_control(run, leads)
            run = replace(run, spent=int(run.spent + paid_for[control] - samples[control]))
        has_more |= (paid_for > samples) & (run.status == "continue")
        plain_means = np.nansum(data.table, axis=1) / np.maximum(paid_for, 1)
        return Played(
            run,
            np.where(has_more, paid_for, samples)[None] * 1.0,
            np.where(has_more, plain_means, means)[None],
            Differences(*np.zeros((3, 0, len(self.arms)))),
            variance=0.0,
            are_rates=False,  # `Scores.described` sets this in the decision.
            notes=data.notes,
        )

    def _worst_gap(self, best: int) -> float | None:
        """Return an upper confidence bound on any candidate's lead over `best` on new items."""
        contest, played = self._contest, self.played()
        scores, own = contest.board.scores.copy(), _at_least(contest.table[best])
        if (control := self._beaten_control()) is not None:
            scores[control] = _at_most(contest.table[control])
        is_complete = ~np.isnan(scores).any(axis=1)
        means = np.where(is_complete, scores.mean(axis=1), self._scale.scaled(played.means[0]))
        proven = means[contest.survivors[0]] + self.tuned.tolerance / self._scale.range
        differences, gaps = (np.delete(x, best, axis=0) for x in (scores - own, means - own.mean()))
        return self._scale.range * self._new_items.worst_gap(differences, gaps, proven - own.mean())


def _at_least(scores: Floats) -> Floats:
    """Take the worst score for each call that failed."""
    return np.where(scores == FAILED, 0, scores)


def _at_most(scores: Floats) -> Floats:
    """Take the best score for each call that failed."""
    return np.where(scores == FAILED, 1, scores)
