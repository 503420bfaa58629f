"""This module has successive elimination (Even-Dar, Mannor and Mansour 2006).

Each round pulls every surviving arm once, and drops the arms whose confidence interval lies below
the leader's, or overlaps it by at most the tolerance.
"""

import math
from collections.abc import Iterator

from tuner.algorithms.parameters import DELTA, SIGMA, Number, Values
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.gap import OPTIONAL_GAP, gap, gap_formula, is_set
from tuner.algorithms.sequential.sample_sizes import WITHIN_TOLERANCE
from tuner.algorithms.sequential.survivors import (
    DROPPED,
    best_survivor,
    close_ranks,
    enlist,
    pull_survivors,
)
from tuner.algorithms.sequential.tail import (
    OPTIONAL_TAIL,
    optional_tail_steps,
    short_tail_stop,
)
from tuner.core.arms import Arms, arm_count, count, mean, tolerance
from tuner.core.arrays import Floats


def successive_elimination(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. `_steps` gives the same rule in words."""
    (
        gap_function,
        gap_exponent,
        gap_scale,
        tail_exponent,
        tail_scale,
        tail_stop,
        c,
        few_enough,
        delta,
        sigma,
    ) = parameters
    u, n = 2 * sigma, arm_count(arms)
    g = (gap_function, gap_exponent, u * gap_scale, memo[0])
    tail = (tail_exponent, tail_scale, u, memo[1])

    survivors = scratch[0, : enlist(arms, scratch[0])]
    while pull_survivors(arms, survivors):
        first = best_survivor(arms, survivors)
        if tail_stop and short_tail_stop(tail, arms, first, best_survivor(arms, survivors, first)):
            break
        r = count(arms, first)
        if is_set(g):
            alpha = gap(g, r)
        else:
            alpha = u * gap_scale * math.sqrt(math.log(c * n * r * r / delta) / r)
        for place, arm in enumerate(survivors):
            lead = mean(arms, first) - mean(arms, int(arm)) + tolerance(arms)
            if arm != first and lead >= 2 * alpha:
                survivors[place] = DROPPED
        survivors = survivors[: close_ranks(survivors)]
        if len(survivors) <= few_enough:
            break
    return best_survivor(arms, survivors)


def _steps(p: Values) -> Iterator[str]:
    own = "{u} · {gap_scale} · √(ln({c} · n · T²/{delta})/T)"
    yield "All arms start as survivors; first and second are among them. Repeat the steps below."
    yield "Pull every survivor once."
    yield from optional_tail_steps(p)
    radius = gap_formula(p) if p["gap_function"] else own
    yield f"Drop each survivor but first with m_first − m + τ ≥ 2 · {radius}."
    yield "Answer first if at most {survivors} remain."


def _has_own_radius(p: Values) -> bool:
    return not p["gap_function"]


SUCCESSIVE_ELIMINATION = SequentialAlgorithm(
    name="successive_elimination",
    source="Even-Dar et al. 2006; Hu 2018, Algorithm 3",
    proven=WITHIN_TOLERANCE,
    parameters=(
        *OPTIONAL_GAP,
        *OPTIONAL_TAIL,
        Number("c", 4.0, "widens the radius", at_least=0.5, safer="higher").only_if(
            _has_own_radius
        ),
        Number(
            "survivors", 1, "stop when this many arms remain", whole=True, at_least=1, safer="lower"
        ),
        DELTA.only_if(_has_own_radius),
        SIGMA,
    ),
    steps=_steps,
    loop=successive_elimination,
    scratch=lambda n: (1, n),
)
