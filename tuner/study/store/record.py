"""Defines the content of study.json, which is all that a study knows besides its trials.

The stages of a study write these records, and the summary, the report and best.json are made from
them. A *scenario* is one kind of problem, and a *tally* sums up the runs on one scenario. An
*attempt* is one statistical test for a certificate, and the *winner* is the cheapest configuration
that passed one. The fields' names are the keys of the stored file, so they must not change.

A *candidate* is a configuration that the study considers, and a *result* holds its tallies. The
*hard cases* are scenarios that the study added to the user's, such as the guard's least favourable
means. The study's *definition* is a dict of all settings on which its results depend.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.problems.direction import oriented
from tuner.sampling import SETTINGS
from tuner.simulation.constraints import Constraint
from tuner.simulation.measurement import measurement
from tuner.simulation.scenario import Role, Scenario
from tuner.simulation.tally import Tally
from tuner.space.formats import FORMAT
from tuner.study.result import Candidate, Result
from tuner.study.store.stored_space import StoredSpace

# A live experiment needs these optional keys of a study's definition, so best.json repeats them.
_NEEDED_TO_RUN = ("direction", "rounds", "control", "top")


@dataclass(frozen=True)
class ScenarioLabel:
    """The stored facts about a scenario, with which it can be described without its data files."""

    name: str
    problem: dict[str, Any]  # its entry in the space file, with the defaults filled in
    arms: list[int]  # the fewest and the most arms that a run can have
    noise: float  # the standard deviation of a reward
    # The least and the largest possible reward. A study that seeks the lowest mean negates its
    # rewards internally, but these have the user's own sign.
    rewards: list[float] | None = None
    role: Role | None = None  # why the study added this scenario; None for the user's own
    # Further facts that a live experiment is checked against, such as the samples in a round.
    coverage: dict[str, Any] = field(default_factory=dict)
    # A limit on one of a simulator's outputs, such as "the mean wait is at most 2". A scenario with
    # several of these *named constraints* is listed once for each.
    constraint: Constraint | None = None

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        """Return the facts to store about `scenario`."""
        source = scenario.distribution
        limits = [round(oriented(x, scenario.direction), 12) for x in source.reward_limits or ()]
        return cls(
            name=scenario.name,
            problem=scenario.problem,
            arms=[source.fewest_arms, source.arms],
            noise=source.reward_deviation,
            rewards=sorted(limits) or None,
            role=scenario.role,
            coverage=SETTINGS[source.setting].coverage(scenario),
            constraint=scenario.constraint,
        )


@dataclass(frozen=True)
class Reach:
    """The facts that show whether a certificate's scenarios were easy or hard."""

    blind_accuracy: float  # the accuracy of picking an arm at random
    vacuity: str | None  # a warning, if a random pick nearly reaches the target too
    worst_case: tuple[ScenarioLabel, Tally] | None  # the runs on the least favourable means found


@dataclass(frozen=True)
class Attempt:
    """A test for a certificate. Its plan is stored before any run, and its outcome afterwards."""

    plan: str  # a hash of what is tested and on what terms, from which the seeds are made
    series: str  # Attempts of the same series share one allowed chance of a false certificate.
    candidates: list[Candidate]  # the one that is tested; files in format 1 may list several
    target: float  # the accuracy to be shown
    confidence: float  # this attempt's own confidence, which is higher than the study's
    runs: list[int]  # the most runs that each scenario may get
    streams: int  # the version of the code that turns seeds into simulated rewards
    passed: list[Result] | None = None  # the results that passed; None until the test has ended
    failed: Result | None = None  # the result, if it did not pass
    scenarios: list[ScenarioLabel] = field(default_factory=list)  # with any that the guard added
    reach: Reach | None = None  # This is filled in only if the attempt passed.
    cause: str | None = None  # the message, if one of the runs raised an error

    @property
    def cheapest(self) -> Result | None:
        """The cheapest result that passed, or None if none did."""
        return min(self.passed or (), key=lambda result: result.cost, default=None)


def cheapest_of(attempts: Sequence[Attempt]) -> Attempt | None:
    """Return the attempt that certified the cheapest configuration, or None if none passed."""
    costs = [(a.cheapest.cost, place) for place, a in enumerate(attempts) if a.cheapest]
    return attempts[min(costs)[1]] if costs else None


