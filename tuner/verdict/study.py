"""The `Verdict` of a whole study, and the smaller records that describe what it was asked.

A study searches for the cheapest rule that picks the best arm (option) often enough, in each of
the scenarios (kinds of problem) that its space file lists. Each configuration that it tries is a
trial. It then certifies the best one, the winner, by a statistical test on new simulated runs. A
study may also tune a user's own simulator, which has constraints in place of arms and accuracy.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tuner.verdict.results import Case, Check, Comparison, Point
from tuner.verdict.stress import StressAxis, StressStep

Outcome = Literal["certified", "on average", "vacuous", "not certified", "unfinished"]


@dataclass(frozen=True)
class Vocabulary:
    """The vocabulary has the words in which this user thinks, such as days in place of samples."""

    unit: str = "sample"
    """Every cost is counted in this unit, such as "sample", "day" or "call"."""
    samples_in_a_unit: float = 1
    round: str | None = None
    """This is what a round of sampling is called, such as "day", if the user named it."""
    arm: str = "arm"
    has_arms: bool = True
    """This is False for a user's simulator, whose `unit` is the name that it gives its cost."""

    @property
    def units(self) -> str:
        """Return the plural of the unit. The name of a simulator's cost is left as it is."""
        return f"{self.unit}s" if self.has_arms else self.unit

    @property
    def length_unit(self) -> str:
        """Return the unit of `Case.length`."""
        return self.round or self.unit


@dataclass(frozen=True)
class Goal:
    """The goal says what counts as a right answer, and what is minimised."""

    arms: list[int]
    """This has the smallest and the largest number of arms in any scenario."""
    top: int
    """So many arms are to be picked."""
    tolerance: float
    """An arm whose mean is within this distance of the best counts as a right answer too."""
    has_rates: bool
    """This says whether all rewards lie from 0 to 1, so that means can be shown as percentages."""
    has_contexts: bool
    """This says whether the best arm depends on features that are seen before each sample."""
    has_control: bool
    """This says whether one arm is in use today, and must stay unless another beats it."""
    is_guarded: bool
    """This says whether the rule must also be accurate on the hardest means that can be found."""
    is_traffic_per_arm: bool
    """This says whether `Case.traffic`, the samples in a round, is for each arm and not for all."""
    is_weighted: bool
    """This says whether some scenarios count for more in the cost than others."""
    has_named_constraints: bool
    """If this is True, `Verdict.checks` say what must hold, and accuracies have no meaning."""
    objective: str
    """The scenarios' costs become one by their "geometric_mean", their "mean" or the "worst"."""


@dataclass(frozen=True)
class Origin:
    """The origin has what it takes to repeat a study."""

    file: str | None
    """This is the name of the space file, or None for a space that was given in Python."""
    space: dict[str, Any]
    """This is the content of the space file."""
    seed: int
    runs_code: bool
    """This says whether new simulations would run the user's own code."""
    scenarios: dict[str, dict[str, Any]]
    """For a simulator, this maps each scenario's name to the dict that the simulator receives."""
    fingerprints: dict[str, str]
    """This has the versions, seeds and hashes that the result depends on, each under a title."""


@dataclass(frozen=True)
class Definition:
    """A definition writes out a built-in rule in full, so that a reader could implement it."""

    parameters: list[tuple[str, Any, str]]
    """Each parameter comes with its name, its value and its meaning."""
    notation: str
    """This explains the symbols that the `steps` use."""
    steps: list[str]


