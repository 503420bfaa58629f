"""A study as plain records: all that a view may know of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Measured:
    """One configuration, on the study's scenarios."""

    point: Row  # as in a front; its parameters `in_effect` are those worth showing
    measurements: list[Row]
    stopping_times: list[dict[int, int]]  # by scenario, the samples at some percentiles

    @property
    def own(self) -> list[Row]:
        """The measurements on the file's scenarios, without the hard cases."""
        return [m for m in self.measurements if "role" not in m]


@dataclass(frozen=True)
class Compared:
    """Another algorithm, tuned as the winner was."""

    measured: Measured
    cost: float
    relative_error: float  # the standard error of ln(cost / the winner's cost)
    is_accurate: bool  # false if nothing in its ranges was accurate enough


@dataclass(frozen=True)
class Account:
    path: str
    name: str
    space_file: str
    target: float
    confidence: float
    tolerance: float
    objective: str
    top: int
    has_control: bool
    round_name: str | None  # if samples arrive in rounds
    seed: int
    streams: int
    code: dict[str, str]  # the hash of each rule of the user's own
    warm_start: int  # trials that came from another study
    trials: list[Row]
    runs: int | None  # simulated in all, if they were counted
    plans: list[str]  # of its attempts at certification
    error_bound: float
    best: Row | None  # best.json
    vacuity: str | None  # a warning, if a blind pick would do nearly as well
    subject: Measured | None  # the winner, or else the closest miss
    notation: str
    steps: list[str]  # the subject's definition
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

    @property
    def covered(self) -> list[Row]:
        """What the certificate covers, by scenario."""
        return self.best["certificate"]["covers"]["scenarios"] if self.best else []

    @property
    def path_in_commands(self) -> str:
        return f"./{self.path}" if self.path.startswith("-") else self.path
