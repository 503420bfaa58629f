"""Serves a rule in rounds through `ask` and `tell`, from a log with a row for each pull.

The survivors are pulled in turn. A round is the next so many rewards of each, in the order of their
requests, so the arms of a round were pulled at the same time.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.live.arguments import Context
from tuner.live.decider import Call, Decider, Position, Pull
from tuner.live.decision import Decision
from tuner.live.order import ends_of_batches, looks_sorted, order_doubts
from tuner.live.pulls import Pulls
from tuner.live.rounds.base import Played
from tuner.live.rounds.summary import SummaryDecider
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned
from tuner.tables.formats import column_names
from tuner.tables.vocabulary import role_of

_IN_STEP = 1.2  # the most by which one survivor's pulls may outnumber another's, under drift


def has_rounds(setup: Setup) -> bool | None:
    """Whether the log says which round each row is of. None while it has no header."""
    if setup.columns.keys() - {"arm", "reward", "unit", "combine"}:
        return True
    if isinstance(setup.log, Path):
        columns = column_names(setup.log, [*setup.columns.values()], setup.sheet)
    else:
        columns = list(setup.log.columns) if setup.log else []
    if not columns:
        return None
    names = {name.casefold() for name in columns}
    is_of_pulls = {setup.column(key).casefold() for key in ("arm", "reward")} <= names
    return not is_of_pulls or any(role_of(name) == "round" for name in columns)


class ServedDecider(SummaryDecider):
    how_to_go_on = "Its log has a row for each pull, so go on with ask and tell."

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        setup.refuse_all_but(["arm", "reward", "unit", "control"], "A log without rounds")
        super().__init__(tuned, setup if setup.arms else setup.with_arms(None))
        self.pulls = Pulls(self.setup)
        self.log, self._state = self.pulls.log, (0, 0, 0)
        self._restart(is_sorted=False)

    def played(self) -> Played:
        log = self.log
        log.file.refresh()
        if (state := (log.readings, len(log.arms), len(log.pending))) != self._state:
            if state[0] != self._state[0] or self._is_sorted:
                self._restart(is_sorted=False)
            self._state, self._tapes = state, log.tapes()
            self._advance()
        return self._played

    def position(self, requests: int, context: Context | None) -> Position:
        position, run = super().position(requests, context), self.played().run
        if run.status != "continue":
            return position
        queue, pulls = sorted((len(self._tapes[arm]), arm) for arm in run.survivors), []
        for _ in range(requests):
            pulled, arm = queue[0]
            heapq.heapreplace(queue, (pulled + 1, arm))
            pulls.append(arm)
        return replace(position, pulls=pulls)

    def decision(self, position: Position) -> Decision:
        pull = Decider.decision(self, position).pull
        return replace(super().decision(position), pull=pull, asks_for_pulls=True)

    def doubts(self) -> dict[str, str]:
        return super().doubts() | dict(self.pulls.range_doubts(self.tuned.covers))

    def ask(self, requests: int, context: Context | None) -> list[Pull]:
        return self.pulls.ask(lambda: self.position(requests, context).pulls)

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        self.pulls.tell(pulls, rewards)

    def tell_round(self, results: object, label: object) -> None:
        raise InputError(self.how_to_go_on)

    def pending(self) -> list[Pull]:
        return self.pulls.pending()

    def next_calls(self, jobs: int) -> list[Call]:
        return self.pulls.next_calls(self, jobs)

    def _restart(self, is_sorted: bool) -> None:
        self._is_sorted, self._start = is_sorted, 0  # of the next round, on each survivor's tape
        self._totals = np.zeros((0, len(self.arms), 3))
        self._run = self.replay(self._totals)
        self._played = self.summary(self._run, self._totals, [], [])

    def _advance(self) -> None:
        if not self._end_of_round():
            return
        if looks_sorted(*self.log.received()):
            self._restart(is_sorted=True)
        while end := self._end_of_round():
            entry = np.zeros((1, len(self.arms), 3))
            rewards = np.array([self._tapes[arm][self._start : end] for arm in self._run.survivors])
            entry[0, self._run.survivors] = _totals_of(rewards)
            self._start, self._totals = end, np.concatenate([self._totals, entry])
            self._run = self.replay(self._totals)
        numbers = range(1, self._run.rounds + 1)
        self._played = self.summary(self._run, self._totals, numbers, [*map(str, numbers)])
        if self._is_sorted:
            self._played.notes.append("Each batch looks sorted, so rounds end where batches do.")
        self.check_the_answer(self._played)
        if self._run.status == "done":
            self._check_the_pace()

    def _end_of_round(self) -> int | None:
        """On the survivors' tapes, if they hold another whole round."""
        tapes = [self._tapes[arm] for arm in self._run.survivors]
        end, shortest = self._start + self._run.wanted, min(map(len, tapes))
        if self._run.status != "continue" or end > shortest:
            return None
        if self._is_sorted:  # part of a sorted batch is no sample of it
            ends = ends_of_batches(tapes)
            end = int(ends[ends >= end].min(initial=shortest))
        return None if any(np.isnan(tape[self._start : end]).any() for tape in tapes) else end

    def _check_the_pace(self) -> None:
        """Arms that were not pulled in turn met different times within a round."""
        pulled = [len(self._tapes[arm]) for arm in np.flatnonzero(self._played.counts[-1])]
        if max(pulled) > _IN_STEP * min(pulled) and "drift" in dict(
            order_doubts(*self.log.received())
        ):
            self._played.doubts["pace"] = (
                "The rewards drift, and the arms were not pulled equally often, so a trend looks "
                "like a gap between them. Add a column with each row's day, and name it with "
                "--round (in Python, round=)."
            )


def _totals_of(rewards: Floats) -> Floats:
    """From a row for each arm."""
    count = rewards.shape[1]
    variances = rewards.var(axis=1) * count / max(count - 1, 1)
    return np.column_stack([np.full(len(rewards), count), rewards.mean(axis=1), variances])
