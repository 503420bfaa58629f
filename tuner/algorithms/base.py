"""What an algorithm declares: its parameters, its memory, and its loop."""

from collections.abc import Callable
from dataclasses import dataclass

from tuner.algorithms.parameters import Parameter
from tuner.arrays import Floats
from tuner.simulation.arms import Arms

Rule = Callable[[Arms, Floats, Floats, Floats], int]
"""One run: (arms, parameters, scratch, memo) → the answer, or the leader if a pull was refused.

`parameters` holds the declared parameters in order. `scratch` holds whatever the last run left.
`memo` starts as zeros and lasts for many runs with the same parameters: a place to remember a
costly function of the pull count.
"""


@dataclass(frozen=True, eq=False)
class Algorithm:
    name: str
    parameters: tuple[Parameter, ...]
    rule: Rule
    scratch: Callable[[int], tuple[int, int]]  # its shape, given the number of arms
    scans_arms: bool = False  # whether a pull takes time in proportion to the number of arms

    def work_per_pull(self, arms: int) -> float:
        """Roughly the time of a pull, in pulls of a fast loop. Budgets count work, not seconds."""
        return 1 + arms / 10 if self.scans_arms else 1
