"""This module has uniform sampling (Even-Dar, Mannor and Mansour 2006), the classic A/B/n test.

It pulls every arm the same number of times, which is fixed in advance, and names the arm with the
best mean.
"""

import math

from tuner.algorithms.parameters import DELTA, SIGMA, Number, Values
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.sample_sizes import (
    EPSILON,
    SAMPLE_SCALE,
    WITHIN_EPSILON,
    rounded_up,
)
from tuner.core.arms import Arms, arm_count, best_mean, pull_each
from tuner.core.arrays import Floats


def uniform(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    pulls, sample_scale, epsilon, delta, sigma = parameters
    if math.isnan(pulls):
        e = epsilon / (2 * sigma)
        pulls = 4 / e**2 * math.log(2 * arm_count(arms) / delta)
    pull_each(arms, rounded_up(sample_scale * pulls))
    return best_mean(arms)


def _steps(p: Values) -> tuple[str, ...]:
    pulls = "{pulls}" if p["pulls"] else "4/({epsilon}/{u})² · ln(2n/{delta})"
    return f"Pull the arms in turn, ⌈{{sample_scale}} · {pulls}⌉ times each.", "Answer first."


UNIFORM = SequentialAlgorithm(
    name="uniform",
    source="Even-Dar et al. 2006; Hu 2018, Algorithm 1",
    proven=WITHIN_EPSILON,
    parameters=(
        Number("pulls", None, "pulls of every arm; null derives them", whole=True, safer="higher"),
        SAMPLE_SCALE,
        *(parameter.only_if(lambda p: not p["pulls"]) for parameter in (EPSILON, DELTA, SIGMA)),
    ),
    steps=_steps,
    work_per_pull=lambda n, _: 0.3,
    loop=uniform,
)
