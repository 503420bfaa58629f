"""This module has `racing`, which drops an arm once it is too far behind the leader.

The limit on that distance is a multiple of se^(2·gap_exponent), where se is the standard error of
the difference between the two arms' means. The thesis of Hu (2018) uses such a power too, but
assumes the noise, which is estimated from the samples here.

With `gap_exponent` ½, the limit is a multiple of se, so the rule repeats a z-test after each round.
With 1, it is a multiple of se². That gives a triangular test: in a plot of the summed differences
against the number of samples, the run goes on between two straight lines, which a tolerance makes
converge.
"""

import math
from dataclasses import replace

import numpy as np

from tuner.algorithms.parameters import SIGMA, Number, Values
from tuner.algorithms.rounds.base import BUDGET, HEAD_START, PRIOR, RoundsAlgorithm, shared_steps
from tuner.core.arrays import Floats
from tuner.core.compiling import inlined
from tuner.core.standings import (
    Standings,
    drop,
    lead,
    leeway,
    rounds,
    squared_error,
    survivor,
    survivors,
    tolerance,
    top,
)


def racing(s: Standings, parameters: Floats, scratch: Floats) -> None:
    """Drop each survivor that trails the leader by more than the limit.

    If several arms are to be chosen, the leader is the last of those that would be chosen now.
    """
    gap_exponent, gap_scale, slack, warmup, prior, sigma, _head_start, _budget = parameters
    if rounds(s) < warmup:
        return
    unit, leader = tolerance(s) or 2 * sigma, survivor(s, top(s) - 1)
    for place in range(survivors(s) - 1, top(s) - 1, -1):
        i = survivor(s, place)
        error = squared_error(s, leader, i, prior, sigma) / unit**2
        ahead = lead(s, leader, i) + slack * leeway(s, leader, i)
        if _exceeds(ahead, gap_scale * unit, error, gap_exponent):
            drop(s, place)


@inlined
def _exceeds(x: float, scale: float, base: float, exponent: float) -> bool:
    """Return whether x > scale · base^exponent.

    A power is slow to compute, and x is usually far too small. So rough logarithms are compared
    first, with a margin of 0.09 for their error.
    """
    if base > 1e-300 and _rough_log2(x / scale) + 0.09 < exponent * _rough_log2(base):
        return False
    return x > scale * math.pow(base, exponent)


@inlined
def _rough_log2(x: float) -> float:
    """Return log₂(x), too low by at most 0.087, by reading the float's bits as an integer.

    For a negative x, the result is lower than for any positive one.
    """
    return float(np.float64(x).view(np.int64) * 2.0**-52 - 1023)


def boundary(p: Values, se2: Floats, leeway: float, tolerance: float, arms: int) -> Floats:
    """Return the lead at which `racing` drops an arm, for the squared standard errors `se2`."""
    unit = tolerance or 2 * p["sigma"]
    radius: Floats = p["gap_scale"] * unit * (se2 / unit**2) ** p["gap_exponent"]
    return radius - float(p["slack"] * leeway)


RACING = RoundsAlgorithm(
    name="racing",
    source="Hu 2018's gap function, with learnt noise",
    parameters=(
        Number("gap_exponent", 0.5, "the radius grows as se^(2·this)", at_most=10),
        Number("gap_scale", 3.0, "multiplies the radius", safer="higher"),
        Number("slack", 1.0, "tolerances added to a lead", at_least=0, safer="lower"),
        Number(
            "warmup", 1, "rounds before any arm is dropped", whole=True, at_least=1, safer="higher"
        ),
        PRIOR,
        replace(SIGMA, meaning="the noise that it assumes until it has measured it"),
        HEAD_START,
        BUDGET,
    ),
    steps=lambda p: (
        "s² = (sum of squares + {prior} · v)/(N − 1 + {prior}). On shared items, v is {sigma}². "
        "From totals, v is 2 · {sigma}².",
        "After each round from number {warmup} on, drop each survivor that is behind the leader "
        "by d, with d + {slack} · w > {gap_scale} · U · (se/U)^(2 · {gap_exponent}). U and w are "
        "τ. Without a tolerance, U is {u}. With a control, w is {head_start} · τ if it leads, and "
        "the rest of τ if it trails.",
        *shared_steps(p),
    ),
    step=racing,
    boundary=boundary,
)
