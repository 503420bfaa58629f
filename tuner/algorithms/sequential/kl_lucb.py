"""This module has the rule KL-LUCB (Kaufmann and Kalyanakrishnan 2013).

It pulls the arm with the best mean, and the other arm with the largest upper confidence bound,
until their intervals overlap by less than the tolerance. The bounds are based on the
Kullback–Leibler (KL) divergence of two rates (see `kl.py`), and need rewards in [0, 1]. The details
follow the experiments of Garivier and Kaufmann (2016).
"""

from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.kl import BOUNDS, KL, kl, lower_bound, upper_bound
from tuner.algorithms.sequential.likelihood import THRESHOLD, threshold, threshold_formula
from tuner.core.arms import (
    Arms,
    arm_count,
    best_mean,
    count,
    mean,
    pull,
    pull_each,
    tolerance,
    total_pulls,
)
from tuner.core.arrays import Floats


def kl_lucb(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. The `steps` below define the rule."""
    proven, scale, delta = parameters
    n, tau = arm_count(arms), tolerance(arms)

    if not pull_each(arms, 1):
        return best_mean(arms)
    while True:
        first, b = best_mean(arms), threshold(proven, scale, delta, total_pulls(arms), n)
        rival, highest = 0, -1.0
        for j in range(n):
            m, level = mean(arms, j), b / count(arms, j)
            # Computing an upper bound is slow, so it is done only if the bound can exceed
            # `highest`. That is so if `highest` is below the mean m, or within the divergence
            # `level` of it.
            if j != first and (m >= highest or kl(m, highest) < level):
                bound = upper_bound(m, level)
                if bound > highest:
                    rival, highest = j, bound
        if lower_bound(mean(arms, first), b / count(arms, first)) + tau > highest:
            return first
        if not (pull(arms, first) and pull(arms, rival)):
            return best_mean(arms)


KL_LUCB = SequentialAlgorithm(
    name="kl_lucb",
    source="Kaufmann and Kalyanakrishnan 2013",
    parameters=THRESHOLD,
    steps=lambda p: (
        "Pull every arm once. Then repeat the steps below.",
        f"{BOUNDS}, where {threshold_formula(p)} and {KL}",
        "The rival is the arm, first aside, with the largest upper bound.",
        "Answer first if its lower bound + τ exceeds the rival's upper bound.",
        "Pull first, and then the rival.",
    ),
    needs_unit_rewards=lambda _: True,
    work_per_pull=lambda n, _: 8 + n / 2,
    loop=kl_lucb,
)