@dataclass(frozen=True)
class Verdict:
    """The verdict holds every fact that a study's summary, report and charts show.

    `Study.verdict` returns it.
    """

    path: Path
    """The study is stored in this folder."""
    outcome: Outcome
    """The outcome is "certified", "not certified" or "unfinished", or one of two special cases.
    "on average" means that the rule is certified on average over the means that its scenarios draw,
    but misses the target on the hardest means that were found. "vacuous" means that a random pick
    would almost have passed too."""
    ending: Literal["done", "exhausted", "timeout"] | None
    """The search ended because it had run its trials, had nothing left to try, or ran out of time.
    This is None if it has not ended, or if trials were added afterwards."""
    target: float
    """This is the accuracy that was asked for, 1 − delta."""
    confidence: float
    """Each bound on an accuracy holds with this confidence."""
    error_bound: float
    """The chance that the study certified a rule that misses the target is at most this."""
    goal: Goal
    words: Vocabulary
    origin: Origin
    entries: list[str]
    """These are the labels of the rules that the space file lists under `search`."""
    trials: int
    runs: int | None
    """So many runs were simulated in all. This is None for a study that did not count them."""
    rule: Point | None
    """This is the winner, or the rule that came closest if none was certified. It is None until
    the study has ended for the first time."""
    definition: Definition | None
    """This writes out the `rule` in full. It is None if the rule is the user's own code."""
    cases: list[Case]
    """These are the results of the `rule` on the user's scenarios, and then on any added ones."""
    checks: list[Check]
    """For a simulator, these are the results of the `rule` on each constraint in each scenario."""
    stricter: list[tuple[Check, float]]
    """Each pair has a simulator's constraint with a tighter `limit`, and its estimated cost."""
    worst_case: Case | None
    """This is the result of the `rule` on the hardest means that were found."""
    no_difference: list[Case]
    """These are the results of the `rule` when all arms are equal, with rounds of planned size."""
    test_errors: tuple[float, float] | None
    """With a control, these are the certified highest false positive rate and lowest power."""
    proven_for: tuple[float, float] | None
    """If a theorem proves the winner's accuracy too, it does so for scores in this range."""
    vacuity: str | None
    """If the user's problems are so easy that a random pick almost passes, this says so."""
    advice: list[str]
    """These sentences say how the search ended, and what to change in the space file."""
    rivals: list[Comparison]
    """These are the other rules under `search`, each tuned as the winner was, the best first."""
    defaults: list[Comparison]
    """These are the searched algorithms with their default parameters.

    For a simulator, they are the parameters that the user gave as `start`, to be tried first.
    """
    front: list[Point]
    """The Pareto front has the cheapest point for each accuracy, the cheapest first. In an
    unfinished study its figures come from the search, and are too good."""
    fronts: list[Point]
    """This has a front for each rule under `search`, the winner's first. It is empty until
    `tuner.front(study, all=True)` or `tuner.report` has measured them."""
    prices: dict[float, float | None]
    """This maps some accuracies to the estimated cost of a rule that `tuner.export` certifies for
    them. A cost is None if the front has too few runs near that accuracy."""
    stress: list[StressAxis]
    """This is what `tuner.stress` measured, or else the quick stress test at the study's end."""
    stress_rival: str | None
    """`tuner.stress` runs this untuned algorithm beside the winner. The quick test has None."""
    limits: list[StressStep]
    """This has up to two problems of the stress test, chosen for being most like the study's own.
    One surely breaks the winner, which means that it misses the `target` there. The other may break
    it, and is listed first, but only if it is more like the study's own.
    """
    ablation: list[dict[str, Any]]
    """These steps lead from the defaults to the winner. Each sets one `parameter` to its `value`,
    and has the resulting `cost`, `accuracy` and `runs`. `tuner.report` measures them."""
    history: list[Point]
    """This has each trial that raised no error, with the figures that the search measured."""
    importance: list[dict[str, Any]]
    """Each row has a searched `parameter` of the best rule, and its share of the effect that all of
    them have on `cost` and on `accuracy`."""

    @property
    def is_certified(self) -> bool:
        """Say whether a rule passed a test that was not vacuous."""
        return self.outcome in ("certified", "on average")

    @property
    def scenarios(self) -> list[Case]:
        """Return the `cases` that the space file lists, without those that the study added."""
        return [case for case in self.cases if not case.role]
