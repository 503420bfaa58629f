"""Decides for rounds that are known by their totals, such as the days of an A/B test."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.live.decider import Call, Decider
from tuner.live.rounds.arm_result import ArmResult, read_result
from tuner.live.rounds.base import Played
from tuner.live.rounds.plausibility import split_doubts
from tuner.live.rounds.served import ServedDecider, has_rounds
from tuner.live.rounds.summary import SummaryDecider
from tuner.live.rounds.totals_log import TotalsLog
from tuner.live.setup import Setup
from tuner.sampling.rounds.feed import COUNT, MEAN
from tuner.sampling.rounds.replay import Replay
from tuner.sampling.tuned import Tuned

_TELLING = 100  # samples in a round


class TotalsDecider(SummaryDecider):
    """A round counts only if it has every survivor, as all did in the simulations."""

    how_to_go_on = "Its log has rounds, so split the next as peek() says, and call tell_round."

    def __init__(self, tuned: Tuned, setup: Setup, log: TotalsLog | None = None) -> None:
        options = {"control", *setup.columns} - {"item"}
        setup.refuse_all_but(options, "A log of totals")
        assert tuned.rounds
        self.log = log or TotalsLog(setup, tuned.rounds)
        super().__init__(tuned, self.log.setup)
        self._readings, self._state = 0, (0, 0, 0)
        self._played: Played | None = None

    def played(self) -> Played:
        self._catch_up()
        self._played = self._played or self._summary()
        return self._played

    def tell_round(self, results: Mapping[Any, Any], label: object) -> None:
        run, name = self._catch_up(), self.rounds.name
        if run.status != "continue":
            raise InputError(f"The experiment has ended, so it needs no other {name}. See peek().")
        told = {
            self.place_of(arm): read_result(arm, result)
            for arm, result in results.items()
            if str(arm).strip() not in self.setup.withdrawn
        }
        if lacking := sorted(self.arms[arm] for arm in run.survivors if arm not in told):
            raise InputError(
                f"This {name} lacks {', '.join(lacking[:10])}. It needs every arm in `share`."
            )
        if label is None and self.log.labels:
            self._refuse_a_retry(told)
        self.log.add(told, label)

    def next_calls(self, jobs: int) -> list[Call]:
        raise self.wrong_call()

    def for_pulls(self, is_asked: bool) -> Decider:
        if self.log.labels:
            return self
        found = has_rounds(self.setup)
        is_served = found is False or (found is None and is_asked)
        return ServedDecider(self.tuned, self.setup) if is_served else self

    def _catch_up(self) -> Replay:
        log = self.log
        log.refresh()
        if log.readings != self._readings:
            self._readings, self._looked_at = log.readings, 0
            self._kept: list[int] = []
            self._run = self._replay()
        if (state := (log.readings, len(log.labels), log.told)) != self._state:
            self._advance(self._complete_rounds())
            self._state, self._played = state, None
        return self._run

    def _refuse_a_retry(self, told: Mapping[int, ArmResult]) -> None:
        """Small rounds of whole numbers may well repeat by chance."""
        totals = np.array([(x.count, x.mean, x.variance) for x in told.values()])
        sums = totals[:, COUNT] * totals[:, MEAN]
        is_telling = totals[:, COUNT].sum() >= _TELLING or not np.allclose(sums, sums.round())
        if is_telling and np.allclose(totals, self.log.totals[-1, [*told]], 1e-9, 0):
            name = self.rounds.name
            raise InputError(
                f"These are the very totals of {name} {self.log.labels[-1]}, as from a retry, so "
                f"they were not added. If they are of a new {name}, name it with round=."
            )

    def _replay(self) -> Replay:
        return self.replay(self.log.totals[self._kept])

    def _advance(self, stop: int) -> None:
        """An arm that a round lacks may have been dropped by then, which only a replay tells."""
        counts = self.log.totals[:, :, COUNT]
        for r in range(self._looked_at, stop):
            if self._run.status != "continue":
                return
            if not counts[r, self._run.survivors].all() and len(self._kept) > self._run.rounds:
                self._run = self._replay()
            if counts[r, self._run.survivors].all():
                self._kept.append(r)
        self._looked_at = stop
        if len(self._kept) > self._run.rounds:
            self._run = self._replay()

    def _complete_rounds(self) -> int:
        return len(self.log.labels) - self._ends_early()

    def _totals(self, kept: list[int]) -> Floats:
        return self.log.totals[kept]

    def _ends_early(self) -> bool:
        """Whether the export seems to have been made while its last round was under way."""
        counts = self.log.totals[:, :, COUNT]
        if self.log.told >= len(counts) or len(counts) < 2:
            return False
        traffic = counts.max(axis=1) if self.rounds.per_arm else counts.sum(axis=1)
        return bool(traffic[-1] < min(0.5 * np.median(traffic[:-1]), 0.8 * traffic[:-1].min()))

    def _summary(self) -> Played:
        log, run = self.log, self._run
        kept = self._kept[: run.rounds]
        labels = [log.labels[r] for r in kept]
        played = self.summary(run, self._totals(kept), [r + 1 for r in kept], labels)
        is_over, is_partial = run.status != "continue", self._ends_early()
        looked_at = (kept[-1] + 1 if kept else 0) if is_over else self._complete_rounds()
        played.next_number, played.measure = looked_at + 1, log.measure
        played.notes += [
            *log.notes,
            *self._left_out(kept, looked_at, is_partial and not is_over),
            *self._unused(kept, played.counts == 0, looked_at if is_over else len(log.labels)),
        ]
        self.check_the_answer(played)
        if kept and not self.setup.uneven_split:
            played.doubts.update(
                split_doubts(
                    played.counts, self.weights, self.arms, lambda r, arm: log.place(kept[r], arm)
                )
            )
        return played

    def _left_out(self, kept: list[int], stop: int, is_partial: bool) -> Iterator[str]:
        log, name = self.log, self.rounds.name
        if gaps := [r for r in log.after_gaps if r < stop]:
            yield (
                f"{log.place(gaps[0])}: a {name} is missing between {log.labels[gaps[0] - 1]} and "
                f"{log.labels[gaps[0]]}{_and_more(len(gaps) - 1)}. The rule goes on without it."
            )
        if skipped := sorted({*range(stop)} - {*kept}):
            r, dropped_in = skipped[0], self._run.dropped_in
            was_alive = (dropped_in == 0) | (dropped_in > sum(k < r for k in kept))
            arm = self.arms[np.argmax(was_alive & (log.totals[r, :, COUNT] == 0))]
            yield (
                f"{log.place(r)}: {log.labels[r]} has nothing for {arm}, which was still running, "
                f"so that {name} is left out{_and_more(len(skipped) - 1)}. Add what is missing. If "
                f"{arm} was stopped, add {self.setup.withdrawing(arm)}."
            )
        if is_partial:
            yield (
                f"{log.place(stop)}: {log.labels[-1]} has under half the usual traffic, so it may "
                f"not be over. It counts once it has more, or the next {name} follows."
            )

    def _unused(self, kept: list[int], is_dropped: Any, end: int) -> Iterator[str]:
        log, name = self.log, self.rounds.name
        late = np.argwhere(is_dropped & (log.totals[kept, :, COUNT] > 0)).tolist()
        for r, arm in late[:1]:
            yield (
                f"{log.place(kept[r], arm)}: {self.arms[arm]} had been dropped by then, so this "
                f"is not used{_and_more(len(late) - 1)}. Its traffic would shorten the test."
            )
        if end < len(log.labels):
            yield f"{log.place(end)}: the rule had stopped by then, so no later {name} is used."


def _and_more(count: int) -> str:
    return f" (and {count:,} more like it)" if count else ""
