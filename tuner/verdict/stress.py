"""Records of the stress test, which tries a study's winner on problems it was not tuned for.

The test takes one of the study's scenarios, and changes one thing about it in ever larger steps,
such as 25% more noise and then 50% more. Each such series of steps is an axis. The winner holds on
a step if it still reaches the accuracy that the study asked for, and otherwise the step breaks it.
"""

from dataclasses import dataclass
from typing import Any, Literal

from tuner.verdict.results import Case


@dataclass(frozen=True)
class StressStep:
    """A step is one problem of the stress test, with the results on it."""

    axis: str
    """This says what was changed, such as "more noise"."""
    change: str
    """This is the step's name in `Study.stress`, such as "noise × 1.5"."""
    size: float | None
    """This is the number in that name: a count of arms, a factor or a gap between means."""
    verdict: Literal["holds", "may hold", "may break", "breaks"]
    """A "may" means that the runs were too few to be sure."""
    problem: dict[str, Any]
    """This describes the problem in the form that a space file's `problems` take."""
    winner: Case
    """This is how the study's winner did on the problem."""
    untuned: Case | None
    """This is how an untuned rule did on it. It is None until `tuner.stress` has run."""


@dataclass(frozen=True)
class StressAxis:
    """An axis is a series of problems that differ ever more from one scenario, in one respect."""

    name: str
    start: str
    """This is the name of the scenario that the steps start from."""
    steps: list[StressStep]
    reach: StressStep | None
    """The winner surely holds on every step up to this one. It is None if no step is that safe."""
    falls: list[StressStep]
    """This has up to two steps. One is the first that surely breaks the winner. If an earlier step
    may break it, the first such step is listed before that.
    """
