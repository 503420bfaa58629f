"""The decider for totals, on a metric of `decide` and with a rule that fits any scale."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.live.ab import forecast
from tuner.live.ab.export import Export
from tuner.live.ab.looks import FEWEST_EVENTS, Looks
from tuner.live.ab.metric import COVARIATE, DENOMINATOR
from tuner.live.ab.plan import Advice, Options
from tuner.live.decider import Position
from tuner.live.decision import DaysLeft, Decision, PlanFacts
from tuner.live.rounds.base import Played
from tuner.live.rounds.intervals import Spread, paired
from tuner.live.rounds.recheck import Conditions, recheck
from tuner.live.rounds.summary import are_rates
from tuner.live.rounds.totals import TotalsDecider
from tuner.sampling.rounds.feed import COUNT, MEAN, VARIANCE
from tuner.space import daily_rules
from tuner.space.config_file import load_tuned

_WEEK, _LONG = 7, 90  # rounds
_CHANGED = 4.5  # standard errors, which chance gives a covariate in under 1 test of 1,000
_HOPELESS = 1e-9  # as a round's information
_LONGEST_WAIT = 1000  # rounds that are forecast for a guardrail


class PlanDecider(TotalsDecider):
    """`over` says how to start over."""

    log: Export

    def __init__(
        self, rule: daily_rules.Config, export: Export, options: Options, advice: Advice, over: str
    ) -> None:
        self._rule, self._certified = rule, load_tuned(rule, allow_code=False)
        self._options, self._advice, self._start_over = options, advice, over
        assert self._certified.rounds
        traffic = max(round(export.totals[..., COUNT].sum(axis=1).mean()), len(export.setup.arms))
        changes = {"total": traffic, "name": export.round_name}
        tuned = replace(
            self._certified,
            rounds=self._certified.rounds.model_copy(update=changes),
            direction="minimize" if options.minimize else "maximize",
            max_samples=2**62,
            covers=None,
            usual_rounds=None,
        )
        super().__init__(tuned, export.setup, export)
        self._looks = Looks(tuned, export, options, self.control)
        self._refuse_unfit_columns()

    def advice(self) -> Advice:
        """All that has been given, with today's."""
        looks, before = self._looks, self._advice
        rounds = max([*self.played().numbers, before.rounds])
        standing = {x: drop for x, drop in before.drops.items() if x not in looks.reopened}
        return Advice(
            rounds=rounds,
            drops=standing | looks.drops,
            tolerance=looks.tolerance,
            waiting=looks.waiting,
            sums=self._sums(rounds),
        )

    def decision(self, position: Position) -> Decision:
        decision, log, looks = super().decision(position), self.log, self._looks
        assert decision.rounds
        rivals = sorted({*range(len(self.arms))} - {self.control}, key=self.arms.__getitem__)
        is_open = position.status == "continue"
        facts = PlanFacts(
            self._options.name,
            self._days_left() if is_open and not self.doubts() else None,
            [x.facts(arm, self.arms[arm]) for x in looks.standings() for arm in rivals],
            looks.waiting if is_open else None,
            self._options.covariate,
            self._options.window,
        )
        rounds = replace(decision.rounds, round=len(log.labels) + 1) if is_open else decision.rounds
        notes = decision.notes
        if facts.days_left and facts.days_left.median > _LONG and not facts.waiting:
            notes = [*notes, "This test is long. Twice the tolerance takes a quarter of the time."]
        return replace(decision, test=facts, rounds=rounds, notes=notes)

    def check_the_answer(self, played: Played) -> None:
        """Certified scenarios are alike in all but their information, so that is compared."""
        if played.run.status != "done" or not played.variance:
            return super().check_the_answer(played)
        pairs = played.differences.pairs[:_WEEK]
        each = float(np.min(pairs.sum(axis=0) / np.count_nonzero(pairs, axis=0)))
        met = daily_rules.information(self.tuned.tolerance, (played.variance / 2) ** 0.5, each)
        if met >= daily_rules.least_information(self._rule):
            return None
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
        return None

    def _complete_rounds(self) -> int:
        usable = self.log.complete if self._options.window else super()._complete_rounds()
        return max(usable, self._advice.rounds)

    def _ends_early(self) -> bool:
        return not self._options.window and super()._ends_early()

    def _advance(self, stop: int) -> None:
        looks = self._looks
        looks.play(stop, self._advice)
        if not (alive := looks.alive) or (looks.drops and not looks.kept):
            raise InputError(f"No arm is left that could be chosen.{self._start_over}")
        totals, self._kept = looks.totals(), looks.kept
        tolerance = looks.tolerance or looks.tolerance_in(totals if looks.kept else self._all())
        self.tuned = replace(self.tuned, tolerance=tolerance)
        if len(alive) > 1:
            ranked = looks.replay(totals[:, alive], alive, tolerance, len(totals) + 1).survivors
            alive = [alive[place] for place in ranked]
        self._run = replace(
            self._run,
            status="continue" if len(alive) > 1 else "done",
            rounds=len(totals),
            spent=int(totals[..., COUNT].sum()),
            wanted=(self.rounds.total or 0) // len(alive),
            survivors=alive,
            dropped_in=looks.dropped_in,
        )

    def _totals(self, kept: list[int]) -> Floats:
        return self._looks.totals()

    def _summary(self) -> Played:
        played, log, places = super()._summary(), self.log, self.places
        played.are_rates = not self._options.per and are_rates(*log.totals.transpose(2, 0, 1))
        drops = self._looks.drops.items()
        played.beaten_by = {places[name]: x.beaten_by for name, x in drops if x.beaten_by}
        played.broke = {places[name]: x.broke for name, x in drops if x.broke}
        played.notes += self._more_notes(played)
        if self._has_changed():
            self._weigh_the_change(played)
        if "split" in played.doubts:
            played.doubts["split"] += " Or state it, and keep this check, as in --split A=90,B=10."
        if played.are_rates and self.tuned.tolerance >= 0.5:
            raise InputError(
                f"--tolerance {self._options.tolerance} is too large for a difference of rates. "
                "Write 0.005 for half a point, or 5% for a share of the control's rate."
            )
        return played

    def _more_notes(self, played: Played) -> Iterator[str]:
        log, name, looks = self.log, self.rounds.name, self._looks
        is_open = played.run.status == "continue"
        if is_open and self._options.window and (young := len(log.labels) - log.complete):
            yield f"The last {young} {name}(s) wait until their results are complete."
        if is_open and len(self._kept) >= _WEEK and not looks.has_events():
            yield (
                f"Nothing is decided until an average arm has about {FEWEST_EVENTS} conversions, "
                "or more if amounts vary much."
            )
        for arm, drop in looks.reopened.items():
            if arm not in looks.drops:
                yield f"{arm} is back in the test, as it had lost only to {drop.beaten_by}."
        if len(self.arms) > 2 and (self._options.split or self._options.uneven_split):
            yield "Rules are certified for even splits, so a stricter one, for more arms, is used."

    def _has_changed(self) -> bool:
        before, sums = self._advice.sums, self._sums(self._advice.rounds).items()
        return not all(math.isclose(x, before.get(arm, x), rel_tol=1e-6) for arm, x in sums)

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

    def _sums(self, rounds: int) -> dict[str, float]:
        totals = self.log.totals[:rounds]
        sums = np.sum(totals[..., COUNT] * totals[..., MEAN], axis=0)
        return dict(zip(self.arms, sums.tolist(), strict=True))

    def _all(self) -> Floats:
        """With the rounds that still wait."""
        counts = self.log.metric.counts
        return self.log.metric.totals(range(len(counts)), counts > 0)

    def _refuse_unfit_columns(self) -> None:
        metric, options, source = self.log.metric, self._options, self.log.source
        sums = np.sum(metric.counts * metric.means[..., DENOMINATOR], axis=0)
        for arm in np.flatnonzero((sums == 0) & metric.counts.any(axis=0))[:1]:
            raise InputError(
                f"{source}: {options.per} adds up to 0 for {self.arms[arm]}, so its ratio has no "
                "denominator. Check that column, or try again once it has some."
            )
        if not options.covariate:
            return
        rounds = range(len(metric.counts))
        totals = metric.of_column(COVARIATE).totals(rounds, metric.counts > 0)
        counts, means, variances = totals.transpose(2, 0, 1)
        reference = (
            int(metric.counts.sum(axis=0).argmax()) if self.control is None else self.control
        )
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

    def _days_left(self) -> DaysLeft | None:
        """None while the data show no noise, or if the test has no end in sight."""
        played, looks, rng = self.played(), self._looks, np.random.default_rng(0)
        if not (race := self._race(played)) or race.information < _HOPELESS:
            return None
        alive, tolerance = looks.alive, self.tuned.tolerance
        left, winners = forecast.rounds_left(
            race, lambda log, first: looks.replay(log, alive, tolerance, first, swings=False), rng
        )
        for standing in looks.standings():
            for place, arm in enumerate(alive):
                if arm != self.control:
                    wait = standing.rounds_to_settle(arm, len(left), _LONGEST_WAIT, rng)
                    left = np.where(winners == place, np.maximum(left, wait), left)
        left += max(self._options.window - len(self.log.labels), 0)
        ends = np.quantile(left, [0.5, forecast.HIGH_QUANTILE], method="higher")
        return DaysLeft(*ends.tolist())

    def _race(self, played: Played) -> forecast.Race | None:
        alive, counts, window = self._looks.alive, self.log.totals[..., COUNT], self._options.window
        if played.run.rounds:
            spread = self._spread(played)
            rivals = [arm for arm in alive if arm != self.reference(played.run)]
            variances = spread.squared_errors[-1] * played.differences.pairs.sum(axis=0) / 2
            variance, means = (
                float(variances[rivals].mean()) * bool(played.variance),
                spread.means[-1],
            )
        else:
            totals, means = self._all(), np.zeros(len(self.arms))
            variance = float(np.average(totals[..., VARIANCE], weights=totals[..., COUNT]))
        if not variance:
            return None
        whole = counts[: len(counts) - self._ends_early()]
        # Advice takes effect on the day after it is given.
        late = [x.round + window + 1 for x in self._looks.drops.values()]
        ignored = [
            self.places[name]
            for name, since in zip(self._looks.drops, late, strict=True)
            if since <= len(whole) and whole[-1, self.places[name]] > 0.5 * whole[-1, alive].min()
        ]
        weights = self.weights[alive] / self.weights[alive + ignored].sum()
        if self._options.uneven_split and whole[-1, alive].all():
            weights = whole[-1, alive] / whole[-1, alive + ignored].sum()
        return forecast.Race(
            means[alive],
            played.samples[alive],
            whole[-_WEEK:].sum(axis=1).mean() * weights,
            variance,
            self.tuned.tolerance,
            float(self.tuned.configuration.parameters["gap_scale"]),  # type: ignore[arg-type]
            max(self.rounds.min_rounds - played.run.rounds, 0),
            not ignored,
        )
