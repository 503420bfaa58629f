"""The form of a contextual algorithm: a policy on top of the shared regression."""

from collections.abc import Callable
from dataclasses import dataclass

from tuner.algorithms.base import Algorithm
from tuner.core.arrays import Floats
from tuner.core.streams import Key

Policy = Callable[[Floats, Floats, Floats, int, Key], int]
"""(estimates, widths, parameters, step, key) → an arm for one context.

The first two hold f̂ and s by arm. Steps count from 0, and `ANSWER` asks for the arm to recommend.
`key` is a stream of random numbers for this step.
"""

ANSWER = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextualAlgorithm(Algorithm):
    setting = "contextual"

    policy: Policy
