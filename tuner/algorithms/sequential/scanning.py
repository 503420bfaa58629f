"""Searches through a row, in a form that the compiler turns into vector instructions."""

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined

_FEW = 24  # up to here, one plain pass is faster
_ALL_BUT_SIGN = 2**63 - 1


@inlined
def least_sum(a: Floats, b: Floats, n: int) -> int:
    """The first j below `n` with the least a[j] + b[j]."""
    if n > _FEW:
        return _least_of_many(a, b, n)
    place, least = 0, np.inf
    for j in range(n):
        if a[j] + b[j] < least:
            place, least = j, a[j] + b[j]
    return place


@called
def _least_of_many(a: Floats, b: Floats, n: int) -> int:
    least, place = _ALL_BUT_SIGN, n
    for j in range(n):
        least = min(least, _rank(a[j] + b[j]))
    for j in range(n):
        place = min(place, j if _rank(a[j] + b[j]) == least else n)
    return place


@inlined
def _rank(x: float) -> int:
    """An integer in the same order. The compiler will not reorder a minimum of floats."""
    bits = int(np.float64(x).view(np.int64))
    return bits ^ ((bits >> 63) & _ALL_BUT_SIGN)
