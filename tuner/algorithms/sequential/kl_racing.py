"""This module has the rule KL-Racing (Kaufmann and Kalyanakrishnan 2013).

It pulls all surviving arms in turn, and drops the worst once its upper confidence bound is below
the leader's lower bound plus the tolerance. The bounds are based on the Kullback–Leibler (KL)
divergence of two rates (see `kl.py`), and need rewards in [0, 1]. The details follow the
experiments of Garivier and Kaufmann (2016).
"""

from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.kl import BOUNDS, KL, lower_bound, upper_bound
from tuner.algorithms.sequential.likelihood import THRESHOLD, threshold, threshold_formula
from tuner.algorithms.sequential.survivors import (
    DROPPED,
    best_survivor,
    close_ranks,
    enlist,
    pull_survivors,
)
from tuner.core.arms import Arms, arm_count, count, mean, tolerance, total_pulls
from tuner.core.arrays import Floats


def kl_racing(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. The `steps` below define the rule."""
    proven, scale, delta = parameters
    survivors = scratch[0, : enlist(arms, scratch[0])]
    while len(survivors) > 1 and pull_survivors(arms, survivors):
        first = best_survivor(arms, survivors)
        # Every mean is at most 1, so 2 serves as infinity.
        worst, lowest = 0, 2.0
        for place, arm in enumerate(survivors):
            if arm != first and mean(arms, int(arm)) < lowest:
                worst, lowest = place, mean(arms, int(arm))
        level = threshold(proven, scale, delta, total_pulls(arms), arm_count(arms)) / count(
            arms, first
        )
        if upper_bound(lowest, level) < lower_bound(mean(arms, first), level) + tolerance(arms):
            survivors[worst] = DROPPED
            survivors = survivors[: close_ranks(survivors)]
    return best_survivor(arms, survivors)


KL_RACING = SequentialAlgorithm(
    name="kl_racing",
    source="Kaufmann and Kalyanakrishnan 2013",
    parameters=THRESHOLD,
    steps=lambda p: (
        "All arms start as survivors. Until one remains, repeat the steps below. Answer that one.",
        "Pull every survivor once. first is the best of them.",
        f"{BOUNDS}, where {threshold_formula(p)} and {KL}",
        "Take the survivor, first aside, with the least mean. Drop it if its upper bound is "
        "below first's lower bound + τ.",
    ),
    needs_unit_rewards=lambda _: True,
    work_per_pull=lambda n, _: 1 + 16 / n,
    loop=kl_racing,
    scratch=lambda n: (1, n),
)
