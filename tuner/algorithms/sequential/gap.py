"""This module has the gap function g(T): how far the mean of T rewards may be from the true mean.

It comes from section 3.2.2 of Hu's thesis (2018). The rule `heuristic` uses it as its radius, which
is half the width of an arm's confidence interval. `lil_ucb`, `lucb` and `successive_elimination`
can use it in place of their own formulas for the radius.

Powers and logarithms are slow, so values are cached in the memo, an array in which 0 means not yet
computed. The memo's first half has g(T) at index T. For larger T, its second half has g(T) at every
512th T, if g has the polynomial shape.
"""

import math
from dataclasses import replace

import numpy as np

from tuner.algorithms.parameters import Number, Option, Values
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined

_POLYNOMIAL, _ELIMINATION, _ITERATED_LOG, _EXPONENTIAL = range(4)
_SHAPES = {
    "polynomial": "T^−{gap_exponent}",
    "elimination": "√(ln(T + 1)/T)",
    "iterated_log": "√(ln(ln(T + 2))/T)",
    "exponential": "2^−T",
}

_FUNCTION = Option("gap_function", "polynomial", "the shape of g(T)", options=tuple(_SHAPES))
_EXPONENT = Number(
    "gap_exponent",
    0.5,
    "the polynomial g(T) falls as T^−this",
    at_most=10,
    safer="lower",
    matters=lambda p: p["gap_function"] == "polynomial",
)
_SCALE = Number("gap_scale", 1.0, "multiplies the radius", safer="higher")
GAP = (_FUNCTION, _EXPONENT, _SCALE)
OPTIONAL_GAP = (
    replace(
        _FUNCTION, default=None, meaning="a shape of g(T) to use in place of the rule's radius"
    ),
    *GAP[1:],
)

# A gap function is passed as (index of its shape, exponent, the factor that multiplies the shape,
# the memo).
Gap = tuple[float, float, float, Floats]

_STRIDE_BITS = 9  # The second half of the memo has a value for every 2⁹ = 512 counts.


def gap_formula(p: Values) -> str:
    """Return g(T) as text, with placeholders for the values of the parameters."""
    return "{u} · {gap_scale} · " + _SHAPES[p["gap_function"]]


@inlined
def is_set(g: Gap) -> bool:
    """Return whether a gap function was chosen. If not, the rule uses its own radius."""
    return not math.isnan(g[0])


@inlined
def gap(g: Gap, pulls: int) -> float:
    """Return g(T) for T = `pulls`."""
    if pulls < counts_remembered(g):
        return _remembered(g, pulls, pulls)
    return _distant_gap(g, pulls)


@called
def _distant_gap(g: Gap, pulls: int) -> float:
    """Return g(T) for a count that is too large to have its own place in the memo."""
    shape, exponent, scale, memo = g
    half, block = len(memo) >> 1, pulls >> _STRIDE_BITS
    if shape != _POLYNOMIAL or block >= half:
        return scale * _shape(shape, exponent, pulls)
    # Let T₀ be the last cached count, and T = T₀·(1 + x). Then g(T) = g(T₀)·(1 + x)^−exponent. As x
    # < 2⁻⁷, eight terms of the binomial series give that factor to within rounding.
    x = (pulls - (block << _STRIDE_BITS)) / (block << _STRIDE_BITS)
    factor = 1.0
    for k in range(8, 0, -1):
        factor = 1 - (exponent + k - 1) / k * x * factor
    return _remembered(g, block << _STRIDE_BITS, half + block) * factor


@inlined
def counts_remembered(g: Gap) -> int:
    """Return the length of the memo's first half, which has g(T) at index T."""
    return len(g[3]) >> 1


@inlined
def _remembered(g: Gap, pulls: int, place: int) -> float:
    """Return g(pulls) from this `place` in the memo, computing it first if it is not there."""
    shape, exponent, scale, memo = g
    if memo[np.uint64(place)] == 0:
        memo[place] = scale * _shape(shape, exponent, pulls)
    return float(memo[np.uint64(place)])


@called
def _shape(shape: float, exponent: float, pulls: int) -> float:
    if shape == _POLYNOMIAL:
        return math.pow(float(pulls), -exponent)
    if shape == _ELIMINATION:
        return math.sqrt(math.log(pulls + 1) / pulls)
    if shape == _ITERATED_LOG:
        return math.sqrt(math.log(math.log(pulls + 2)) / pulls)
    return math.pow(2.0, -float(pulls))
