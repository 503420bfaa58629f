"""The base class of deciders for rules that sample in rounds and drop the arms that fall behind.

A subclass replays the rule: it runs it on a real experiment's single pulls, sums for each round, or
scores on shared items. It returns a `Played`, which holds the outcome and the data used. This class
turns that into a `Decision`, with each arm's difference from the reference arm and an interval for
it. The reference is the control, or the leader if there is no control. Arms are given by their
index in `self.arms`.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.decision import Decision, Estimate
from tuner.errors import InputError
from tuner.live.decider import Decider, Position
from tuner.live.rounds.intervals import RunningDifferences
from tuner.live.rounds.lifts import head_start_of, lifts
from tuner.live.rounds.played import Played, reference_of
from tuner.live.setup import Setup
from tuner.problems.terms import MOST_ARMS_IN_ROUNDS
from tuner.sampling.rounds.driver import first_decision
from tuner.sampling.tuned import Tuned

# The intervals are tightest after as many rounds as the certificate's runs took on average. A rule
# without that figure is expected to take this many.
_USUAL_ROUNDS = 14
# If an arm's difference from the reference varies between rounds by more than chance explains, its
# variance is multiplied by a factor (the overdispersion). Chance seldom gives a factor above this,
# so the user gets a note only about a larger one.
_NOTABLE_OVERDISPERSION = 3


class RoundsDecider(Decider):
    item_count = math.inf  # A subclass for shared items sets this to the number of items.

    _played: Played | None = None

    def __init__(self, tuned: Tuned, setup: Setup, *data: Any) -> None:
        super().__init__(tuned, setup, *data)
        assert tuned.rounds
        self.rounds, self.sign = tuned.rounds, -1 if tuned.direction == "minimize" else 1
        if not tuned.top < len(self.arms) <= MOST_ARMS_IN_ROUNDS:
            raise InputError(
                f"This rule needs {tuned.top + 1:,} to {MOST_ARMS_IN_ROUNDS:,} arms, and there are "
                f"{len(self.arms):,}."
            )
        self.control = self._find_control(setup.control)
        self.weights = np.ones(len(self.arms))  # Traffic is split in proportion to these.
        self._has_lifts = self.control is not None and self.rounds.keep_control

    @abstractmethod
    def _play(self) -> Played:
        """Replay the rule on the data as they are now."""

    def played(self) -> Played:
        """Return the outcome of the replay, which is cached until the data change."""
        self._played = self._played or self._play()
        return self._played

    def changed(self) -> None:
        self._played = None

    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        run = self.played().run
        return Position(
            run.status,
            run.spent,
            chosen=run.survivors if run.status == "done" else [],
            shortlist=run.survivors if run.status == "inconclusive" else [],
            tied=self._tied(),
        )

    def decision(self, position: Position) -> Decision:
        decision, played, tuned = super().decision(position), self.played(), self.tuned
        run, names = played.run, self.arms
        left = sorted(run.survivors, key=names.__getitem__) if run.status == "continue" else []
        notes = [*decision.notes, *played.notes]
        if run.rounds and self.setup.items is None:
            factor = self._differences().overdispersion.max()
            if factor > _NOTABLE_OVERDISPERSION:
                notes.append(
                    f"The {self.rounds.name}s disagree beyond chance, so their spread counts as "
                    f"noise. That makes the intervals up to {factor**0.5:.1f} times as wide, and "
                    "the test longer."
                )
        return replace(
            decision,
            notes=notes,
            share={names[arm]: float(self.weights[arm] / self.weights[left].sum()) for arm in left},
            round=played.next_number,
            rounds_used=run.rounds,
            round_name=self.rounds.name,
            min_rounds=first_decision(tuned.configuration, self.rounds),
            usual_rounds=tuned.usual_rounds,
            control=None if self.control is None else names[self.control],
            reference=names[reference_of(run, self.control)] if run.rounds else None,
            confidence=1 - tuned.delta,
            false_positive_rate=tuned.false_positive_rate,
            are_rates=played.are_rates,
            measure=played.measure,
            is_corrected=self._has_lifts and run.status != "continue",
            last_round=played.labels[-1] if played.labels else None,
        )

    def failed_checks(self) -> dict[str, str]:
        return super().failed_checks() | self.played().failed_checks

    def estimates(self) -> list[Estimate]:
        played = self.played()
        run = played.run
        if not run.rounds:
            return [Estimate(name, 0, None) for name in sorted(self.arms)]
        so_far = self._differences()
        measured = so_far.means[-1].tolist()
        differences, lows, highs = self._intervals(so_far)[:, -1].tolist()
        dropped = np.flatnonzero(run.dropped_in).tolist()
        dropped.sort(key=lambda arm: (-run.dropped_in[arm], -self.sign * measured[arm]))
        return [
            Estimate(
                self.arms[arm],
                int(played.samples[arm]),
                float(played.sums[arm] / played.samples[arm]),
                differences[arm],
                lows[arm],
                highs[arm],
                measured[arm],
                dropped_in=played.numbers[last - 1] if (last := run.dropped_in[arm]) else None,
                dropped_on=played.labels[last - 1] if last else None,
                **({} if self.setup.items else self._details(arm, so_far, differences[arm])),
            )
            for arm in run.survivors + dropped
        ]

    def course(self) -> list[dict[str, Any]]:
        played = self.played()
        if not played.run.rounds:
            return []
        differences, lows, highs = self._intervals(self._differences()).tolist()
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

    def _differences(self) -> RunningDifferences:
        played, covers = self.played(), self.tuned.covers
        # While all rewards are equal, they show no noise. Assume the noise that was certified, or
        # without a certificate 0.5, which is that of a fair coin.
        expected = played.variance or (covers.noise if covers else 0.5) ** 2
        may_overdisperse = self.rounds.swings and self.setup.items is None
        return RunningDifferences(played.differences, expected, self.item_count, may_overdisperse)

    def _details(self, arm: int, so_far: RunningDifferences, difference: float) -> dict[str, Any]:
        """Return further fields of an arm's `Estimate`. They are not reported for shared items."""
        played, reference = self.played(), reference_of(self.played().run, self.control)
        details = {"beaten_by": self._beaten_by(arm, so_far)} if played.run.dropped_in[arm] else {}
        if arm == reference:
            return details
        pairs = played.differences.pairs[:, arm]
        reference_mean = float(np.average(played.means[:, reference], weights=pairs))
        return details | {
            "standard_error": math.sqrt(so_far.squared_errors[-1, arm]),
            "reference_mean": reference_mean,
            "relative": difference / abs(reference_mean) if reference_mean else None,
        }

    def _beaten_by(self, dropped: int, so_far: RunningDifferences) -> str:
        """Return the name of the arm that was in the lead when the given arm was dropped."""
        dropped_in = self.played().run.dropped_in
        leads = self.sign * so_far.means[dropped_in[dropped] - 1]
        if self.control is not None:
            leads[self.control] += head_start_of(self.tuned)
        went_on = (dropped_in == 0) | (dropped_in > dropped_in[dropped])
        return self.arms[np.where(went_on, leads, -np.inf).argmax()]

    def _intervals(self, so_far: RunningDifferences) -> Floats:
        """Return the difference to report and the two ends of its interval, by round and arm."""
        played, tuned, arms = self.played(), self.tuned, len(self.arms)
        reference = reference_of(played.run, self.control)
        # δ is divided among the comparisons, so that all intervals hold at once. Without a control,
        # the reference is whichever arm happens to lead, so every pair of arms has to be allowed
        # for.
        comparisons = math.comb(arms, 2) if self.control is None else arms - 1
        samples_a_round = self.rounds.per_arm or (self.rounds.total or 0) / arms
        horizon = max(tuned.usual_rounds or _USUAL_ROUNDS, 1) * samples_a_round
        gains, margins = (
            self.sign * so_far.means,
            so_far.margins(horizon, tuned.delta / comparisons),
        )
        figures = np.array([gains, gains - margins, gains + margins])
        if self._has_lifts:
            figures = lifts(tuned, played.run, reference, so_far, figures)
        figures[:, :, reference] = 0
        # When minimizing, the figures were negated above. Negating them again swaps the interval's
        # two ends. Subtracting from 0.0 avoids a negative zero.
        figures = figures if self.sign > 0 else 0.0 - figures[[0, 2, 1]]
        return np.clip(figures, -1, 1) if played.are_rates else figures

    def _tied(self) -> list[int]:
        """Return the arms that tie with the last chosen arm, if one of them was not chosen.

        Arms tie if they have the same number of samples and the same sum. The list includes the
        chosen arm, and is always empty if there is a control.
        """
        played = self.played()
        run = played.run
        if run.status != "done" or self.control is not None or not run.rounds:
            return []
        last = run.survivors[-1]
        is_level = np.isclose(played.sums, played.sums[last], rtol=1e-12, atol=0)
        tied = np.flatnonzero(is_level & (played.samples == played.samples[last])).tolist()
        return tied if {*tied} - {*run.survivors} else []

    def _find_control(self, name: str | None) -> int | None:
        """Return the index of the arm `name`, or without a name, of the arm called "control".

        Return None if the rule was tuned without a control.
        """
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
                "This rule was tuned with a control. Say which arm that is, with --control NAME. "
                f"The arms are {', '.join(sorted(self.arms)[:50])}."
            )
        if name in self.setup.withdrawn:
            raise InputError(f"{name} is the control, so it cannot be withdrawn.")
        return self.setup.place_of(called_so[0] if name is None else name)
