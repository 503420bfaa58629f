"""This module has the tail function: how many pulls it takes to trust a lead between two means.

It comes from section 3.5.3 of Hu's thesis (2018). A lead D needs tail_scale·D^−tail_exponent pulls.
D is the difference of the means plus the tolerance, in units of u, which is twice the assumed noise
sigma. The stopping test that is called the short tail stop ends a run once the two arms with the
largest means, `first` and `second`, both have more pulls than that.

Powers are slow, so the test is turned around. For each count of pulls, the smallest lead that it
suffices for is cached in the memo, an array in which 0 means not yet computed. The memo's first
half has a place for every count. For larger counts, its second half has one for every 1,024th.
"""

import math
from collections.abc import Iterator

import numpy as np

from tuner.algorithms.parameters import Number, Switch, Values
from tuner.core.arms import Arms, count, mean, tolerance
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined

TAIL = (
    Number("tail_exponent", 2.0, "a lead D needs tail_scale·D^−this pulls", safer="higher"),
    Number("tail_scale", 1.0, "multiplies the pulls that a lead needs", safer="higher"),
)
TAIL_STOP = Switch("tail_stop", False, "stop once the two leaders have the pulls needed")
OPTIONAL_TAIL = (*(parameter.only_if(lambda p: p["tail_stop"]) for parameter in TAIL), TAIL_STOP)

NEED = (
    "need = {tail_scale} · D^−{tail_exponent}, where D = (m_first − m_second + τ)/{u}. "
    "If D = 0, need is ∞."
)
SHORT_TAIL_STOP = "Answer first if T_first > need and T_second > need."

Tail = tuple[float, float, float, Floats]  # It is passed as (exponent, scale, u, memo row).

_STRIDE_BITS = 10  # The second half of the memo has a value for every 2¹⁰ = 1,024 counts.


def optional_tail_steps(p: Values) -> Iterator[str]:
    """Yield the sentence that defines the short tail stop, if that is switched on."""
    if p["tail_stop"]:
        yield f"{SHORT_TAIL_STOP} Here {NEED}"


@inlined
def short_tail_stop(tail: Tail, arms: Arms, first: int, second: int) -> bool:
    """Return whether `first` and `second` both have enough pulls for the lead between them."""
    lead = mean(arms, first) - mean(arms, second) + tolerance(arms)
    return past_tail(tail, min(count(arms, first), count(arms, second)), lead)


@inlined
def past_tail(tail: Tail, pulls: int, lead: float) -> bool:
    """Return whether `pulls` exceeds scale·(lead/u)^−exponent, which is ∞ for a lead of 0."""
    # `least` is the smallest lead that this many pulls suffice for. Comparing with it settles the
    # question, unless it is not cached yet or is so close to `lead` that rounding could matter.
    memo = tail[3]
    if pulls < len(memo) >> 1:
        least = memo[np.uint64(pulls)]
        if lead < least * (1 - 1e-9):
            return False
        if lead > least * (1 + 1e-9) and least:
            return True
    return _past_tail_anew(tail, pulls, lead)


@called
def _past_tail_anew(tail: Tail, pulls: int, lead: float) -> bool:
    """Decide `past_tail` for a large or uncached count, or a lead very near the cached one."""
    exponent, scale, u, memo = tail
    half, block = len(memo) >> 1, pulls >> _STRIDE_BITS
    if pulls < half:
        least = most = _least_lead(tail, pulls, pulls)
    elif block + 1 < half:
        # The cached counts on either side of `pulls` give a range for the lead that it suffices
        # for.
        least = _least_lead(tail, (block + 1) << _STRIDE_BITS, half + block + 1)
        most = _least_lead(tail, block << _STRIDE_BITS, half + block)
    else:
        least, most = 0.0, math.inf
    if lead < least * (1 - 1e-9):
        return False
    # With rewards of 0 or 1, the pulls needed often equal `pulls` exactly. The formula itself must
    # then decide, so that we get the same result as a program that uses it without a cache.
    return lead > most * (1 + 1e-9) or pulls > scale * _power(lead / u, -exponent)


@inlined
def _least_lead(tail: Tail, pulls: int, place: int) -> float:
    """Return the smallest lead that `pulls` suffices for, cached at this `place` in the memo."""
    exponent, scale, u, memo = tail
    if memo[np.uint64(place)] == 0:
        memo[place] = u * _power(scale / pulls, 1 / exponent)
    return float(memo[np.uint64(place)])


@called
def _power(base: float, exponent: float) -> float:
    """Return base^exponent.

    This is a separate call because the compiler would otherwise compute the slow power early,
    before it knows whether the result is needed.
    """
    return math.pow(base, exponent)
