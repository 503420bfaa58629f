"""What a study showed, as facts. `wording.py` puts them into sentences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from tuner.views.account import Account, Compared, Measured, Row, Vocabulary
from tuner.views.measurements import did_not_finish

Outcome = Literal["certified", "on average", "vacuous", "not certified", "unfinished"]

_DEVIATIONS = 1.96  # of a 95% interval
_MUCH_SAFER = 2.2  # as a ratio of error rates
_TELLING_FAILURES = 5  # fewer are no ground for a doubt
_NOTICEABLY_MORE = 1.03  # as a ratio of costs


@dataclass(frozen=True)
class Case:
    """One rule on one problem."""

    name: str
    role: str | None  # of a hard case
    runs: int
    capped: int
    accuracy: float
    low: float
    cost: float  # the mean, in the user's unit
    length: float  # the mean, in rounds if the user counts those
    p95_length: float
    regret: float | None
    traffic: int | None = None  # the samples of a round
    table_size: int | None = None  # the calls that all candidates on all items would take

    @classmethod
    def of(cls, m: Row, words: Vocabulary, covered: Row | None = None) -> Self:
        counted, covered = "rounds" if words.round else "samples", covered or {}
        return cls(
            *(m["scenario"], m.get("role"), m["runs"], m["capped"]),
            accuracy=m["accuracy"],
            low=m["accuracy_low"],
            cost=m["mean_rounds" if words.unit == words.round else "mean_samples"],
            length=m[f"mean_{counted}"],
            p95_length=m[f"p95_{counted}"],
            regret=m.get("mean_regret"),
            traffic=covered.get("traffic"),
            table_size=covered["items"] * covered["arms"][1] if "items" in covered else None,
        )

    @property
    def did_not_finish(self) -> bool:
        return self.capped == self.runs

    @property
    def fails_by_the_cap(self) -> bool:
        return self.capped > self.runs * (1 - self.accuracy) / 2


@dataclass(frozen=True)
class Goal:
    """What counts as a right answer."""

    arms: tuple[int, int]  # the fewest and the most
    top: int
    has_control: bool
    has_rates: bool  # rewards lie from 0 to 1
    is_contextual: bool


@dataclass(frozen=True)
class Comparison:
    """The winner against a tuned rival, or an untuned default."""

    point: Row
    standing: str  # "dearer", "level" or "cheaper"; or why there is no saving to measure
    saving: float | None = None  # as a share of the other's cost
    interval: tuple[float, float] | None = None  # a rival has one
    is_much_safer: bool = False
    beats_it_on: tuple[tuple[Case, Case], ...] = ()  # the winner's case, and its own

    @property
    def is_even_split(self) -> bool:
        return bool(self.point["algorithm"] == "even_split")


@dataclass(frozen=True)
class Step:
    """A problem of the stress test."""

    axis: str
    change: str
    distance: int  # in steps along its axis
    verdict: Literal["holds", "may hold", "may break", "breaks"]
    problem: Row
    winner: Case
    untuned: Case | None
    is_proven: bool  # if so, the rule can fall short only by not finishing

    @property
    def falls_short(self) -> bool:
        """Surely, or with runs enough to doubt it."""
        case = self.winner
        if self.verdict != "may break":
            return self.verdict == "breaks"
        is_telling = case.runs * (1 - case.accuracy) >= _TELLING_FAILURES
        return is_telling and (case.fails_by_the_cap or not self.is_proven)


@dataclass(frozen=True)
class Axis:
    name: str
    start: str  # the scenario that it varies
    steps: list[Step]

    @property
    def reach(self) -> Step | None:
        """The last step up to which all are shown to hold."""
        held = next((k for k, step in enumerate(self.steps) if step.verdict != "holds"), None)
        return next(reversed(self.steps[:held]), None)

    @property
    def falls(self) -> list[Step]:
        """The first step that breaks the winner, after the first that may."""
        below = [step for step in self.steps if step.falls_short]
        sure = [step for step in below if step.verdict == "breaks"]
        return below[:1] if below[:1] == sure[:1] else below[:1] + sure[:1]


@dataclass(frozen=True)
class Verdict:
    study: Account  # for its path, its words, its terms and its counts
    outcome: Outcome
    rule: Row | None  # the winner's point, or else the closest miss's
    goal: Goal | None
    cases: list[Case]  # the file's scenarios, and then the hard cases
    worst_case: Case | None
    is_guarded: bool
    test_errors: tuple[float, float] | None  # bounds on the false-positive rate and on the power
    rivals: list[Comparison]  # the best first
    defaults: list[Comparison]
    stress: list[Axis]

    @property
    def is_shown(self) -> bool:
        """Whether there is a rule to recommend."""
        return self.outcome in ("certified", "on average")

    @property
    def scenarios(self) -> list[Case]:
        return [case for case in self.cases if not case.role]

    @property
    def no_difference(self) -> list[Case]:
        """Equal arms at the planned traffic, which the guard's own cases need not have."""
        study, planned = self.study, {case.traffic for case in self.scenarios}
        measured = [Case.of(m, study.words, covered) for m, covered in study.no_difference]
        certified = [c for c in self.cases if c.role == "false positives" and c.traffic in planned]
        return measured or certified

    @property
    def slowest(self) -> Case:
        """To plan on. Any real test may be one in which nothing differs."""
        return max([*self.scenarios, *self.no_difference], key=lambda case: case.p95_length)

    @property
    def leading_rivals(self) -> list[Comparison]:
        """The best, and the even split: what people do today."""
        even = next((rival for rival in self.rivals if rival.is_even_split), None)
        return [rival for rival in self.rivals if rival is self.rivals[0] or rival is even]

    @property
    def cheapest_default(self) -> Comparison | None:
        passing = (default for default in self.defaults if default.saving is not None)
        return min(passing, key=lambda default: default.point["cost"], default=None)

    @property
    def nearest_falls(self) -> list[Step]:
        """The nearest step that breaks the winner, after any nearer one that may."""
        falls = [step for axis in self.stress for step in axis.falls]
        falls.sort(key=lambda step: (step.distance, step.verdict != "breaks", step.winner.accuracy))
        return Axis("", "", falls).falls


