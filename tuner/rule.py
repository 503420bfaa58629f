"""Write your own algorithm on this, and name it under `search` as `my_rule.py:MyRule`.

A rule is compiled by numba. It may use numbers, `math`, loops, the functions here, and functions
of its own that are marked `@helper`. It cannot allocate, so it declares its scratch. With
`compiled = False` it is plain Python instead, which is slower and may use anything. Its pulls
must depend on nothing but its parameters, its rewards, and draws from `uniform` and `normal`.
"""

from tuner.algorithms.own.toolkit import (
    Arms,
    Rule,
    arm_count,
    best_mean,
    count,
    helper,
    mean,
    normal,
    number,
    pull,
    switch,
    tolerance,
    total_pulls,
    uniform,
)
from tuner.algorithms.parameters import DELTA, SIGMA

__all__ = [
    "DELTA",
    "SIGMA",
    "Arms",
    "Rule",
    "arm_count",
    "best_mean",
    "count",
    "helper",
    "mean",
    "normal",
    "number",
    "pull",
    "switch",
    "tolerance",
    "total_pulls",
    "uniform",
]
