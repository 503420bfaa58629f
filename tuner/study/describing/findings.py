"""Gathers what a study stored into its `Verdict`, the record of all that is shown of it.

The tables of the public class `Study` come from here too. A study tunes one or more entries (rules
with ranges for their parameters), and certifies the cheapest accurate configuration, the winner.
Its record holds each attempt at that certificate, and an "ending" with what was measured
afterwards: the rivals (the other entries, tuned), the Pareto front and a quick stress test. A
`Result` is one configuration's stored figures, and the baselines are the results of the untuned
algorithms.

A *case* is a configuration's figures in one scenario. If nothing was certified, the *closest miss*,
which came nearest to passing, is described in place of the winner. The *user's unit* is the unit in
which costs are shown, such as samples, calls or days.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from tuner.sampling import SETTINGS
from tuner.simulation.tally import Tally
from tuner.study.describing.cases import case_of, check_of, checks_of, vocabulary_of
from tuner.study.describing.comparisons import losses, with_default, with_rival, with_start
from tuner.study.describing.definition import definition_in, in_effect
from tuner.study.describing.limits import axes_of, nearest_falls
from tuner.study.describing.prices import prices
from tuner.study.describing.terms import goal_of, origin_of
from tuner.study.diagnostics.importance import importance
from tuner.study.other_points import LEAST_ACCURACY
from tuner.study.result import Result, measured, of_entry
from tuner.study.stages.front import non_dominated
from tuner.study.store.folder import Folder
from tuner.study.store.record import ScenarioLabel, StudyRecord
from tuner.verdict import Case, Check, Comparison, Outcome, Point, Verdict


class Findings:
    """Reads one study. Later commands add files to its folder, so make a new one after each."""

    def __init__(self, folder: Folder, record: StudyRecord, trials: list[Result]) -> None:
        self._folder, self._record, self._trials = folder, record, trials
        self._attempt, self.ending = record.winning_attempt, record.ending_of(trials)
        self._reach = self._attempt.reach if self._attempt else None
        self._rivals = record.ending.rivals if record.ending else []
        # The rule is the winner, or else the one that came closest. The guard may also have run it
        # on least favourable means on which no other rule was run. Those figures are dropped here
        # so that comparisons are fair.
        self.rule = record.subject.on_the_first(len(record.scenarios)) if record.subject else None
        self._has_one_accuracy = "constraints" not in record.definition
        self._checks = checks_of(record, self.rule) if self.rule else {}
        others = [*record.baselines, *(rival.result for rival in self._rivals)]
        self._words = vocabulary_of(record, [self.rule, *others] if self.rule else trials)

    def verdict(self, with_search: bool = True) -> Verdict:
        """Return the verdict.

        Its `history` (all trials) and its `importance` (which parameters matter) are slow to
        compute, and stay empty unless `with_search` is true.
        """
        record, trials, subject = self._record, self._trials, self._record.subject
        proven_for = record.proven_for(self._attempt) if self._attempt else None
        stress = list(axes_of(self.stress, self._words, is_proven=bool(proven_for)))
        bounds = best["certificate"] if (best := record.best()) and self.is_certified else {}
        errors = (bounds["false_positive_rate"], bounds["power"]) if "power" in bounds else None
        searched = sum(tally.runs for trial in trials for tally in trial.tallies.values())
        return Verdict(
            path=self._folder.path,
            outcome=self._outcome,
            ending=self.ending.reason if self.ending else None,
            target=record.target,
            confidence=record.confidence,
            error_bound=record.error_bound(record.attempts),
            goal=goal_of(record),
            words=self._words,
            origin=origin_of(record),
            entries=list(record.definition["search"]),
            trials=len(trials),
            runs=None if record.runs_after_search is None else searched + record.runs_after_search,
            rule=self._point(self.rule) if self.rule else None,
            definition=definition_in(record, subject.candidate) if subject else None,
            cases=self._cases,
            checks=list(self._checks.values()),
            stricter=self._stricter(),
            worst_case=self._worst_case,
            no_difference=self._no_difference(),
            test_errors=errors,
            proven_for=proven_for,
            vacuity=self._reach.vacuity if self._reach else None,
            advice=list(self._advice()),
            rivals=[comparison for _, comparison in self.rivals],
            defaults=[self._against_default(default) for default in self.baselines],
            front=[self._point(result) for result in self.front],
            fronts=[self._point(result) for result in self.fronts],
            prices=self._prices(),
            stress=stress,
            stress_rival=next((m["algorithm"] for m in self.stress if m["role"] != "winner"), None),
            limits=nearest_falls(stress),
            ablation=self._ablation_as_shown(),
            history=[self._point(trial) for trial in measured(trials)] if with_search else [],
            importance=importance(record, trials) if with_search else [],
        )

    @property
    def is_certified(self) -> bool:
        """Say whether a rule has a certificate that means something.

        A certificate is "vacuous", and does not count, if picking an arm at random is nearly
        accurate enough in its scenarios, and neither a guard nor a proof covers harder ones.
        """
        return self._outcome in ("certified", "on average")

    @cached_property
    def rivals(self) -> list[tuple[Result, Comparison]]:
        """Return each rival's result and its comparison with the winner, best rival first."""
        if not (self._attempt and self.rule):
            return []
        winner = self._point(self.rule)
        results = [dataclasses.replace(rival.result, cost=rival.cost) for rival in self._rivals]
        rivals = [
            (result, self._with_losses(with_rival(winner, self._point(result), rival), result))
            for result, rival in zip(results, self._rivals, strict=True)
        ]
        # The smallest saving is against the best rival. Those that are too inaccurate to have a
        # saving come last, the most accurate of them first.
        return sorted(
            rivals, key=lambda x: (1, -x[0].accuracy) if x[1].saving is None else (0, x[1].saving)
        )

    @cached_property
    def baselines(self) -> list[Result]:
        """Return the result of each searched algorithm with its default parameters."""
        return [self._as_first_measured(result) for result in self._record.baselines]

    @cached_property
    def front(self) -> list[Result]:
        """Return the Pareto front, cheapest first. An unfinished study's comes from its trials."""
        if self.ending:
            return sorted(map(self._as_first_measured, self.ending.front), key=lambda x: x.cost)
        trials = self._trials if self._has_one_accuracy else []
        return non_dominated(trials, len(self._record.scenarios))

    @cached_property
    def fronts(self) -> list[Result]:
        """Return a front for each entry, the winner's first, or [] if they were never measured."""
        if not (self.ending and self.rule):
            return []
        if (traced := self._folder.read_fronts(self._record)) is None:
            return self.front if len(self._record.definition["search"]) == 1 else []
        points = [self._as_first_measured(point) for point in traced.points]
        if not of_entry(label := self.rule.candidate.label, points):
            points += of_entry(label, self.front)
        labels = [label, *(point.candidate.label for point in points)]
        return sorted(points, key=lambda point: (labels.index(point.candidate.label), point.cost))

    @cached_property
    def stress(self) -> list[dict[str, Any]]:
        """Return the rows that `tune stress` stored, or else those of the quick stress test."""
        quick = self._record.ending.stress if self._record.ending else []
        return self._folder.read_finding("stress", self._record.winner) or quick

    @cached_property
    def ablation(self) -> list[dict[str, Any]]:
        """Return the ablation that `tune report` stored, or [] if there is none.

        Its steps go from the defaults to the winner, and each changes one parameter.
        """
        return self._folder.read_finding("ablation", self._record.winner) or []

    @cached_property
    def _outcome(self) -> Outcome:
        if not self._attempt:
            return "not certified" if self.ending and self.rule else "unfinished"
        if self._record.is_vacuous(self._attempt):
            return "vacuous"
        is_weak = self._worst_case and self._worst_case.accuracy < self._record.target
        return "on average" if is_weak and not self._record.definition.get("guard") else "certified"

    @cached_property
    def _cases(self) -> list[Case]:
        """Return the results of the winner, or of the closest miss, on each of its scenarios."""
        ended, subject = self._attempt or self._record.ending, self._record.subject
        return self._cases_of(subject, ended.scenarios) if subject and ended else []

    @cached_property
    def _worst_case(self) -> Case | None:
        """Return the winner's result on the hardest means that were found, if there are any."""
        found = self._reach.worst_case if self._reach else None
        return self._case(self.rule, *found) if self.rule and found else None

    def _no_difference(self) -> list[Case]:
        """Return the winner's results on arms with equal means, at the expected traffic.

        The traffic is the number of samples in a round. The scenarios that test for false positives
        have equal means too, and are used if their traffic is the expected one. Otherwise the study
        measured these results separately.
        """
        if self.rule and self.ending and self.ending.no_difference:
            return [self._case(self.rule, *found) for found in self.ending.no_difference]
        planned = {case.traffic for case in self._cases if not case.role}
        return [c for c in self._cases if c.role == "false positives" and c.traffic in planned]

    def _advice(self) -> Iterator[str]:
        if ending := self._record.ending:
            if (number := self._record.number_of(self._attempt)) and ending.attempt != number:
                yield f"The new trials gave nothing cheaper, so attempt {number} stands."
            yield from ending.advice

    def _ablation_as_shown(self) -> list[dict[str, Any]]:
        """Return the ablation's steps, with their costs in the user's unit.

        The first step is the default and the last is the winner. The study has measured both
        before, so they get those figures, and the report does not show two costs for one rule.
        """
        if not ((steps := list(self.ablation)) and self.rule):
            return []
        defaults = [] if steps[0]["parameter"] else self.baselines
        for end, known in (0, of_entry(self.rule.candidate.algorithm, defaults)), (-1, [self.rule]):
            for x in known:
                steps[end] = steps[end] | {"cost": x.cost, "accuracy": x.accuracy, "runs": x.runs}
        return [step | {"cost": step["cost"] / self._words.samples_in_a_unit} for step in steps]

    def _against_default(self, default: Result) -> Comparison:
        """Compare the winner with an untuned rule."""
        winner = self._point(self.rule) if self._attempt and self.rule else None
        # For a simulator, the default is the first set of parameters that the user gave as `start`.
        if checks := checks_of(self._record, default):
            return with_start(winner, self._point(default), list(checks.values()))
        cases, target = self._cases_of(default), self._record.target
        return self._with_losses(with_default(winner, self._point(default), cases, target), default)

    def _with_losses(self, comparison: Comparison, other: Result) -> Comparison:
        """Add to a comparison the scenarios in which the winner costs more than the `other`."""
        return dataclasses.replace(comparison, losses=losses(self._cases, self._cases_of(other)))

    def _point(self, result: Result) -> Point:
        rule, delta = result.candidate, self._record.definition["delta"]
        checks = checks_of(self._record, result)
        is_winner = bool(self.is_certified and self.rule and rule.same_as(self.rule.candidate))
        return Point(
            name=rule.name,
            trial=rule.trial,
            label=rule.label,
            algorithm=rule.algorithm,
            parameters=in_effect(self._record, rule),
            searched=dict(rule.values),
            cost=result.cost / self._words.samples_in_a_unit,
            accuracy=result.worst.shown_accuracy,
            accuracy_low=result.accuracy_low(self._record.confidence),
            runs=result.runs,
            regret=result.worst.mean_regret,
            stopped=result.stopped,
            meets=all(t.accuracy >= 1 - (t.delta or delta) for t in result.tallies.values()),
            values=[checks[s].value if s in checks else None for s in self._checks],
            is_winner=is_winner,
            is_testable=result.accuracy >= LEAST_ACCURACY and self._has_one_accuracy,
        )

    def _stricter(self) -> list[tuple[Check, float]]:
        """Return the tighter constraints that a simulator's study tried, each with its cost."""
        if not (self.ending and self.rule):
            return []
        labels, tallies = self._record.scenarios, self.rule.tallies
        confidence = self._record.confidence
        return [
            (
                check_of(labels[x.scenario].name, x.constraint, tallies[x.scenario], confidence),
                x.cost,
            )
            for x in self.ending.stricter
        ]

    def _prices(self) -> dict[float, float | None]:
        """Estimate the cost of a certificate at some other accuracies, in the user's unit."""
        if (
            not (self.ending and self.front and self._has_one_accuracy)
            or self._outcome == "vacuous"
        ):
            return {}
        found = prices(self._record, self.front)
        return {level: cost and cost / self._words.samples_in_a_unit for level, cost in found}

    def _cases_of(self, result: Result, labels: Sequence[ScenarioLabel] = ()) -> list[Case]:
        """Return a result's cases. `labels` describes any scenarios that the study added."""
        return [self._case(result, *found) for found in self._record.labelled(result, labels)]

    def _case(self, result: Result, label: ScenarioLabel, tally: Tally) -> Case:
        percentiles = tally.percentiles if SETTINGS[self._record.setting].has_stopping_times else ()
        measurement = self._record.measurement(result, label, tally)
        return case_of(measurement, self._words, label, percentiles)

    def _as_first_measured(self, result: Result) -> Result:
        """Return the result with the figures that this rule has wherever else it is shown.

        One rule may be the winner, a default and a point of the front, and each was measured on
        other seeds. Showing it with three slightly different costs would look like a mistake.
        """
        rivals = (rival.result for rival in self._rivals)
        for known in filter(None, [self._record.winner, *rivals, *self._record.baselines]):
            if known.candidate.same_as(result.candidate):
                shared = known.on_the_first(len(self._record.scenarios))
                return dataclasses.replace(shared, candidate=result.candidate)
        return result
