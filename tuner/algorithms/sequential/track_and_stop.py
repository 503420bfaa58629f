"""This module has Track-and-Stop, in its variant D-tracking (Garivier and Kaufmann 2016).

Before each pull, it works out the shares of the pulls that would identify the best arm soonest if
the means so far were the true ones (see `weights.py`). It then pulls the arm with the largest
deficit, which is how many pulls the arm is short of its share. It stops once a likelihood ratio
test rules out that any arm beats the leader by the tolerance (see `likelihood.py`).
"""

import math

from tuner.algorithms.parameters import SIGMA
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.likelihood import (
    DIVERGENCE,
    THRESHOLD,
    is_bernoulli,
    ratio,
    stop_formula,
    threshold,
)
from tuner.algorithms.sequential.weights import optimal_shares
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

# The shares come from an iterative solver, so deficits this close, in pulls, count as equal.
_TIE = 1e-6


def track_and_stop(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. The `steps` below define the rule."""
    proven, scale, delta, bernoulli, sigma = parameters
    n, law = arm_count(arms), (bernoulli != 0, sigma, tolerance(arms))
    means, shares = scratch[0, :n], scratch[1, :n]
    shares[:] = 0

    if not pull_each(arms, 1):
        return best_mean(arms)
    while True:
        first, t = best_mean(arms), total_pulls(arms)
        i, least_ratio = 0, math.inf
        for j in range(n):
            means[j] = mean(arms, j)
            if count(arms, j) < count(arms, i):
                i = j
            if j != first:
                w = ratio(law, mean(arms, first), count(arms, first), means[j], count(arms, j))
                least_ratio = min(least_ratio, w)
        if least_ratio > threshold(proven, scale, delta, t, n):
            return first

        # Arm i has the fewest pulls. If it has too few, it is pulled whatever its share, so that a
        # poor early estimate cannot starve an arm.
        if count(arms, i) >= math.sqrt(t) - n / 2:
            optimal_shares(law, means, first, shares)
            pulls_per_share, most = t / shares.sum(), -math.inf
            for j in range(n):
                deficit = pulls_per_share * shares[j] - count(arms, j)
                if deficit > most + _TIE:
                    i, most = j, deficit
        if not pull(arms, i):
            return first


TRACK_AND_STOP = SequentialAlgorithm(
    name="track_and_stop",
    source="Garivier and Kaufmann 2016",
    parameters=(*THRESHOLD, DIVERGENCE, SIGMA.only_if(lambda p: not is_bernoulli(p))),
    steps=lambda p: (
        "Pull every arm once. Then repeat the steps below.",
        stop_formula(p),
        "Pull the least-pulled arm if its T < √t − n/2. Otherwise pull the arm with the largest "
        "t·w − T (to within 10⁻⁶), where the weights w sum to 1 and maximise the least W(j) with "
        "w in place of T. If τ = 0 and the leaders tie, they share the weight equally.",
    ),
    needs_unit_rewards=is_bernoulli,
    work_per_pull=lambda n, p: n * (20 if is_bernoulli(p) else 8),
    loop=track_and_stop,
    scratch=lambda n: (2, n),
)