@dataclass(frozen=True)
class Rival:
    """A rule that did not win. It was tuned as the winner was, and then measured on fresh seeds."""

    result: Result
    cost: float
    relative_error: float  # the standard error of the logarithm of `cost` over the winner's cost
    is_accurate: bool  # whether it was accurate enough to have a chance of a certificate


@dataclass(frozen=True)
class Stricter:
    """The cost of tuning a simulator for a stricter limit in one of its named constraints."""

    scenario: int  # the index of the constraint's scenario
    constraint: Constraint  # the constraint with its stricter limit
    cost: float


@dataclass(frozen=True)
class Fronts:
    """The Pareto fronts of the individual rules, which `tune front --all` traces."""

    trials: int  # how many trials the study had when the fronts were traced
    points: list[Result]


@dataclass(frozen=True)
class Ending:
    """All that was measured after the search. It is measured again if trials are added."""

    trials: int  # how many trials the study had then
    # Why the search ended: it had all its trials, no untried point was left, or time ran out.
    reason: Literal["done", "exhausted", "timeout"]
    finalists: list[Result]  # what was measured after the last trial, to refine the best candidates
    # The number, from 1, of the attempt that gave this ending's cheapest certificate, or else of
    # its first attempt. It is None if no candidate was worth testing.
    attempt: int | None
    closest_miss: Result | None  # the result that came nearest to passing, if there is no winner
    advice: list[str]  # sentences for the user on what to change
    front: list[Result]  # the Pareto front of cost against accuracy
    stress: list[dict[str, Any]]  # the rows of the quick stress test
    versions: dict[str, str]  # the versions of Python and of the main libraries
    # The scenarios of `closest_miss`, with any hard cases. It is empty if there is a winner.
    scenarios: list[ScenarioLabel] = field(default_factory=list)
    stricter: list[Stricter] = field(default_factory=list)
    rivals: list[Rival] = field(default_factory=list)
    # The winner's runs on arms that are all equal, for planning a test's length. They are made only
    # if no certified scenario has equal arms at the number of samples in a round that the user
    # expects.
    no_difference: list[tuple[ScenarioLabel, Tally]] = field(default_factory=list)


