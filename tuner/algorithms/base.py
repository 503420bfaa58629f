"""What an algorithm declares: its setting, its parameters, and its definition in words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

from tuner.algorithms.parameters import Parameter, Values
from tuner.hashing import text_digest


@dataclass(frozen=True)
class Code:
    """Where a user's rule or simulator is defined."""

    file: str
    class_name: str
    text: str

    @property
    def sha256(self) -> str:
        return text_digest(self.text)


@dataclass(frozen=True, eq=False, kw_only=True)
class Algorithm:
    setting: ClassVar[str]  # the name of the one that it runs in

    name: str
    source: str
    proven: str | None = None  # what its defaults are proven to do, with probability 1 − delta
    parameters: tuple[Parameter, ...]
    # Its definition, for reports and ports: sentences with {parameter} and {u} as placeholders.
    steps: Callable[[Values], Iterable[str]]
    needs_unit_rewards: Callable[[Values], bool] = lambda _: False
    # Roughly the time of a pull among n arms, in pulls of a fast loop. Budgets count this work
    # and not seconds, so that results do not depend on the machine.
    work_per_pull: Callable[[int, Values], float] = lambda n, _: 1
    budget: Callable[[Values], int | None] = lambda _: None  # the most samples that it takes
    draws_at_random: bool = False  # then rewards alone do not decide its pulls
    code: Code | None = None
    is_compiled: bool = True  # if not, its runs hold the GIL, and go to other processes
