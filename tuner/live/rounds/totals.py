"""Decides for rounds that are known by their totals, such as the days of an A/B test."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.live.naming import bare_name
from tuner.live.rounds.arm_result import ArmResult, read_result
from tuner.live.rounds.base import RoundsDecider
from tuner.live.rounds.played import Played, replay
from tuner.live.rounds.recheck import check_the_answer
from tuner.live.rounds.totals_log import TotalsLog
from tuner.live.setup import Setup
from tuner.sampling.rounds.feed import COUNT, MEAN
from tuner.sampling.rounds.replay import Replay
from tuner.sampling.tuned import Tuned

_TELLING = 100  # samples in a round


class TotalsDecider(RoundsDecider):
    """A round counts only if it has every survivor, as all did in the simulations."""

    how_to_go_on = (
        "This rule samples its arms together, in rounds. Its log has rounds, so split the next as "
        "peek() says, and call tell_round."
    )
    is_simulated_anew = True

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        assert tuned.rounds
        self.log = TotalsLog(setup, tuned.rounds)
        super().__init__(tuned, self.log.setup)
        self._readings = self._told = 0
        self._played: Played | None = None
        self._run: Replay

    def played(self) -> Played:
        run = self._catch_up()
        if not self._played:
            kept = self._kept[: run.rounds]
            played = Played.of_totals(run, self.log.totals[kept], self.control)
            self.log.account_for(played, kept, self._looked_at, self.weights)
            check_the_answer(self.tuned, played)
            self._played = played
        return self._played

    def tell_round(self, results: Mapping[Any, Any], label: object) -> None:
        run, name = self._catch_up(), self.rounds.name
        if run.status != "continue":
            raise InputError(f"The experiment has ended, so it needs no other {name}. See peek().")
        told = {
            self.setup.place_of(arm): read_result(arm, result)
            for arm, result in results.items()
            if bare_name(arm) not in self.setup.withdrawn
        }
        if lacking := sorted(self.arms[arm] for arm in run.survivors if arm not in told):
            raise InputError(
                f"This {name} lacks {', '.join(lacking[:10])}. It needs every arm in `share`."
            )
        if label is None and self.log.labels:
            self._refuse_a_retry(told)
        self.log.add(told, label)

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

    def _catch_up(self) -> Replay:
        log = self.log
        log.file.refresh()
        if (log.file.readings, log.told) == (self._readings, self._told):
            return self._run
        if log.file.readings != self._readings:
            self._kept: list[int] = []
            self._run, self._looked_at = self._replay(), 0
        self._advance(len(log.labels) - log.ends_early())
        self._readings, self._told, self._played = log.file.readings, log.told, None
        return self._run

    def _replay(self) -> Replay:
        return replay(self.tuned, self.log.totals[self._kept], self.control)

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
