"""The form of a sequential algorithm: one compiled loop."""

from collections.abc import Callable
from dataclasses import dataclass

import numba

from tuner.algorithms.base import Algorithm
from tuner.core.arms import ARMS_TYPE, Arms
from tuner.core.arrays import Floats

Loop = Callable[[Arms, Floats, Floats, Floats], int]
"""One run: (arms, parameters, scratch, memo) → the answer, or the leader if a pull was refused.

`parameters` holds the declared parameters in order, with NaN for null. `scratch` holds whatever
the last run left. `memo` has the shape `MEMO_SHAPE`, starts as zeros, and lasts for many runs with
the same parameters: each row can remember a costly function of the pull count.
"""

LOOP_SIGNATURE = numba.int64(
    ARMS_TYPE, numba.float64[::1], numba.float64[:, ::1], numba.float64[:, ::1]
)
MEMO_SHAPE = (3, 2**17)


@dataclass(frozen=True, eq=False, kw_only=True)
class SequentialAlgorithm(Algorithm):
    setting = "sequential"

    loop: Loop
    scratch: Callable[[int], tuple[int, int]] = lambda n: (0, 0)  # its shape, for n arms