def verdict_of(study: Account) -> Verdict:
    certificate, words = study.best["certificate"] if study.best else {}, study.words
    covers, subject = certificate.get("covers", {}), study.subject
    covered = dict(enumerate(covers.get("scenarios", [])))
    measurements = subject.measurements if subject else []
    cases = [Case.of(m, words, covered.get(s)) for s, m in enumerate(measurements)]
    worst = Case.of(found, words) if (found := certificate.get("worst_case")) else None
    is_guarded = certificate.get("guard", False)

    outcome: Outcome = "certified"
    if not study.best:
        outcome = "not certified" if study.is_finished and subject else "unfinished"
    elif study.vacuity and not (is_guarded or study.proven_for):
        outcome = "vacuous"
    elif worst and worst.accuracy < study.target and not is_guarded:
        outcome = "on average"

    rivals = [_rival(study, rival, cases) for rival in study.rivals]
    rivals.sort(key=lambda r: (1, -r.point["accuracy"]) if r.saving is None else (0, r.saving))
    errors = tuple(certificate[k] for k in ("false_positive_rate", "power") if k in certificate)
    return Verdict(
        study,
        outcome,
        subject.point if subject else None,
        _goal(covers) if covers.get("arms") else None,
        cases,
        worst,
        is_guarded,
        (errors[0], errors[1]) if errors else None,
        rivals,
        [_default(study, baseline, cases) for baseline in study.baselines],
        list(_axes(study)),
    )


def _goal(covers: Row) -> Goal:
    return Goal(
        arms=(covers["arms"][0], covers["arms"][1]),
        top=covers.get("top", 1),
        has_control=covers.get("control", False),
        has_rates=all(scenario["rewards"] == [0, 1] for scenario in covers["scenarios"]),
        is_contextual=bool(covers.get("contexts")),
    )


def _rival(study: Account, compared: Compared, cases: list[Case]) -> Comparison:
    assert study.subject
    rival, winner = compared.measured, study.subject.point
    point = rival.point | {"cost": compared.cost}
    if any(map(did_not_finish, rival.measurements)):
        return Comparison(point, "did not finish")
    if not compared.is_accurate:  # it may be as cheap as it likes
        return Comparison(point, "less accurate")
    ratio, doubt = winner["cost"] / compared.cost, math.exp(_DEVIATIONS * compared.relative_error)
    low, high = 1 - ratio * doubt, 1 - ratio / doubt
    standing = "dearer" if low > 0 else "cheaper" if high < 0 else "level"
    is_safer = 1 - winner["accuracy"] > _MUCH_SAFER * (1 - point["accuracy"])
    losses = _losses(study, cases, rival)
    return Comparison(point, standing, 1 - ratio, (low, high), is_safer, losses)


def _default(study: Account, default: Measured, cases: list[Case]) -> Comparison:
    point, target = default.point, study.target
    worst = Case.of(min(default.measurements, key=lambda m: m["accuracy"]), study.words)
    if point["accuracy"] >= target:
        standing = "passes" if point["accuracy_low"] >= target else "probably passes"
        winner = study.subject if study.best else None
        saving = 1 - winner.point["cost"] / point["cost"] if winner else None
        return Comparison(point, standing, saving, beats_it_on=_losses(study, cases, default))
    if worst.did_not_finish:
        return Comparison(point, "did not finish")
    if worst.fails_by_the_cap:
        return Comparison(point, f"did not finish {worst.capped / worst.runs:.0%} of runs")
    highest = min(m["accuracy_high"] for m in default.measurements)
    return Comparison(point, "fails" if highest < target else "probably fails")


def _losses(study: Account, cases: list[Case], other: Measured) -> tuple[tuple[Case, Case], ...]:
    """The scenarios on which a saving over all of them hides a loss."""
    own = study.subject.measurements if study.subject else []
    return tuple(
        (case, Case.of(o, study.words))
        for case, m, o in zip(cases, own, other.measurements, strict=False)
        if not case.role
        and m["mean_samples"] > _NOTICEABLY_MORE * o["mean_samples"] + 2 * o["mean_samples_se"]
    )


def _axes(study: Account) -> Iterator[Axis]:
    rows = {(row["role"], row["axis"], row["change"]): row for row in study.stress}
    for axis in dict.fromkeys(row["axis"] for row in study.stress if row["role"] == "winner"):
        own, steps = [row for key, row in rows.items() if key[:2] == ("winner", axis)], []
        for distance, row in enumerate(own[1:], 1):  # after the scenario unchanged
            other = rows.get(("untuned", axis, row["change"]))
            cases = Case.of(row, study.words), Case.of(other, study.words) if other else None
            facts = row["change"], distance, row["verdict"], row["problem"]
            steps.append(Step(axis, *facts, *cases, is_proven=bool(study.proven_for)))
        yield Axis(axis, own[0]["departs_from"], steps)
