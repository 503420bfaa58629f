"""What the deciders for totals and for shared items share: the state, from what was played."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError, suggest
from tuner.live.arguments import Context
from tuner.live.decider import Decider, Position, Pull
from tuner.live.decision import Decision, Estimate, ItemFacts, RoundFacts
from tuner.live.naming import name_of
from tuner.live.rounds.intervals import Differences, Spread
from tuner.live.rounds.lifts import lifts
from tuner.live.setup import Setup
from tuner.problems.terms import MOST_ARMS_IN_ROUNDS
from tuner.sampling.rounds.driver import first_decision
from tuner.sampling.rounds.replay import Replay
from tuner.sampling.tuned import Tuned

_USUAL_ROUNDS = 14  # where no certificate says
_WORTH_A_NOTE = 3  # a factor on the variance, which chance seldom gives


@dataclass
class Played:
    """The rounds that the rule has used, in the user's sign."""

    run: Replay
    counts: Floats  # by round and arm; 0 once an arm is dropped
    means: Floats
    differences: Differences
    variance: float  # to be expected of a paired difference
    are_rates: bool  # whether every reward is 0 or 1
    numbers: list[int]  # each one's place among the log's rounds, from 1
    labels: list[str]  # as the log spells them
    next_number: int
    pulls: dict[int, int]  # by arm, the samples that the next round lacks
    doubts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on what was done with the log
    measure: str | None = None
    shared: ItemFacts | None = None
    # By arm, why it was dropped, where that is not for the leader of the time to say.
    beaten_by: dict[int, str] = field(default_factory=dict)
    broke: dict[int, str] = field(default_factory=dict)
    spread: Spread | None = None  # of the differences, once it is needed

    @cached_property
    def samples(self) -> Floats:
        return np.asarray(self.counts.sum(axis=0))


