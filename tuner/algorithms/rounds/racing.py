"""Racing with the gap function of Hu (2018), on a standard error that is learnt from the rounds.

Exponent ½ is a repeated z-test, and 1 a triangular boundary.
"""

import math
from dataclasses import replace

from tuner.algorithms.parameters import SIGMA, Number, Values
from tuner.algorithms.rounds.base import BUDGET, HEAD_START, PRIOR, RoundsAlgorithm, shared_steps
from tuner.core.arrays import Floats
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
    gap_exponent, gap_scale, slack, warmup, prior, sigma, _head_start, _budget = parameters
    if rounds(s) < warmup:
        return
    unit, leader = tolerance(s) or 2 * sigma, survivor(s, top(s) - 1)
    for place in range(survivors(s) - 1, top(s) - 1, -1):
        i = survivor(s, place)
        radius = (
            gap_scale
            * unit
            * math.pow(squared_error(s, leader, i, prior, sigma) / unit**2, gap_exponent)
        )
        if lead(s, leader, i) + slack * leeway(s, leader, i) > radius:
            drop(s, place)


def boundary(p: Values, se2: Floats, leeway: float, tolerance: float, arms: int) -> Floats:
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
        replace(SIGMA, meaning="the noise that it expects, before it has learnt it"),
        HEAD_START,
        BUDGET,
    ),
    steps=lambda p: (
        "s² = (sum of squares + {prior} · v)/(N − 1 + {prior}), where v is {sigma}² on shared "
        "items and twice that otherwise.",
        "After each round from number {warmup} on, drop each survivor that is behind the leader "
        "by d, with d + {slack} · w > {gap_scale} · U · (se/U)^(2 · {gap_exponent}). U is τ, or "
        "{u} if that is 0. w is τ; or {head_start} · τ if the control leads, and the rest of τ if "
        "it trails.",
        *shared_steps(p),
    ),
    step=racing,
    boundary=boundary,
)
