"""Decides on an export's totals as a plan says, with a rule that fits any scale."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuner.errors import InputError
from tuner.live.ab import revisions
from tuner.live.ab.export import Export
from tuner.live.ab.forecast import days_left
from tuner.live.ab.looks import FEWEST_EVENTS, Looks
from tuner.live.ab.metric import COVARIATE, DENOMINATOR
from tuner.live.ab.plan import Advice, Plan
from tuner.live.decider import Position
from tuner.live.decision import Decision, Estimate, PlanFacts
from tuner.live.rounds.base import RoundsDecider
from tuner.live.rounds.intervals import Spread, paired
from tuner.live.rounds.played import Played, are_rates
from tuner.live.rounds.recheck import Conditions, check_the_answer, recheck
from tuner.sampling.rounds.feed import COUNT
from tuner.sampling.rounds.replay import Replay
from tuner.space import daily_rules
from tuner.space.config_file import load_tuned

_WEEK, _LONG = 7, 90  # rounds
_CHANGED = 4.5  # standard errors, which chance gives a covariate in under 1 test of 1,000


class PlanDecider(RoundsDecider):
    """Its export never changes, so it plays once. `over` says how to start over."""

    def __init__(self, plan: Plan, export: Export, over: str) -> None:
        self._plan, self._export, self._start_over = plan, export, over
        self._certified = rule = load_tuned(plan.rule, allow_code=False)
        assert rule.rounds
        traffic = max(round(export.totals[..., COUNT].sum(axis=1).mean()), len(export.setup.arms))
        tuned = replace(
            rule,
            rounds=rule.rounds.model_copy(update={"total": traffic, "name": export.rounds.name}),
            direction="minimize" if plan.options.minimize else "maximize",
            max_samples=2**62,
            covers=None,
            usual_rounds=None,
        )
        super().__init__(tuned, export.setup)
        self._refuse_unfit_columns()
        self._looks = Looks(tuned, export, self.control)
        self._played = self._play()

    def played(self) -> Played:
        return self._played

    def advice(self) -> Advice:
        """All that has been given, with today's."""
        looks, before = self._looks, self._plan.advice
        rounds = max([*self._played.numbers, before.rounds])
        standing = {x: drop for x, drop in before.drops.items() if x not in looks.reopened}
        return Advice(
            rounds=rounds,
            drops=standing | looks.drops,
            tolerance=looks.tolerance,
            waiting=looks.waiting,
            sums=revisions.sums_of(self._export, rounds),
            first_rounds=revisions.first_rounds(self._export, rounds),
        )

    def decision(self, position: Position) -> Decision:
        decision, played, looks = super().decision(position), self._played, self._looks
        is_open, left, notes = position.status == "continue", None, decision.notes
        if is_open and not self.doubts():
            spread = self.spread(played) if played.run.rounds else None
            left = days_left(self.tuned, looks, played, spread, self.weights)
        if left and left.median > _LONG and not looks.waiting:
            notes = [*notes, "This test is long. Twice the tolerance takes a quarter of the time."]
        rivals = sorted({*range(len(self.arms))} - {self.control}, key=self.arms.__getitem__)
        facts = PlanFacts(
            self._plan.options.name,
            left,
            [x.facts(arm, self.arms[arm]) for x in looks.standings() for arm in rivals],
            looks.waiting if is_open else None,
            looks.options.covariate,
            looks.options.window,
        )
        return replace(decision, test=facts, notes=notes)

    def estimates(self) -> list[Estimate]:
        """With the reason that was given for each drop."""
        drops = self._looks.drops
        return [
            replace(row, beaten_by=x.beaten_by, broke=x.broke) if (x := drops.get(row.arm)) else row
            for row in super().estimates()
        ]

    def barred(self) -> list[int]:
        return [self.setup.places[name] for name, drop in self._looks.drops.items() if drop.broke]

    def _play(self) -> Played:
        looks, export, advice = self._looks, self._export, self._plan.advice
        looks.play(complete := max(export.complete, advice.rounds), advice)
        if not (alive := looks.alive) or (looks.drops and not looks.kept):
            raise InputError(f"No arm is left that could be chosen.{self._start_over}")
        if not looks.kept and complete > 1:
            raise export.no_whole_round()
        totals = looks.totals()
        seen = totals if looks.kept else export.metric.all_totals()
        self.tuned = replace(self.tuned, tolerance=looks.tolerance or looks.tolerance_in(seen))
        if is_open := len(alive) > 1:
            ranked = looks.replay(totals[:, alive], alive, self.tuned.tolerance, len(totals) + 1)
            alive = [alive[place] for place in ranked.survivors]
        run = Replay(
            status="continue" if is_open else "done",
            rounds=len(totals),
            spent=int(totals[..., COUNT].sum()),
            each=0,
            wanted=(self.rounds.total or 0) // len(alive),
            survivors=alive,
            dropped_in=looks.dropped_in,
            sizes=np.zeros(0),
        )
        played = Played.of_totals(run, totals, self.control)
        played.are_rates = not looks.options.per and are_rates(*export.totals.transpose(2, 0, 1))
        if played.are_rates and self.tuned.tolerance >= 0.5:
            raise InputError(
                f"--tolerance {looks.options.tolerance} is too large for a difference of rates. "
                "Write 0.005 for half a point, or 5% for a share of the control's rate."
            )
        export.account_for(played, looks.kept, complete, self.weights)
        if "split" in played.doubts:
            played.doubts["split"] += " Or state it, and keep this check, as in --split A=90,B=10."
        if is_open:
            played.next_number = len(export.labels) + 1
        elif played.variance:
            self._check_the_information(played)
        else:
            check_the_answer(self.tuned, played)
        played.notes += self._more_notes(is_open)
        if revisions.has_changed(export, advice):
            self._weigh_the_change(played)
        return played

    def _check_the_information(self, played: Played) -> None:
        """Certified scenarios are alike in all but their information, so that is compared."""
        pairs = played.differences.pairs[:_WEEK]
        each = float(np.min(pairs.sum(axis=0) / np.count_nonzero(pairs, axis=0)))
        met = daily_rules.information(self.tuned.tolerance, (played.variance / 2) ** 0.5, each)
        if met >= daily_rules.least_information(self._plan.rule):
            return
        certified, arms = self._certified, len(self.arms)
        traffic = arms * met / daily_rules.information(certified.tolerance, 1, 1)
        found = recheck(certified, Conditions(arms, traffic, 1), certified.tolerance)
        fact = (
            f"A {self.rounds.name} of this test tells less than any that its rule is certified for"
        )
        if found and not found[0]:
            played.doubts["little"] = (
                f"{fact}, and simulated anew, it errs too often. Use a larger tolerance or more "
                f"traffic.{self._start_over}"
            )
        elif found:
            played.notes.append(f"{fact}. Simulated anew, it does not err clearly more often.")

    def _more_notes(self, is_open: bool) -> Iterator[str]:
        export, looks, options = self._export, self._looks, self._plan.options
        if is_open and options.window and (young := len(export.labels) - export.complete):
            yield f"The last {young} {self.rounds.name}(s) wait until their results are complete."
        if is_open and len(looks.kept) >= _WEEK and not looks.has_events():
            yield (
                f"Nothing is decided until an average arm has about {FEWEST_EVENTS} conversions, "
                "or more if amounts vary much."
            )
        for arm, drop in looks.reopened.items():
            if arm not in looks.drops:
                yield f"{arm} is back in the test, as it had lost only to {drop.beaten_by}."
        if len(self.arms) > 2 and (options.split or options.uneven_split):
            yield "Rules are certified for even splits, so a stricter one, for more arms, is used."

    def _weigh_the_change(self, played: Played) -> None:
        fact = f"Results of earlier {self.rounds.name}s have changed since the last call"
        if contradiction := next(self._looks.contradictions(), None):
            played.doubts["changed"] = (
                f"{fact}, and {contradiction}. Is this the export of the same test?"
                f"{self._start_over}"
            )
        else:
            played.notes.append(
                f"{fact}. The figures are the new ones, and the advice already given stands. "
                "Where results come late, begin the next test with --window."
            )

    def _refuse_unfit_columns(self) -> None:
        metric, options, source = self._export.metric, self._plan.options, self._export.source
        is_zero = ~metric.sums(DENOMINATOR).any(axis=0) & metric.counts.any(axis=0)
        for arm in np.flatnonzero(is_zero)[:1]:
            raise InputError(
                f"{source}: {options.per} adds up to 0 for {self.arms[arm]}, so its ratio has no "
                "denominator. Check that column, or try again once it has some."
            )
        if not options.covariate:
            return
        counts, means, variances = metric.of_column(COVARIATE).all_totals().transpose(2, 0, 1)
        reference = int(counts.sum(axis=0).argmax()) if self.control is None else self.control
        with np.errstate(divide="ignore", invalid="ignore"):
            differences = paired(counts, means, variances, reference)
            spread = Spread(differences, 2 * variances.mean(), np.inf, False)
            scores = np.nan_to_num(abs(spread.means[-1]) / np.sqrt(spread.squared_errors[-1]))
        if scores.max() > _CHANGED:
            raise InputError(
                f"{source}: the covariate {options.covariate} differs between "
                f"{self.arms[scores.argmax()]} and {self.arms[reference]} far beyond chance, so it "
                "would bias the lift. Use one that was measured before each user entered the test, "
                f"or none.{self._start_over}"
            )
