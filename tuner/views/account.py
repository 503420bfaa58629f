"""A study as plain records: all that a view may know of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tuner.views.terminal import amount

Row = dict[str, Any]


@dataclass(frozen=True)
class Vocabulary:
    """The user's own words. Every cost is shown in `unit`s."""

    unit: str = "sample"
    samples_in_a_unit: float = 1
    round: str | None = None  # if a run's length is counted in rounds
    arm: str = "arm"
    right: str = "right"
    has_arms: bool = True  # if not, it is a simulator, whose costs are any numbers

    @property
    def units(self) -> str:
        return f"{self.unit}s" if self.has_arms else self.unit

    def cost(self, samples: float) -> str:
        if not self.has_arms and abs(samples) < 1000:
            return f"{samples:.4g}"
        return amount(samples / self.samples_in_a_unit)


@dataclass(frozen=True)
class Measured:
    """One configuration, on the study's scenarios."""

    point: Row  # as in a front; its parameters `in_effect` are those worth showing
    measurements: list[Row]
    stopping_times: list[dict[int, int]]  # by scenario, the samples at some percentiles


@dataclass(frozen=True)
class Compared:
    """Another algorithm, tuned as the winner was."""

    measured: Measured
    cost: float
    relative_error: float  # the standard error of ln(cost / the winner's cost)
    is_accurate: bool  # false if nothing in its ranges was accurate enough


@dataclass(frozen=True)
class Definition:
    """A rule in full, for the cases that its study has."""

    parameters: list[tuple[str, object, str]]  # the name, the value and the meaning
    notation: str
    steps: list[str]


@dataclass(frozen=True)
class Account:
    path: str
    name: str
    space_file: str
    words: Vocabulary
    entries: list[str]
    target: float
    confidence: float
    tolerance: float
    objective: str
    seed: int
    streams: int
    code: dict[str, str]  # the hash of each rule of the user's own
    warm_start: int  # trials that came from another study
    trials: list[Row]
    runs: int | None  # simulated in all, if they were counted
    plans: list[str]  # of its attempts at certification
    error_bound: float
    best: Row | None  # best.json
    proven_for: tuple[float, float] | None  # the scores for which the winner has a proof
    vacuity: str | None  # a warning, if a blind pick would do nearly as well
    subject: Measured | None  # the winner, or else the closest miss
    definition: Definition | None  # the subject's
    no_difference: list[tuple[Row, Row]]  # the winner's measurements, with what each covers
    baselines: list[Measured]
    front: list[Row]
    fronts: list[Row]  # a front for each entry, once they have been asked for
    rivals: list[Compared]
    stress: list[Row]
    ablation: list[Row]
    importance: Callable[[], list[Row]]  # slow, and seldom shown
    # How the search last ended, if it has:
    ending: Row | None  # `trials`, `reason`, `attempt`, `advice` and `versions`

    @property
    def is_finished(self) -> bool:
        return bool(self.ending and self.ending["trials"] == len(self.trials))
