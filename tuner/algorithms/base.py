"""This module defines what every algorithm declares, such as its name and its parameters.

An algorithm runs in one setting, which is a way in which samples arrive: one at a time, in rounds,
or with contexts. Each setting has a subclass of `Algorithm`, which adds the code to run.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

from tuner.algorithms.parameters import Parameter, Values
from tuner.hashing import text_digest


@dataclass(frozen=True)
class Code:
    """The source file of a user's own rule or simulator, and the name that it has in that file."""

    file: str
    class_name: str
    text: str

    @property
    def sha256(self) -> str:
        return text_digest(self.text)


@dataclass(frozen=True, eq=False, kw_only=True)
class Algorithm:
    """A rule without values for its parameters. The callables below are given those values."""

    setting: ClassVar[str]  # This names the setting that the rule runs in.
    has_budget: ClassVar[bool] = False  # If so, a parameter called `budget` limits its samples.

    name: str
    source: str  # This cites the paper that it comes from.
    # If the rule has a proof, this says what it guarantees with probability 1 − delta, when its
    # parameters have their defaults.
    proven: str | None = None
    parameters: tuple[Parameter, ...]
    # This gives the rule's definition in sentences, for reports and for people who implement it
    # elsewhere. They may hold placeholders: a parameter's name in braces, or {u} for twice the
    # parameter `sigma`, which is the noise that the rule assumes.
    steps: Callable[[Values], Iterable[str]]
    # This says whether the rule needs all rewards to lie in [0, 1].
    needs_unit_rewards: Callable[[Values], bool] = lambda _: False
    # This estimates the time of one pull among n arms, where 1 is a pull of a fast compiled rule. A
    # study limits its effort by these estimates and not by the clock, so that its results are the
    # same on any machine.
    work_per_pull: Callable[[int, Values], float] = lambda n, _: 1
    # This is true if the rule uses random numbers to choose its pulls.
    draws_at_random: bool = False
    code: Code | None = None  # Only a user's own rule has this.
    # A rule that numba does not compile holds the GIL, so it runs in worker processes, not threads.
    is_compiled: bool = True