class RoundsDecider(Decider):
    how_to_go_on: str
    item_count = math.inf

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        super().__init__(tuned, setup)
        assert tuned.rounds
        self.rounds, self.terms = tuned.rounds, tuned.terms
        if not tuned.top < len(self.arms) <= MOST_ARMS_IN_ROUNDS:
            raise InputError(
                f"This rule needs {tuned.top + 1:,} to {MOST_ARMS_IN_ROUNDS:,} arms, and there are "
                f"{len(self.arms):,}."
            )
        self.control = self._find_control(setup.control)
        self.weights = self._weights(setup.split)
        self._sign = -1 if tuned.direction == "minimize" else 1
        self._has_lifts = self.control is not None and self.rounds.keep_control

    @abstractmethod
    def played(self) -> Played:
        """For the log as it is now."""

    def reference(self, run: Replay) -> int:
        return run.survivors[0] if self.control is None else self.control

    def position(self, requests: int, context: Context | None) -> Position:
        self.refuse_context(context)
        played = self.played()
        run = played.run
        return Position(
            run.status,
            run.spent,
            chosen=run.survivors if run.status == "done" else [],
            shortlist=run.survivors if run.status == "inconclusive" else [],
            tied=self._tied(played),
        )

    def decision(self, position: Position) -> Decision:
        played, tuned = self.played(), self.tuned
        run, names = played.run, self.arms
        left = sorted(run.survivors, key=names.__getitem__) if run.status == "continue" else []
        shares = (self.weights[left] / self.weights[left].sum()).tolist()
        rounds = RoundFacts(
            share={names[arm]: share for arm, share in zip(left, shares, strict=True)},
            round=played.next_number,
            rounds_used=run.rounds,
            round_name=self.rounds.name,
            min_rounds=first_decision(tuned.configuration, self.rounds),
            usual_rounds=tuned.usual_rounds,
            control=None if self.control is None else names[self.control],
            reference=names[self.reference(run)] if run.rounds else None,
            confidence=1 - tuned.delta,
            false_positive_rate=tuned.false_positive_rate,
            are_rates=played.are_rates,
            measure=played.measure,
            is_corrected=self._has_lifts and run.status != "continue",
            last_round=played.labels[-1] if played.labels else None,
            withdrawn=self.setup.withdrawn,
        )
        return replace(
            super().decision(position),
            pull=dict(sorted((names[arm], times) for arm, times in played.pulls.items())),
            asks_for_pulls=False,
            rounds=rounds,
            shared=played.shared,
        )

    def doubts(self) -> dict[str, str]:
        return super().doubts() | self.played().doubts

    def notes(self) -> list[str]:
        played, name = self.played(), self.rounds.name
        notes = [*super().notes(), *played.notes]
        if played.run.rounds and (swing := self._spread(played).swings.max()) > _WORTH_A_NOTE:
            notes.append(
                f"The {name}s disagree beyond chance, so their spread counts as noise. That makes "
                f"the intervals up to {swing**0.5:.1f} times as wide, and the test longer."
            )
        return notes

    def estimates(self) -> list[Estimate]:
        played = self.played()
        run = played.run
        if not run.rounds:
            return [Estimate(name, 0, None) for name in sorted(self.arms)]
        means = ((played.counts * played.means).sum(axis=0) / played.samples).tolist()
        measured, differences, lows, highs = self._intervals(played)[:, -1].tolist()
        dropped = np.flatnonzero(run.dropped_in).tolist()
        dropped.sort(key=lambda arm: (-run.dropped_in[arm], -self._sign * measured[arm]))
        rows = [
            Estimate(
                self.arms[arm],
                int(played.samples[arm]),
                means[arm],
                differences[arm],
                lows[arm],
                highs[arm],
                measured[arm],
                dropped_in=played.numbers[last - 1] if (last := run.dropped_in[arm]) else None,
                dropped_on=played.labels[last - 1] if last else None,
            )
            for arm in run.survivors + dropped
        ]
        return rows if played.shared else [self._with_its_days(row, played) for row in rows]

    def course(self) -> list[dict[str, Any]]:
        played = self.played()
        if not played.run.rounds:
            return []
        _, differences, lows, highs = self._intervals(played).tolist()
        samples = played.counts.cumsum(axis=0)
        means = (played.counts * played.means).cumsum(axis=0) / samples
        return [
            {
                "round": played.numbers[r],
                "label": played.labels[r],
                "arm": self.arms[arm],
                "samples": int(samples[r, arm]),
                "mean": float(means[r, arm]),
                "difference": differences[r][arm],
                "low": lows[r][arm],
                "high": highs[r][arm],
            }
            for r, arm in np.argwhere(played.counts).tolist()
        ]

    def ask(self, requests: int, context: Context | None) -> list[Pull]:
        raise self.wrong_call()

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        raise self.wrong_call()

    def pending(self) -> list[Pull]:
        return []

    def wrong_call(self) -> InputError:
        return InputError(f"This rule samples its arms together, in rounds. {self.how_to_go_on}")

    def place_of(self, arm: object) -> int:
        if (name := name_of(arm).strip()) not in self.places:
            raise InputError(f"There is no arm {name!r}. {suggest(name, sorted(self.arms))}")
        return self.places[name]

    def _with_its_days(self, row: Estimate, played: Played) -> Estimate:
        arm, reference, spread = (
            self.places[row.arm],
            self.reference(played.run),
            self._spread(played),
        )
        if row.dropped_in and arm not in played.broke:
            row = replace(row, beaten_by=played.beaten_by.get(arm) or self._leader(played, arm))
        if arm == reference:
            return row
        usual = float(
            np.average(played.means[:, reference], weights=played.differences.pairs[:, arm])
        )
        return replace(
            row,
            standard_error=math.sqrt(spread.squared_errors[-1, arm]),
            reference_mean=usual,
            relative=(row.difference or 0) / abs(usual) if usual else None,
            broke=played.broke.get(arm),
        )

    def _leader(self, played: Played, dropped: int) -> str:
        """In the round after which that arm was dropped."""
        dropped_in = played.run.dropped_in
        leads = self._sign * self._spread(played).means[dropped_in[dropped] - 1]
        if self.control is not None:
            head_start = float(self.tuned.configuration.parameters["head_start"] or 0)
            leads[self.control] += head_start * self.tuned.tolerance
        went_on = (dropped_in == 0) | (dropped_in > dropped_in[dropped])
        return self.arms[np.where(went_on, leads, -np.inf).argmax()]

    def _weights(self, split: Mapping[str, float] | None) -> Floats:
        """Of each arm in the split."""
        if split is None:
            return np.ones(len(self.arms))
        if {*split} - {*self.setup.withdrawn} != {*self.arms}:
            raise InputError(
                f"--split needs a part for each of {', '.join(sorted(self.arms))}, and no other."
            )
        return np.array([split[name] for name in self.arms])

    def _spread(self, played: Played) -> Spread:
        if not played.spread:
            covers = self.tuned.covers
            expected = played.variance or (covers.noise if covers else 0.5) ** 2
            has_swings = self.rounds.swings and self.item_count == math.inf
            played.spread = Spread(played.differences, expected, self.item_count, has_swings)
        return played.spread

    def _intervals(self, played: Played) -> Floats:
        """(4, rounds, arms): the measured difference, the one to report, its low and its high."""
        tuned, arms = self.tuned, len(self.arms)
        # The leader is picked from the data, so it could have been any arm.
        comparisons = math.comb(arms, 2) if self.control is None else arms - 1
        each = self.rounds.per_arm or (self.rounds.total or 0) / arms
        horizon = max(tuned.usual_rounds or _USUAL_ROUNDS, 1) * each
        spread = self._spread(played)
        margins, seen = (
            spread.margins(horizon, tuned.delta / comparisons),
            self._sign * spread.means,
        )
        figures = np.array([seen, seen - margins, seen + margins])
        if self._has_lifts:
            figures = lifts(
                tuned, played.run, self.reference(played.run), spread, figures, [*played.broke]
            )
        figures[:, :, self.reference(played.run)] = 0
        figures = figures if self._sign > 0 else 0.0 - figures[[0, 2, 1]]
        most = 1.0 if played.are_rates else math.inf
        return np.concatenate([[spread.means], np.clip(figures, -most, most)])

    def _tied(self, played: Played) -> list[int]:
        """The answer, and the arms that lasted as long with the very same sum."""
        run = played.run
        if run.status != "done" or self.control is not None or not run.rounds:
            return []
        totals, last = (played.counts * played.means).sum(axis=0), run.survivors[-1]
        is_level = np.isclose(totals, totals[last], rtol=1e-12, atol=0)
        tied = np.flatnonzero(is_level & (played.samples == played.samples[last])).tolist()
        return tied if {*tied} - {*run.survivors} else []

    def _find_control(self, name: str | None) -> int | None:
        if not self.tuned.control:
            if name is not None:
                raise InputError(
                    f"This rule was tuned without a control, so it cannot favour {name} or limit "
                    "false positives. Leave the control out, or tune with `control: true`."
                )
            return None
        called_so = [arm for arm in self.arms if arm.casefold() == "control"]
        if name is None and len(called_so) != 1:
            raise InputError(
                "This rule was tuned with a control. Say which arm that is, with --control NAME "
                f"(in Python, control=). The arms are {', '.join(sorted(self.arms)[:50])}."
            )
        if name in self.setup.withdrawn:
            raise InputError(f"{name} is the control, so it cannot be withdrawn.")
        return self.place_of(called_so[0] if name is None else name)
