"""Decides for arms that are scored on the same test items."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.live import checks
from tuner.live.arguments import number
from tuner.live.decider import Position
from tuner.live.decision import Decision, ItemFacts
from tuner.live.rounds.base import RoundsDecider
from tuner.live.rounds.intervals import Differences
from tuner.live.rounds.played import Played, reference_of, running
from tuner.live.rounds.score_log import Cell, ScoreLog, with_names_from_log
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.rounds.replay import replay_items
from tuner.sampling.tuned import Tuned


class ItemsDecider(RoundsDecider):
    how_to_go_on = (
        "This rule samples its arms together, in rounds. Call run(score), or score what peek() "
        "lists under `missing` and pass that to tell_round({arm: {item: score}})."
    )

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        super().__init__(tuned, with_names_from_log(setup))
        self.log = ScoreLog(self.setup)
        self.item_count = len(self.log.items)
        self._changes = 0  # of the log, when it was last played
        self.played()

    def played(self) -> Played:
        self.log.file.refresh()
        if self._changes != self.log.file.changes:
            self._played, self._changes = self._play(), self.log.file.changes
        return self._played

    def decision(self, position: Position) -> Decision:
        log, missing = self.log, self._missing()
        shared = ItemFacts(
            [log.items[item] for item in self._next_items()],
            [{"arm": self.arms[arm], "item": log.items[item]} for arm, item in missing],
            int(np.count_nonzero(~np.isnan(log.scores))),
            len(log.items),
        )
        pull = dict(sorted(Counter(self.arms[arm] for arm, _ in missing).items()))
        return replace(super().decision(position), pull=pull, shared=shared)

    def begin_run(self) -> None:
        if self.position().status == "continue":
            self.log.file.check_writable()

    def next_calls(self, jobs: int, busy: Sequence[Cell]) -> list[Cell]:
        return [] if busy else self._missing()

    def arguments(self, call: Cell) -> tuple[Any, Any]:
        name = self.arms[call[0]]
        return self.setup.originals.get(name, name), self.log.items[call[1]]

    def record(self, call: Cell, reward: float) -> None:
        with self.log.file.changing():
            self.log.add(*call, reward)

    def has_results(self) -> bool:
        return bool(self.log.extremes)

    def left(self) -> list[str]:
        return [self.arms[arm] for arm in self._played.run.survivors]

    def tell_round(self, results: Mapping[Any, Any], label: object) -> None:
        if label is not None or not all(isinstance(x, Mapping) for x in results.values()):
            raise InputError("With shared items, write tell_round({arm: {item: score}}).")
        cells = [
            (self.setup.place_of(arm), self.log.place_of(item), number(f"The score of {arm}", x))
            for arm, scores in results.items()
            for item, x in scores.items()
        ]
        with self.log.file.changing():
            for arm, item, score in cells:  # all are checked before any is added
                if not math.isnan(old := self.log.scores[arm, item]) and old != score:
                    raise InputError(
                        f"{self.arms[arm]} has a score on {self.log.items[item]} already: {old:g}."
                    )
            for cell in cells:
                self.log.add(*cell)

    def _next_items(self) -> Sequence[int]:
        run = self.played().run
        return range(self.log.scores.shape[1])[int(run.each) :][: run.wanted]

    def _missing(self) -> list[Cell]:
        """Those that the next round lacks."""
        items, arms = self._next_items(), sorted(self.played().run.survivors)
        gaps = np.isnan(self.log.scores[np.ix_(arms, items)])
        return [(arms[arm], items[item]) for item, arm in np.argwhere(gaps.T).tolist()]

    def _play(self) -> Played:
        tuned, log = self.tuned, self.log
        seen = oriented(log.scores, tuned.direction)
        run = replay_items(tuned.configuration, tuned.terms, tuned.max_samples, seen, self.control)
        met, reference = int(run.each), reference_of(run, self.control)
        is_running = running(run.dropped_in, run.rounds)
        counts, is_paired = run.sizes[:, None] * is_running, is_running & is_running[:, [reference]]
        scores = np.nan_to_num(log.scores[:, :met])
        used = scores[np.arange(met) < counts.sum(axis=0)[:, None]]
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
            notes=[*log.notes],
            measure=log.measure,
        )
        played.doubts.update(checks.item_doubts(tuned.covers, len(log.items)))
        played.doubts.update(checks.range_doubts(tuned.covers, log.extremes, log.file.place))
        if run.status == "continue" and not run.rounds and log.is_of_another_race(run.wanted):
            played.notes.append(
                "The log seems to be from a race with another seed or other items, so this one "
                "starts anew and pays for more scores. To go on with that race, give its seed and "
                "items."
            )
            checks.warn(played.notes[-1])  # before anything is paid for
        return played
