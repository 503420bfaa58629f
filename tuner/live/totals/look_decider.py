"""Builds the `Decision` of `tune decide` from one `Look` at all the results so far.

The `Look` finds which arms are out, because they do harm or trail the leader by more than the
rule's limit, called the boundary. This module adds what is reported: each arm's lift and its
interval, the guardrails, a forecast, notes and warnings. It also gives the advice that the test's
plan is to remember. Arms are given by their index. All are compared with one reference arm, which
is the control, or the leader if there is no control. The rule is one that the user has tuned, or
else a ready-made one that ships with the package.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tuner.algorithms.rounds.racing import RACING
from tuner.decision import Change, DaysLeft, Decision, Estimate, Guardrail, Kind
from tuner.live.decider import Decider, Position
from tuner.live.rounds.recheck import Conditions, recheck
from tuner.live.totals import findings, revisions
from tuner.live.totals.data import RoundTotals
from tuner.live.totals.effects import Shifts, after_the_stop, effect
from tuner.live.totals.forecast import Enrolment, days_left
from tuner.live.totals.look import Look
from tuner.live.totals.options import Size
from tuner.live.totals.plan import Advice, Plan
from tuner.sampling.tuned import Tuned
from tuner.space.daily_rules import information

# A plan records a look only if its squared standard error is below this share of the last recorded
# one. So a second call on the same export does not count as another look.
_NEW_LOOK = 0.99


def judges_any_look(rule: Tuned) -> bool:
    """Tell whether the rule can decide from today's sums alone, without going through each day."""
    configuration = rule.configuration
    return configuration.algorithm is RACING and rule.top == 1 and not configuration.budget


