"""The rule's looks at a test, one a round, with guardrails and earlier advice between them.

`racing` depends only on what the arms that are left have given. So each look replays their rounds
through the certified loop, which may drop arms only after the last.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.live.ab.export import Export
from tuner.live.ab.guardrails import Standing
from tuner.live.ab.plan import Advice, Drop, Size
from tuner.live.rounds.intervals import paired
from tuner.live.rounds.played import replay, running
from tuner.problems.direction import oriented
from tuner.sampling.rounds.feed import COUNT, MEAN
from tuner.sampling.rounds.replay import Replay
from tuner.sampling.tuned import Tuned

FEWEST_EVENTS = 15  # for an average arm; with fewer, its mean is far from normal


class Looks:
    def __init__(self, rule: Tuned, export: Export, control: int | None) -> None:
        assert rule.rounds
        self.export, self.options, self.control = export, export.options, control
        self._rule, self._rounds, self._names = rule, rule.rounds, export.setup.arms
        self.kept: list[int] = []  # the rounds that have every arm that was running
        self.dropped_in = np.zeros(len(self._names), np.int64)  # counted among those
        self.drops: dict[str, Drop] = {}
        self.reopened: dict[str, Drop] = {}  # those that are void, as their winner was withdrawn
        self.tolerance: float | None = None  # as a difference, from the first look on
        self.waiting: str | None = None  # the arm that has won, but for its guardrails

    @property
    def alive(self) -> list[int]:
        return np.flatnonzero(self.dropped_in == 0).tolist()

    def play(self, stop: int, advice: Advice) -> None:
        self.tolerance, places = advice.tolerance, self.export.setup.places
        self.waiting = advice.waiting if advice.waiting in places else None
        given = {name: drop for name, drop in advice.drops.items() if name in places}
        # A withdrawn arm may have been broken, and the answer must hold without it.
        self.reopened = {x: d for x, d in given.items() if d.beaten_by not in (None, *places)}
        for r in range(stop):
            if len(alive := self.alive) < 2:
                return
            if is_whole := self.export.totals[r, alive, COUNT].all():
                self.kept.append(r)
            drops = {x: d for x, d in given.items() if d.round == r + 1 and x not in self.reopened}
            is_new = r >= advice.rounds
            undecided = [x for x, drop in self.reopened.items() if drop.round <= r + 1]
            may_look = is_whole and len(self.kept) >= self._rounds.min_rounds
            if (is_new or undecided) and may_look and self.has_events():
                self.tolerance = self.tolerance or self.tolerance_in(self.totals())
                found = self._look(alive, r + 1)
                drops |= {x: drop for x, drop in found.items() if is_new or x in undecided}
            self.drops |= drops
            self.dropped_in[[places[name] for name in drops]] = max(len(self.kept), 1)

    def totals(self) -> Floats:
        return self.export.metric.totals(self.kept, running(self.dropped_in, len(self.kept)))

    def standings(self) -> list[Standing]:
        if self.control is None or not self.kept:
            return []
        guarded, kept, delta = self.export.guarded, self.kept, self._rule.delta
        was_running = running(self.dropped_in, len(kept))
        return [
            Standing.of(x, guarded[x.column].totals(kept, was_running), self.control, delta)
            for x in self.options.limits
        ]

    def contradictions(self) -> Iterator[str]:
        """Advice that the figures, as they are now, would call an error."""
        counts, means, variances = self.totals().transpose(2, 0, 1)
        places = self.export.setup.places
        for name, drop in self.drops.items():
            if drop.beaten_by:
                arm = places[name]
                pairs, total, _ = paired(counts, means, variances, places[drop.beaten_by])
                leeway = 0 if arm == self.control else self.tolerance or 0
                lead = oriented(total[:, arm].sum(), self._rule.direction)
                if lead > leeway * pairs[:, arm].sum():
                    yield f"{name} is now ahead of {drop.beaten_by}, which put it out"
        for standing in self.standings() if len(self.alive) == 1 else []:
            if (winner := self.alive[0]) != self.control and standing.holds(winner) is False:
                yield f"{self._names[winner]} now breaks the limit on {standing.limit.column}"

    def tolerance_in(self, totals: Floats) -> float:
        """A share is of the control's mean in these rounds, or without one, of all arms'."""
        own = totals if self.control is None else totals[:, [self.control]]
        mean = np.sum(own[..., COUNT] * own[..., MEAN]) / max(own[..., COUNT].sum(), 1)
        size = Size.of(str(self.options.tolerance))
        if not size.beside(mean):
            raise InputError(
                f"--tolerance {size} is a share of the control's mean, which is 0 so far. Try "
                "again once it has results, or give a difference such as 0.005."
            )
        return size.beside(float(mean))

    def has_events(self) -> bool:
        """Whether enough rewards are not 0. Amounts count for fewer, the more skewed they are."""
        if self.export.is_signed:
            return True
        counts, means, variances = self.export.totals[self.kept][:, self.alive].transpose(2, 0, 1)
        size, total = counts.sum(), np.sum(counts * means)
        squares = np.sum((counts - 1) * variances + counts * means**2)
        events = total**2 / squares if squares else 0
        if abs(squares - total) <= 1e-6 * size:  # rates
            events = min(events, size - events)
        return bool(events >= FEWEST_EVENTS * len(self.alive))

    def replay(
        self, totals: Floats, arms: Sequence[int], tolerance: float, first: int, swings: bool = True
    ) -> Replay:
        """`totals` are of these `arms` alone, and none is dropped before round `first`."""
        rounds = self._rounds.model_copy(update={"min_rounds": first, "swings": swings})
        control = None if self.control not in arms else arms.index(self.control)
        return replay(replace(self._rule, tolerance=tolerance, rounds=rounds), totals, control)

    def _look(self, alive: list[int], number: int) -> dict[str, Drop]:
        assert self.tolerance
        names, drops, unproven = self._names, {}, set()
        for standing in self.standings():
            for arm in (arm for arm in alive if arm != self.control):
                if (holds := standing.holds(arm)) is None:
                    unproven.add(arm)
                elif not holds:
                    drops[names[arm]] = Drop(round=number, broke=standing.limit.column)
        field, totals = [arm for arm in alive if names[arm] not in drops], self.totals()
        self.waiting, is_all = None, True
        while len(field) > 1:
            run = self.replay(totals[:, field], field, self.tolerance, len(totals))
            if (leader := field[run.survivors[0]]) not in unproven:
                beaten = [field[k] for k in np.flatnonzero(run.dropped_in)]
                drop = Drop(round=number, beaten_by=names[leader])
                return drops | {names[x]: drop for x in beaten if is_all or x != self.control}
            # It may yet break a limit, so it puts no other arm out.
            if is_all and run.status == "done":
                self.waiting = names[leader]
            field, is_all = [arm for arm in field if arm != leader], False
        return drops
