"""What a study showed, as facts. `wording.py` puts them into sentences."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from tuner.algorithms import ALGORITHMS
from tuner.algorithms.parameters import Values
from tuner.algorithms.rounds.base import HEAD_START
from tuner.study.diagnostics.importance import importance
from tuner.study.result import Result, of_entry
from tuner.study.stages.front import non_dominated
from tuner.study.store.folder import Folder
from tuner.study.store.record import Record, ScenarioLabel
from tuner.views.cases import Case, Vocabulary
from tuner.views.comparisons import Comparison, with_default, with_rival
from tuner.views.limits import Axis, axes_of

Outcome = Literal["certified", "on average", "vacuous", "not certified", "unfinished"]

_NOTICEABLY_MORE = 1.03  # as a ratio of costs


class Verdict:
    """Each fact is worked out from what the study stored, when it is first asked for."""

    def __init__(self, folder: Folder, record: Record, trials: list[Result]) -> None:
        self._folder, self.path, self.record, self.trials = folder, folder.path, record, trials
        self.target, self.attempt = record.target, record.winning_attempt
        self.is_finished = record.ending_of(trials) is not None
        self.is_guarded: bool = record.definition.get("guard", False)
        self.proven_for = record.proven_for(self.attempt) if self.attempt else None
        self._reach = self.attempt.reach if self.attempt else None
        self.vacuity = self._reach.vacuity if self._reach else None
        self._rivals = record.ending.rivals if record.ending else []

    @cached_property
    def outcome(self) -> Outcome:
        if not self.attempt:
            return "not certified" if self.is_finished and self.rule else "unfinished"
        if self.record.is_vacuous(self.attempt):
            return "vacuous"
        if self.worst_case and self.worst_case.accuracy < self.target and not self.is_guarded:
            return "on average"
        return "certified"

    @property
    def is_certified(self) -> bool:
        return self.outcome in ("certified", "on average")

    @cached_property
    def rule(self) -> Result | None:
        """The winner, or else the closest miss, on the scenarios that all rules met."""
        subject = self.record.subject
        return subject.on_the_first(len(self.record.scenarios)) if subject else None

    @cached_property
    def words(self) -> Vocabulary:
        others = [*self.record.baselines, *(rival.result for rival in self._rivals)]
        return Vocabulary.of(self.record, [self.rule, *others] if self.rule else self.trials)

    @cached_property
    def runs(self) -> int | None:
        """Simulated in all, if they were counted."""
        searched = sum(tally.runs for trial in self.trials for tally in trial.tallies.values())
        after = self.record.runs_after_search
        return None if after is None else searched + after

    def is_winner(self, point: Result) -> bool:
        return bool(
            self.is_certified and self.rule and point.candidate.same_as(self.rule.candidate)
        )

    def in_effect(self, point: Result) -> Values:
        """Its parameters, but for those that do nothing here."""
        given = point.candidate.parameters
        if not (algorithm := ALGORITHMS.get(point.candidate.algorithm)):  # a user's rule
            return given
        idle = {p.name for p in algorithm.parameters if not p.matters(given)}
        if not self.record.definition.get("control"):
            idle.add(HEAD_START.name)
        return {name: value for name, value in given.items() if name not in idle}

    @cached_property
    def cases(self) -> list[Case]:
        """The rule on the file's scenarios, and then on the hard cases."""
        ended = self.attempt or self.record.ending
        subject = self.record.subject
        return self._cases_of(subject, ended.scenarios) if subject and ended else []

    @property
    def scenarios(self) -> list[Case]:
        return [case for case in self.cases if not case.role]

    @cached_property
    def worst_case(self) -> Case | None:
        if not (self.rule and self._reach and self._reach.worst_case):
            return None
        return Case.of(self.record.measurement(self.rule, *self._reach.worst_case), self.words)

    @cached_property
    def no_difference(self) -> list[Case]:
        """Equal arms at the planned traffic, which the guard's own cases need not have."""
        ending = self.record.ending_of(self.trials)
        if self.rule and ending and ending.no_difference:
            return [
                Case.of(self.record.measurement(self.rule, label, tally), self.words, label)
                for label, tally in ending.no_difference
            ]
        planned = {case.traffic for case in self.scenarios}
        return [c for c in self.cases if c.role == "false positives" and c.traffic in planned]

    @cached_property
    def rivals(self) -> list[Comparison]:
        """The best first."""
        if not (self.attempt and self.rule):
            return []
        return sorted(
            (with_rival(self.rule, rival) for rival in self._rivals),
            key=lambda x: (1, -x.point.accuracy) if x.saving is None else (0, x.saving),
        )

    @cached_property
    def baselines(self) -> list[Result]:
        return [self._as_first_measured(result) for result in self.record.baselines]

    @cached_property
    def defaults(self) -> list[Comparison]:
        winner = self.record.winner
        return [with_default(winner, x, self._cases_of(x), self.target) for x in self.baselines]

    @property
    def cheapest_default(self) -> Comparison | None:
        passing = (default for default in self.defaults if default.saving is not None)
        return min(passing, key=lambda default: default.point.cost, default=None)

    def losses_to(self, other: Result) -> list[tuple[Case, Case]]:
        """Where a saving over all scenarios hides a loss: the rule's case, and the other's."""
        return [
            (own, theirs)
            for own, theirs in zip(self.cases, self._cases_of(other), strict=False)
            if not own.role
            and own.samples > _NOTICEABLY_MORE * theirs.samples + 2 * theirs.samples_se
            and self.words.figure(own.cost) != self.words.figure(theirs.cost)
        ]

    @cached_property
    def front(self) -> list[Result]:
        """Cheapest first. That of an unfinished study has the search's figures."""
        if ending := self.record.ending_of(self.trials):
            return sorted(map(self._as_first_measured, ending.front), key=lambda point: point.cost)
        return non_dominated(self.trials, len(self.record.scenarios))

    @cached_property
    def fronts(self) -> list[Result]:
        """One for each entry, once they have been asked for. The rule's own comes first."""
        if not (self.is_finished and self.rule):
            return []
        if (traced := self._folder.read_fronts(self.record)) is None:
            return self.front if len(self.record.definition["search"]) == 1 else []
        points = [self._as_first_measured(point) for point in traced.points]
        if not of_entry(label := self.rule.candidate.label, points):
            points += of_entry(label, self.front)
        labels = [label, *(point.candidate.label for point in points)]
        return sorted(points, key=lambda point: (labels.index(point.candidate.label), point.cost))

    @cached_property
    def stress_rows(self) -> list[dict[str, Any]]:
        """What `tune stress` measured, or else the quick check at the study's end."""
        quick = self.record.ending.stress if self.record.ending else []
        return self._folder.read_finding("stress", self.record.winner) or quick

    @cached_property
    def stress(self) -> list[Axis]:
        return list(axes_of(self.stress_rows, self.words, is_proven=bool(self.proven_for)))

    @cached_property
    def ablation(self) -> list[dict[str, Any]]:
        return self._folder.read_finding("ablation", self.record.winner) or []

    @cached_property
    def importance(self) -> list[dict[str, Any]]:
        return importance(self.record, self.trials)

    def _cases_of(self, result: Result, labels: Sequence[ScenarioLabel] = ()) -> list[Case]:
        return [
            Case.of(self.record.measurement(result, label, tally), self.words, label)
            for label, tally in self.record.labelled(result, labels)
        ]

    def _as_first_measured(self, result: Result) -> Result:
        """A rule that several stages measured is shown with the figures of one."""
        rivals = (rival.result for rival in self._rivals)
        for known in filter(None, [self.record.winner, *rivals, *self.record.baselines]):
            if known.candidate.same_as(result.candidate):
                shared = known.on_the_first(len(self.record.scenarios))
                return dataclasses.replace(shared, candidate=result.candidate)
        return result