class LookDecider(Decider):
    kind: Kind = "totals"
    is_simulated_anew = True

    def __init__(self, tuned: Tuned, totals: RoundTotals, plan: Plan) -> None:
        super().__init__(tuned, totals.setup)
        self.totals, self._plan = totals, plan
        self.look = look = Look(tuned, totals, plan, max(totals.ready(), plan.advice.rounds))
        if look.days > len(totals.skipped) + 1 and not look.is_present.all(axis=1).any():
            raise totals.no_whole_round()
        # With --window N, a day is judged only N days later, once its late results are in. So there
        # may be no day to judge yet. The preview then looks at all days anyway, since they show the
        # mean and the noise of the metric, which is enough for a forecast.
        self._preview = look if look.days else Look(tuned, totals, plan, len(totals.labels))
        self._alive = look.ranked(look.alive)
        self._is_open = len(self._alive) > 1
        self.reference = self._alive[0] if look.control is None else look.control
        self._rivals = [arm for arm in range(len(self.arms)) if arm != self.reference]
        # δ is divided among the intervals, so that they all hold at once. Without a control, the
        # reference is whichever arm happens to lead, so every pair of arms has to be allowed for.
        comparisons = len(self._rivals) * (len(self.arms) / 2 if look.control is None else 1)
        self._alpha = plan.options.delta / comparisons
        self._disagreements = {
            arm: note
            for arm in self._rivals
            if (note := findings.disagreement(look, arm, self.reference))
        }
        self._notes += [
            *totals.notes,
            *findings.notes(look, self.reference),
            *[*self._disagreements.values()][:1],
        ]
        self._failed_checks |= dict(findings.warnings(look))
        if not self._is_open:
            self._check_the_conditions()
        dropped = look.ranked([*look.drops]) if look.drops else []
        dropped.sort(key=lambda arm: -look.drops[arm].round)
        self._estimates = [self._estimate(arm) for arm in self._alive + dropped]

    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        used = sum(row.samples for row in self._estimates)
        return (
            Position("continue", used)
            if self._is_open
            else Position("done", used, chosen=self._alive)
        )

    def estimates(self) -> list[Estimate]:
        return self._estimates

    def decision(self, position: Position) -> Decision:
        look, totals, options, names = self.look, self.totals, self._plan.options, self.arms
        left = sorted(self._alive, key=names.__getitem__) if self._is_open else []
        parts, enrolment = look.weights[-1], Enrolment.of(totals)
        days = np.flatnonzero(look.is_present[: look.days].any(axis=1))
        rivals = sorted(self._rivals, key=names.__getitem__) if len(days) else []
        reference_mean = float(self._preview.pair(self.reference, self.reference).means[0])
        return replace(
            super().decision(position),
            tolerance=options.size.beside(reference_mean),
            relative_tolerance=options.size.value if options.size.is_share else None,
            is_margin=bool(options.margin),
            direction="minimize" if options.minimize else "maximize",
            share={names[arm]: float(parts[arm] / parts[left].sum()) for arm in left},
            pull={names[arm]: round(enrolment.a_day / len(left)) for arm in left},
            round=(len(totals.labels) if self._is_open else look.days) + 1,
            rounds_used=len(days) + len(totals.later_days) if totals.is_dated else 0,
            round_name=totals.rounds.name,
            last_round=look.label_of(days[-1]) if len(days) else None,
            min_rounds=look.min_rounds if totals.is_dated else 1,
            control=self.setup.control,
            reference=names[self.reference] if len(days) else None,
            confidence=1 - options.delta,
            false_positive_rate=self.tuned.false_positive_rate,
            are_rates=totals.are_rates,
            measure=totals.measure,
            is_corrected=any(map(self._is_corrected, self._rivals)),
            days_left=self._days_left(enrolment, len(days)),
            is_drying_up=self._is_open and bool(enrolment.decay < 1),
            guardrails=[
                Guardrail(
                    **self._change(arm, limit.column, limit.size),
                    limit=limit.bound,
                    holds=look.excess(arm, limit).holds(),
                )
                for limit in options.limits
                for arm in rivals
            ],
            also=[Change(**self._change(arm, x)) for x in options.also for arm in rivals],
            waiting=None if look.waiting is None else names[look.waiting],
        )

    def advice(self) -> Advice:
        """Return all the advice that has been given under the plan, with today's."""
        look, before = self.look, self._plan.advice
        looks = dict(before.looks)
        if self._is_open and look.control is not None:
            # The plan records each arm's lead at each look, for `_is_corrected`. A record is useful
            # only if it is complete, so one is begun only if no earlier call has judged any day.
            looks |= {
                self.arms[arm]: self._with_this_look(arm, looks.get(self.arms[arm], []))
                for arm in self._rivals
                if self.arms[arm] in looks or not before.rounds
            }
        of_withdrawn_arms = {x: drop for x, drop in before.drops.items() if x not in self.arms}
        return Advice(
            rounds=look.days,
            drops=of_withdrawn_arms | {self.arms[arm]: drop for arm, drop in look.drops.items()},
            looks=looks,
            first_rounds=revisions.first_rounds(self.totals, look.days),
        )

    def course(self) -> list[dict[str, Any]]:
        points = [point for arm in range(len(self.arms)) for point in self._course_of(arm)]
        return sorted(points, key=lambda point: point["round"]) if self.totals.is_dated else []

    def _course_of(self, arm: int) -> list[dict[str, Any]]:
        """Return the arm's figures as they stood after each day, for the charts."""
        look, reference = self.look, self.reference
        pair = look.course(arm, reference)
        gaps, margins = (
            pair.difference,
            pair.error * look.critical_value(arm, reference, pair, self._alpha),
        )
        return [
            {
                "round": day + 1,
                "label": self.totals.labels[day],
                "arm": self.arms[arm],
                "samples": float(pair.sizes[0, k]),
                "mean": float(pair.means[0, k]),
                "difference": float(gaps[k]),
                "low": float(gaps[k] - margins[k]),
                "high": float(gaps[k] + margins[k]),
            }
            for k, day in enumerate(look.shared_days(arm, reference).tolist())
            if pair.has_interval[k]
        ]

    def _with_this_look(
        self, arm: int, earlier: list[tuple[float, float]]
    ) -> list[tuple[float, float]]:
        """Add today's look to the arm's `earlier` ones, if it is new and could end the test."""
        look, today = self.look, self.look.lead(arm, self.reference)
        is_new = not earlier or today[1] < _NEW_LOOK * earlier[-1][1]
        could_end = (
            arm in self._alive
            and look.may_decide(arm, self.reference)
            and look.boundary.has_events(look.pair(arm, self.reference))
        )
        return [*earlier, today] if is_new and could_end else earlier

    def _estimate(self, arm: int) -> Estimate:
        look, reference = self.look, self.reference
        # Comparing the arm with itself gives its figures over all the days on which it ran.
        own, pair = look.pair(arm, arm), look.pair(arm, reference)
        if not (samples := round(float(own.sizes[0]))):
            return Estimate(self.arms[arm], 0, None)
        row = Estimate(self.arms[arm], samples, float(own.means[0]))
        if drop := look.drops.get(arm):
            row = replace(
                row,
                dropped_in=drop.round,
                dropped_on=drop.day or look.label_of(drop.round - 1),
                **drop.model_dump(include={"beaten_by", "broke", "is_harmful"}),
            )
        if arm == reference:
            return replace(row, difference=0.0, low=0.0, high=0.0, measured_difference=0.0)
        if not pair.has_units:
            return row
        # Intervals are widened as soon as the arms' difference seems to vary between days by more
        # than chance. The standard error that is reported is not widened, unless that variation is
        # clear enough for the user to get a note about it.
        error = pair.error / (1 if arm in self._disagreements else pair.overdispersion**0.5)
        return replace(
            row,
            measured_difference=float(pair.difference),
            standard_error=float(error),
            **effect(pair, self._shifts(arm)),
        )

    def _is_corrected(self, arm: int) -> bool:
        """Tell whether the arm's lift can be corrected for the bias that stopping causes.

        A test tends to stop when a lead is large by luck, so the final lift is too large on
        average. The correction needs the plan's record of the earlier looks. The comparison must
        also have ended at the rule's boundary, and not for harm or a guardrail, and must have
        gained no days since.
        """
        look = self.look
        drop = look.drops.get(arm) or look.drops.get(self.reference)
        if self._is_open or not look.rounds.keep_control or not drop or drop.is_for_harm:
            return False
        has_gone_on = (look.shared_days(arm, self.reference) >= drop.round).any()
        return self.arms[arm] in self._plan.advice.looks and not has_gone_on

    def _shifts(self, arm: int, column: str | None = None) -> Shifts:
        """Return where the reported lift and the two ends of its interval lie.

        Each is given in standard errors from the measured lift.
        """
        look, reference = self.look, self.reference
        if not column and self._is_corrected(arm):
            earlier, last = self._plan.advice.looks[self.arms[arm]], look.lead(arm, reference)
            return after_the_stop(look.boundary, earlier, last, self._alpha / 2)
        pair = look.pair(arm, reference, column)
        half_width = float(look.critical_value(arm, reference, pair, self._alpha))
        return 0, -half_width, half_width

    def _change(self, arm: int, column: str, *limit: Size) -> dict[str, Any]:
        """Return the fields of a `Change`: the arm's lift in another metric, given by its `column`.

        For a guardrail, `limit` is the change that is allowed.
        """
        pair = self.look.pair(arm, self.reference, column)
        figures = effect(pair, self._shifts(arm, column), *limit) if pair.has_units else {}
        return {"arm": self.arms[arm], "column": column, "are_rates": pair.are_rates, **figures}

    def _days_left(self, enrolment: Enrolment, days_used: int) -> DaysLeft | None:
        """Forecast the days left. Only an unfinished test under a shipped rule gets a forecast.

        It must also have dates, and no warning.
        """
        look, totals = self._preview, self.totals
        if self._plan.is_tuned or self._failed_checks or len(look.alive) < 2 or not totals.is_dated:
            return None
        to_wait = look.min_rounds - (days_used or look.days) - len(totals.later_days)
        # The preview includes days whose results are not complete until `window` days later, so the
        # test ends that much later.
        delay = 0 if look is self.look else self._plan.options.window
        return days_left(look, to_wait, delay, enrolment)

    def _check_the_conditions(self) -> None:
        """Simulate the rule again if this test's days are noisier than its certificate allows."""
        look, rule, is_tuned = self.look, self.tuned, self._plan.is_tuned
        # An arm that was stopped for harm was not judged by the rule, so it needs no certificate.
        raced = [x for x in self._rivals if x not in look.drops or not look.drops[x].is_for_harm]
        pair = look.pair((raced or self._rivals)[0], self.reference)
        if not (raced and pair.variances.any() and self.totals.is_dated and rule.covers):
            return
        # Information is (tolerance / standard error)², and grows in proportion to the samples. Any
        # widening of the standard error for days that disagree is undone here.
        days = len(look.shared_days(raced[0], self.reference))
        daily_information = (
            float(pair.overdispersion) / look.lead(raced[0], self.reference)[1] / days
        )
        # A shipped rule does not depend on the scale of the data. So it is simulated with the noise
        # and the arms of its certificate, and with the traffic that gives the same information.
        noise = float(pair.pooled(pair.variances)) ** 0.5 if is_tuned else 1
        arms = len(self.arms) if is_tuned else max(rule.covers.arms)
        samples_each = daily_information / information(rule.tolerance, noise, 1)
        met = Conditions(arms, samples_each * (1 if look.rounds.per_arm else arms), noise)
        holds, was_simulated = recheck(rule, met, rule.tolerance)
        fact = "This test is noisier, or has more arms, than any that its rule is certified for"
        if not holds:
            self._failed_checks["little"] = (
                f"{fact}. Simulated anew, it errs too often. Use a larger tolerance or more "
                f"traffic.{self._plan.start_over}"
            )
        elif was_simulated:
            self._notes.append(f"{fact}. Simulated anew, it does not err clearly more often.")