@dataclass
class StudyRecord:
    """The content of study.json."""

    definition: dict[str, Any]  # all settings on which results depend; see definition.py
    space: StoredSpace
    scenarios: list[ScenarioLabel]  # the scenarios on which every trial is measured
    setting: str  # how samples arrive, as a key of `SETTINGS`, such as "sequential"
    contexts: dict[str, Any] | None = None  # how a contextual problem's features are standardised
    warm_start: list[Candidate] = field(default_factory=list)  # taken from an earlier study
    attempts: list[Attempt] = field(default_factory=list)
    # The attempts that `tune export` made for other configurations. They never change the winner.
    export_attempts: list[Attempt] = field(default_factory=list)
    baselines: list[Result] = field(default_factory=list)  # the rules without tuning
    ending: Ending | None = None  # None until the study has finished once
    round_name: str | None = None  # the user's word for a round, such as "day"
    # The runs of all stages after the search. It is None in an old study that did not count them.
    runs_after_search: int | None = 0
    format: int = FORMAT

    @property
    def target(self) -> float:
        """The accuracy that every scenario must reach."""
        return float(1 - self.definition["delta"])

    @property
    def confidence(self) -> float:
        """The study's confidence. A false certificate has a chance of at most 1 minus this."""
        return float(self.definition["certify"]["confidence"])

    @property
    def code(self) -> dict[str, str]:
        """The hash of the source file of each of the user's own algorithms, by its name."""
        return dict(self.definition.get("code", {}))

    @property
    def arms(self) -> list[int]:
        """The smallest and the largest number of arms in any scenario."""
        sizes = [n for scenario in self.scenarios for n in scenario.arms]
        return [min(sizes), max(sizes)]

    @property
    def has_items(self) -> bool:
        """Whether the arms are scored on shared items, as prompts are on the same test cases."""
        return any("items" in scenario.coverage for scenario in self.scenarios)

    @property
    def winning_attempt(self) -> Attempt | None:
        """The attempt that certified the cheapest configuration."""
        return cheapest_of(self.attempts)

    @property
    def winner(self) -> Result | None:
        """The cheapest certified result, or None if no attempt has passed."""
        return attempt.cheapest if (attempt := self.winning_attempt) else None

    @property
    def subject(self) -> Result | None:
        """The result that the summary describes: the winner, or else the closest miss."""
        return self.winner or (self.ending.closest_miss if self.ending else None)

    def number_of(self, attempt: Attempt | None) -> int | None:
        """Return the place of `attempt` among the study's attempts, from 1, or None for None."""
        return self.attempts.index(attempt) + 1 if attempt else None

    def ending_of(self, trials: Sequence[Result]) -> Ending | None:
        """Return the stored ending, or None if trials were added after it."""
        return self.ending if self.ending and self.ending.trials == len(trials) else None

    def proven_for(self, attempt: Attempt) -> tuple[float, float] | None:
        """Return the range of rewards for which the rule is also proven accurate, or None.

        Only the algorithm `challenge` has a mathematical proof that holds whatever values its tuned
        parameters have. The proof counts if the rule's own parameter `delta` is at most the
        certified error rate.
        """
        if not (attempt.cheapest and attempt.cheapest.candidate.algorithm == CHALLENGE.name):
            return None
        given: dict[str, Any] = attempt.cheapest.candidate.parameters
        delta = min(self.definition["delta"], round(1 - attempt.target, 15))
        return (given["low"], given["high"]) if given["delta"] <= delta else None

    def is_vacuous(self, attempt: Attempt) -> bool:
        """Say whether the attempt passed only problems that a random pick nearly passes too.

        The answer is false for a guarded rule, which has also passed on the least favourable means.
        It is false too for a rule with a proof, which holds for any means.
        """
        holds_on_hard_problems = self.definition.get("guard") or self.proven_for(attempt)
        return bool(attempt.reach and attempt.reach.vacuity and not holds_on_hard_problems)

    def error_bound(self, attempts: Sequence[Attempt]) -> float:
        """Return an upper bound on the chance that any of the `attempts` gave a false certificate.

        A *series* is the attempts of one certification, which share a risk of 1 − the study's
        confidence. Each series adds that risk to the bound. A series that was interrupted, and
        planned differently on resuming, may have risked more. It then adds the sum of
        1 − confidence over its own attempts.
        """
        spent: defaultdict[str, float] = defaultdict(float)
        for attempt in attempts:
            spent[attempt.series] += 1 - attempt.confidence
        return min(round(sum(max(x, 1 - self.confidence) for x in spent.values()), 14), 1)

    def is_whole(self, result: Result) -> bool:
        """Say whether every scenario had a run. If not, the cost and accuracy are only guesses."""
        return len(result.tallies) >= len(self.scenarios)

    def labelled(
        self, result: Result, labels: Sequence[ScenarioLabel] = ()
    ) -> list[tuple[ScenarioLabel, Tally]]:
        """Pair each of the result's tallies with its scenario.

        If the result was also measured on hard cases that the guard added later, `labels` must list
        all its scenarios, with those at the end.
        """
        known = [*self.scenarios, *labels[len(self.scenarios) :]]
        return [(known[s], tally) for s, tally in result.tallies.items()]

    def own_tallies(self, result: Result) -> list[Tally]:
        """Return the tallies of the user's own scenarios, without the added hard cases."""
        shared = self.labelled(result.on_the_first(len(self.scenarios)))
        return [tally for label, tally in shared if not label.role]

    def measurements(
        self, result: Result, labels: Sequence[ScenarioLabel] = ()
    ) -> list[dict[str, Any]]:
        """Return the `measurement` of each scenario on which `result` was measured."""
        return [self.measurement(result, *case) for case in self.labelled(result, labels)]

    def measurement(self, result: Result, label: ScenarioLabel, tally: Tally) -> dict[str, Any]:
        """Return one scenario's figures, as a row of the certificate in best.json."""
        name, parameters = result.candidate.algorithm, result.candidate.parameters
        row = measurement(
            name, parameters, label.name, label.problem, tally, self.confidence, label.constraint
        )
        return row | ({"role": label.role} if label.role else {})

    def best(self) -> dict[str, Any] | None:
        """Return the content of best.json, or None if nothing was certified."""
        number = self.number_of(self.winning_attempt)
        return self.certified(self.attempts[:number]) if number else None

    def certified(self, attempts: Sequence[Attempt]) -> dict[str, Any]:
        """Return the configuration that the last of the `attempts` certified, as in best.json.

        The earlier `attempts` are those that the same study, or the same export, made before it.
        They count in the error bound.
        """
        attempt = attempts[-1]
        assert attempt.cheapest
        result = attempt.cheapest
        configuration, has_arms = self.uncertified(result), SETTINGS[self.setting].has_arms
        vacuity = attempt.reach.vacuity if attempt.reach and self.is_vacuous(attempt) else None
        return configuration | {
            **({"delta": round(1 - attempt.target, 15)} if "delta" in configuration else {}),
            "certified": not vacuity,
            "certificate": {
                **({"vacuous": vacuity} if vacuity else {}),
                "confidence": self.confidence,
                "attempt": len(attempts),
                "error_bound": self.error_bound(attempts),
                "streams": attempt.streams,
                **({"covers": self._covers(configuration, attempt)} if has_arms else {}),
                **(self._reach(result, attempt.reach) if attempt.reach and has_arms else {}),
                **self._errors_of_a_test(result, attempt.scenarios),
                "scenarios": self.measurements(result, attempt.scenarios),
            },
        }

    def _covers(self, configuration: dict[str, Any], attempt: Attempt) -> dict[str, Any]:
        """Return the kinds of problem that were simulated, to check a live experiment against."""
        noise = max(scenario.noise for scenario in self.scenarios)
        kept = ["tolerance", "max_samples", *_NEEDED_TO_RUN, "contexts"]
        covers: dict[str, Any] = {"arms": self.arms, "noise": noise}
        covers |= {key: configuration[key] for key in kept if key in configuration}
        covers["scenarios"] = [
            {"arms": s.arms, "noise": s.noise, "rewards": s.rewards, **s.coverage}
            for s in attempt.scenarios
        ]
        return covers

    def _errors_of_a_test(self, result: Result, labels: list[ScenarioLabel]) -> dict[str, float]:
        """Return the bounds on false positives and on power, if the study has a control arm."""
        lows: dict[Role | None, float] = {}
        for label, tally in zip(labels, result.tallies.values(), strict=False):
            lows[label.role] = min(lows.get(label.role, 1), tally.accuracy_low(self.confidence))
        if "power" not in lows:
            return {}
        return {"false_positive_rate": 1 - lows["false positives"], "power": lows["power"]}

    def _reach(self, result: Result, reach: Reach) -> dict[str, Any]:
        """Return the certificate's keys on the guard, a random pick and the worst case."""
        return {
            "guard": self.definition.get("guard", False),
            "blind_accuracy": reach.blind_accuracy,
            "worst_case": reach.worst_case and self.measurement(result, *reach.worst_case),
        }

    def uncertified(self, result: Result) -> dict[str, Any]:
        """Return the configuration of `result` in the form of best.json, without a certificate."""
        candidate = result.candidate
        code = self.code.get(candidate.algorithm)
        terms = {key: self.definition[key] for key in _NEEDED_TO_RUN if key in self.definition}
        if self.round_name:
            terms["rounds"] = terms["rounds"] | {"name": self.round_name}
        limits = {
            "tolerance": self.definition["tolerance"],
            "max_samples": max(self.definition["max_samples"]),
        }
        return {
            "format": FORMAT,
            "algorithm": candidate.algorithm,
            **({"code": {"sha256": code}} if code else {}),
            "parameters": dict(candidate.parameters),
            **({"contexts": self.contexts} if self.contexts else {}),
            **terms,
            **({} if "constraints" in self.definition else {"delta": self.definition["delta"]}),
            **(limits if SETTINGS[self.setting].has_arms else {}),
            "cost": result.cost if self.is_whole(result) else None,
            "certified": False,
            "certificate": None,
        }
