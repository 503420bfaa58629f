"""Decides by replaying a tuned rule on each round's totals, from the first round on.

The totals are each arm's count, mean and variance. To replay the rule is to feed them to the same
compiled loop that ran in its simulations. There, every round had results of every arm that was
still running. So a real round that lacks such an arm is left out, with a note. An `Experiment` uses
`TotalsDecider`, and `tune decide` uses `PlannedReplay`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Floats
from tuner.decision import Decision, Kind
from tuner.live.decider import Position
from tuner.live.rounds.decider import RoundsDecider
from tuner.live.rounds.played import Played, replay, running
from tuner.live.rounds.recheck import check_the_answer
from tuner.live.totals import findings, revisions, splits
from tuner.live.totals.data import RoundTotals, and_more
from tuner.live.totals.plan import Advice, Drop, Plan
from tuner.sampling.rounds.replay import Replay
from tuner.sampling.tuned import Tuned


class TotalsDecider(RoundsDecider):
    kind: Kind = "totals"
    is_simulated_anew = True

    def __init__(self, tuned: Tuned, totals: RoundTotals, weights: Floats | None = None) -> None:
        """Replay the rule. `weights` has each arm's part of the traffic, unless that is even."""
        assert tuned.rounds
        rounds = tuned.rounds.model_copy(update={"name": totals.rounds.name})
        super().__init__(replace(tuned, rounds=rounds), totals.setup)
        self.totals = totals
        self.weights = self.weights if weights is None else weights
        self.played()

    def decision(self, position: Position) -> Decision:
        decision = super().decision(position)
        return replace(decision, pull=dict.fromkeys(decision.share, self.played().run.wanted))

    def _play(self) -> Played:
        totals = self.totals
        run, used = self._replay()
        seen = totals.metric.totals(used, running(run.dropped_in, len(used)))
        played = Played.of_totals(run, seen, self.control)
        # The rule has got past this many of the log's rounds, whether it could use them or not.
        stop = totals.ready() if run.status == "continue" else max(used, default=-1) + 1
        played.numbers, played.labels = [r + 1 for r in used], [totals.labels[r] for r in used]
        played.next_number, played.measure = stop + 1, totals.measure
        played.notes += [*totals.notes, *self._unused_rows(played, used, stop)]
        is_checked = used and not self.setup.uneven_split
        if is_checked and (
            warning := splits.mismatch(totals, used, played.counts > 0, self.weights)
        ):
            played.failed_checks["split"] = warning
        check_the_answer(self.tuned, played)
        return played

    def _replay(self) -> tuple[Replay, list[int]]:
        """Return the rule's run on the complete rounds, and the indices of those that it used."""
        counts, usable = self.totals.counts, list[int]()

        def replayed() -> Replay:
            seen = self.totals.metric.totals(usable, counts[usable] > 0)
            return replay(self.tuned, seen, self.control)

        run = replayed()
        for r in range(self.totals.ready()):
            # A round may lack an arm because the rule has dropped it since the last replay. Only
            # another replay can tell. Replaying after every round would be slow.
            if not counts[r, run.survivors].all() and len(usable) > run.rounds:
                run = replayed()
            if run.status != "continue":
                break
            if counts[r, run.survivors].all():
                usable.append(r)
        run = replayed()
        return run, usable[: run.rounds]

    def _unused_rows(self, played: Played, used: list[int], stop: int) -> Iterator[str]:
        """Yield a note on each kind of row that the rule did not use."""
        totals, run, name = self.totals, played.run, self.rounds.name
        yield from totals.gap_notes(stop)
        if left_out := sorted({*range(stop)} - {*used}):
            first = left_out[0]
            was_running = (run.dropped_in == 0) | (run.dropped_in > sum(r < first for r in used))
            arm = int(np.argmax(was_running & (totals.counts[first] == 0)))
            consequence = f"that {name} is left out{and_more(len(left_out) - 1)}"
            yield totals.absence_note(first, arm, consequence)
        if run.status == "continue" and stop < len(totals.labels):
            yield totals.waiting_note()
        if late := np.argwhere((played.counts == 0) & (totals.counts[used] > 0)).tolist():
            r, arm = late[0]
            yield (
                f"{totals.place(used[r], arm)}: {self.arms[arm]} had been dropped by then, so this "
                f"is not used{and_more(len(late) - 1)}. Giving its traffic to the other arms would "
                "shorten the test."
            )
        if run.status != "continue" and stop < len(totals.labels):
            yield f"{totals.place(stop)}: the rule had stopped by then, so no later {name} is used."


class PlannedReplay(TotalsDecider):
    """Decides for `tune decide` if the rule must be replayed, as one with a budget of samples must.

    The test's plan records which arms earlier calls advised dropping, but a replay cannot be forced
    to drop them again. If results that arrived late make the replay keep such an arm, the answer is
    therefore withheld.
    """

    def __init__(self, tuned: Tuned, totals: RoundTotals, plan: Plan) -> None:
        super().__init__(tuned, totals, splits.weights(plan.splits, totals)[0])
        self._plan, played = plan, self.played()
        if not played.run.rounds and totals.ready() > 1:
            raise totals.no_whole_round()
        played.are_rates = totals.are_rates
        if "split" in played.failed_checks:
            played.failed_checks["split"] += (
                " Or state it, and keep this check, as in --split A=90,B=10."
            )
        lasts = zip(self.arms, played.run.dropped_in, strict=True)
        self._drops = {name: Drop(round=played.numbers[last - 1]) for name, last in lasts if last}
        for name in sorted(plan.advice.drops.keys() & {*self.arms} - self._drops.keys()):
            played.failed_checks["changed"] = findings.changed(
                f"the rule would no longer drop {name}", plan
            )

    def advice(self) -> Advice:
        """Return all the advice that has been given under the plan, with today's."""
        rounds = max([*self.played().numbers, self._plan.advice.rounds])
        return Advice(
            rounds=rounds,
            drops=self._plan.advice.drops | self._drops,
            first_rounds=revisions.first_rounds(self.totals, rounds),
        )
