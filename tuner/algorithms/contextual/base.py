"""This module defines the form of a contextual algorithm.

All of them predict each arm's reward from the context (the features seen before a pull) by the same
regression. They differ only in their policy, which picks an arm from those predictions.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tuner.algorithms.base import Algorithm
from tuner.core.arrays import Floats
from tuner.core.streams import Key

Policy = Callable[[Floats, Floats, Floats, int, Key], int]
"""A policy takes (estimates, widths, parameters, step, key), and returns an arm for one context.

`estimates` holds each arm's predicted reward f̂, and `widths` the uncertainty s of each prediction.
`parameters` holds the values of the algorithm's parameters, in order. `step` counts the pulls from
0. After the last pull, `step` is `ANSWER`, which asks for the arm to recommend. `key` is the seed
of any random numbers that the policy draws in this step.
"""

ANSWER = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextualAlgorithm(Algorithm):
    setting = "contextual"
    has_budget = True

    policy: Policy
