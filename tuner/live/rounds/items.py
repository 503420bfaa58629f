"""Decides for arms that are scored on the same test items."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError, InputWarning
from tuner.live import checks
from tuner.live.arguments import number
from tuner.live.decider import Call
from tuner.live.decision import ItemFacts
from tuner.live.rounds.base import Played, RoundsDecider
from tuner.live.rounds.intervals import Differences
from tuner.live.rounds.plausibility import item_doubts
from tuner.live.rounds.score_log import ScoreLog, with_names_from_log
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.rounds.replay import Replay, replay_items
from tuner.sampling.tuned import Tuned

Cell = tuple[int, int]  # (arm, item)


class _CellCall(tuple[Any, Any]):
    cell: Cell


def cell_of(call: Call) -> Cell:
    assert isinstance(call, _CellCall)
    return call.cell


class ItemsDecider(RoundsDecider):
    how_to_go_on = (
        "Call run(score), or score what peek() lists under `missing` and pass that to "
        "tell_round({arm: {item: score}})."
    )

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        setup.refuse_all_but(["arm", "item", "reward", "control", "items"], "A log of shared items")
        super().__init__(tuned, with_names_from_log(setup))
        self.log = ScoreLog(self.setup)
        self.item_count = len(self.log.items)
        self._played: tuple[int, Played] | None = None
        self.played()

    def played(self) -> Played:
        self.log.file.refresh()
        if not self._played or self._played[0] != self.log.changes:
            self._played = self.log.changes, self._play()
        return self._played[1]

    def begin_run(self) -> None:
        if self.setup.log and self.position(1, None).status == "continue":
            with self.log.file.changing():  # fails now, before anything is paid for
                self.log.file.refuse_read_only()

    def next_calls(self, jobs: int) -> list[Call]:
        return self.calls_for(self._missing(self.played().run))

    def calls_for(self, cells: Iterable[Cell]) -> list[Call]:
        originals, calls = self.setup.originals or {}, []
        for arm, item in cells:
            call = _CellCall((originals.get(self.arms[arm], self.arms[arm]), self.log.items[item]))
            call.cell = arm, item
            calls.append(call)
        return [*calls]

    def record(self, call: Call, reward: float) -> None:
        with self.log.file.changing():
            self.log.add(*cell_of(call), reward)

    def has_results(self) -> bool:
        return bool(self.log.extremes)

    def left(self) -> list[str]:
        assert self._played
        return [self.arms[arm] for arm in self._played[1].run.survivors]

    def tell_round(self, results: Mapping[Any, Any], label: object) -> None:
        if label is not None or not all(isinstance(x, Mapping) for x in results.values()):
            raise InputError("With shared items, write tell_round({arm: {item: score}}).")
        cells = [
            (self.place_of(arm), self.log.place_of(item), number(f"The score of {arm}", score))
            for arm, scores in results.items()
            for item, score in scores.items()
        ]
        with self.log.file.changing():
            for arm, item, score in cells:  # all are checked before any is added
                if not math.isnan(old := self.log.scores[arm, item]) and old != score:
                    raise InputError(
                        f"{self.arms[arm]} has a score on {self.log.items[item]} already: {old:g}."
                    )
            for cell in cells:
                self.log.add(*cell)

    def _missing(self, run: Replay) -> list[tuple[int, int]]:
        """The (arm, item) that the next round lacks."""
        first, arms = int(run.each), sorted(run.survivors)
        gaps = np.isnan(self.log.scores[arms, first : first + run.wanted])
        return [(arms[arm], first + item) for item, arm in np.argwhere(gaps.T).tolist()]

    def _play(self) -> Played:
        tuned, log = self.tuned, self.log
        seen = oriented(log.scores, tuned.direction)
        run = replay_items(tuned.configuration, self.terms, tuned.max_samples, seen, self.control)
        ends, met = run.sizes.cumsum().astype(int), int(run.each)
        last = np.where(run.dropped_in, run.dropped_in, run.rounds)
        is_alive = np.arange(run.rounds)[:, None] < last
        counts = run.sizes[:, None] * is_alive
        is_paired = is_alive & is_alive[:, [self.reference(run)]]
        scores = np.nan_to_num(log.scores[:, :met])
        differences = scores - scores[self.reference(run)]

        def by_round(values: Floats) -> Floats:
            return np.add.reduceat(values, ends - run.sizes.astype(int), axis=1).T

        used = scores[np.arange(met) < counts.sum(axis=0)[:, None]]
        missing = self._missing(run)
        measure = self.setup.column("reward")
        doubts = dict(item_doubts(tuned, len(log.items)))
        notes = list(log.doubts.values())
        for _, words in log.order_doubts(run.wanted) if missing and not run.rounds else []:
            warnings.warn(words, InputWarning, stacklevel=1)  # before anything is paid for
            notes.append(words)
        for row, score in log.extremes if tuned.covers else []:
            assert tuned.covers
            doubts.update(checks.range_doubts(tuned.covers, score, log.file.place(row)))
        return Played(
            run,
            counts,
            by_round(scores) / run.sizes[:, None],
            Differences(
                counts * is_paired,
                by_round(differences) * is_paired,
                by_round(differences**2) * is_paired,
            ),
            float(used.var()) if met else 0.0,
            bool(np.all((used == 0) | (used == 1))),
            list(range(1, run.rounds + 1)),
            [str(r) for r in range(1, run.rounds + 1)],
            run.rounds + 1,
            Counter(arm for arm, _ in missing),
            doubts,
            notes,
            None if measure == "reward" else measure,
            ItemFacts(
                log.items[met : met + run.wanted],
                [{"arm": self.arms[a], "item": log.items[i]} for a, i in missing],
                int(np.count_nonzero(~np.isnan(log.scores))),
                len(log.items),
            ),
        )
