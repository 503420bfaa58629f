"""This module has LUCB (Kalyanakrishnan et al. 2012), as in Hu's thesis (2018, section 3.3.3).

Each round pulls the arm with the best mean, and the other arm with the largest upper confidence
bound. It stops once their confidence intervals overlap by less than the tolerance.
"""

import math
from collections.abc import Iterator

from tuner.algorithms.parameters import DELTA, SIGMA, Values
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.gap import OPTIONAL_GAP, gap, gap_formula, is_set
from tuner.algorithms.sequential.sample_sizes import WITHIN_TOLERANCE
from tuner.algorithms.sequential.tail import (
    OPTIONAL_TAIL,
    optional_tail_steps,
    short_tail_stop,
)
from tuner.core.arms import (
    Arms,
    arm_count,
    best_mean,
    count,
    mean,
    pull,
    pull_each,
    tolerance,
)
from tuner.core.arrays import Floats


def lucb(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. `_steps` gives the same rule in words."""
    gap_function, gap_exponent, gap_scale, tail_exponent, tail_scale, tail_stop, delta, sigma = (
        parameters
    )
    u, n = 2 * sigma, arm_count(arms)
    g = (gap_function, gap_exponent, u * gap_scale, memo[0])
    tail = (tail_exponent, tail_scale, u, memo[1])

    # An arm's confidence interval is its mean ± level·width. `level` depends only on the round, and
    # `width` only on the arm's pulls, so a round computes just the widths of the two arms that it
    # pulls.
    width = scratch[0]
    width[:] = gap(g, 1) if is_set(g) else math.sqrt(0.5)
    if not pull_each(arms, 1):
        return best_mean(arms)
    r = 0.0
    while True:
        r += 1
        level = 1.0 if is_set(g) else u * gap_scale * math.sqrt(math.log(1.25 * n * r**4 / delta))
        first = best_mean(arms)
        second = rival = 1 if first == 0 else 0
        highest = -math.inf
        for j in range(n):
            if j != first and mean(arms, j) + level * width[j] > highest:
                rival, highest = j, mean(arms, j) + level * width[j]
            if tail_stop and j != first and mean(arms, j) > mean(arms, second):
                second = j
        if mean(arms, first) - level * width[first] + tolerance(arms) > highest:
            return first
        if tail_stop and short_tail_stop(tail, arms, first, second):
            return first

        for i in (first, rival):
            if not pull(arms, i):
                return best_mean(arms)
            width[i] = gap(g, count(arms, i)) if is_set(g) else math.sqrt(0.5 / count(arms, i))


def _steps(p: Values) -> Iterator[str]:
    own = "{u} · {gap_scale} · √(ln(1.25 · n · r⁴/{delta})/(2T))"
    yield "Pull every arm once. Then, in round r = 1, 2, …:"
    radius = gap_formula(p) if p["gap_function"] else own
    yield f"g(T) = {radius}. The rival is the arm, first aside, with the largest m + g(T)."
    yield "Answer first if m_first − g(T_first) + τ > m_rival + g(T_rival)."
    yield from optional_tail_steps(p)
    yield "Pull first, and then the rival."


LUCB = SequentialAlgorithm(
    name="lucb",
    source="Kalyanakrishnan et al. 2012; Hu 2018, section 3.3.3",
    proven=WITHIN_TOLERANCE,
    parameters=(
        *OPTIONAL_GAP,
        *OPTIONAL_TAIL,
        DELTA.only_if(lambda p: not p["gap_function"]),
        SIGMA,
    ),
    steps=_steps,
    work_per_pull=lambda n, _: 1 + n / 20,
    loop=lucb,
    scratch=lambda n: (1, n),
)
