"""This module defines the form of a rule that pulls one arm at a time: a single compiled loop.

The rules in this folder share a notation. There are n arms. An arm has been pulled T times and has
the mean reward m, and t counts the pulls of all arms. `first` and `second` are the arms with the
two largest means so far. The tolerance τ is how far below the best true mean an answer may lie. u
is twice the assumed noise sigma, and serves as the unit of rewards. Rewards in [0, 1] have a noise
of at most ½, which gives u = 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numba

from tuner.algorithms.base import Algorithm
from tuner.core.arms import ARMS_TYPE, Arms
from tuner.core.arrays import Floats
from tuner.core.compiling import FLOATS, TABLE

Loop = Callable[[Arms, Floats, Floats, Floats], int]
"""A loop plays one run. It takes (arms, parameters, scratch, memo), and returns its answer.

A pull is refused if the run may take no more samples. The loop then returns at once with the arm
that it takes for the best so far. `parameters` holds the declared parameters in order, with NaN for
null. `scratch` is working memory, which still holds whatever the last run left there. `memo` starts
as zeros, and is kept for all runs with the same parameters. Each of its rows can cache a slow
function of the pull count, such as a power, where 0 means that a value has not been computed yet.
"""

LOOP_SIGNATURE = numba.int64(ARMS_TYPE, FLOATS, TABLE, TABLE)
MEMO_SHAPE = (3, 2**17)


@dataclass(frozen=True, eq=False, kw_only=True)
class SequentialAlgorithm(Algorithm):
    setting = "sequential"

    loop: Loop
    # This gives the shape of the loop's working memory for n arms.
    scratch: Callable[[int], tuple[int, int]] = lambda n: (0, 0)
