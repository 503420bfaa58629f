"""This module computes the fewest samples that a rule needs, if it is accurate on every problem.

A rule that is right with probability 1 − δ on every problem takes at least T*·kl(δ, 1 − δ) samples
on average (Garivier and Kaufmann 2016, Theorem 1). Here kl is the Kullback–Leibler divergence
between two coins with these chances of heads, and the characteristic time T* measures how hard the
problem is: 1/T* is the most evidence per pull that can be gained for the best arm, by sharing the
pulls ideally among the arms. Those shares are the optimal weights. A rule that is tuned for a
family of problems promises less, and so may take fewer.
"""

import math
from typing import Any

import numpy as np

from tuner.algorithms.sequential.weights import optimal_shares
from tuner.core.arrays import Floats
from tuner.core.compiling import entry_point, uncompiled
from tuner.core.rewards import BERNOULLI
from tuner.problems.direction import oriented
from tuner.problems.instances import DIFFICULTY, LISTED
from tuner.sampling.sequential.driver import source_of
from tuner.sampling.sequential.inspection import true_means
from tuner.simulation.outcomes import ROUNDING
from tuner.simulation.scenario import Scenario

_MOST_WEIGHTS = 1000  # The optimal weights are reported only for up to this many arms.
# Where means are random, T* is averaged over instances that have up to about this many arms in all.
_ARMS_TO_DRAW = 20_000


def sample_bound(scenario: Scenario, delta: float) -> dict[str, Any]:
    """Return the bound, T* and the arms' optimal shares of the pulls, each None if unknown."""
    time, weights = None, None
    if instances := _instances(scenario):
        source = source_of(scenario)
        law = (source.rewards == BERNOULLI, source.sigma, scenario.tolerance)
        solve, shares = entry_point(uncompiled(optimal_shares)), np.zeros(len(instances[0]))
        time = float(np.mean([1 / solve(law, m, int(m.argmax()), shares) for m in instances]))
        if len(instances) == 1 and len(shares) <= _MOST_WEIGHTS:
            weights = (shares / shares.sum()).tolist()
    return {
        "lower_bound": time and time * (1 - 2 * delta) * math.log((1 - delta) / delta),
        "characteristic_time": time,
        "optimal_weights": weights,
    }


def _instances(scenario: Scenario) -> list[Floats]:
    """Return the sets of true means over which to average T*, or none if there is no bound.

    The bound needs Gaussian or Bernoulli rewards, and exactly one correct answer.
    """
    source = source_of(scenario)
    if not source.plain_rewards or "vary" in scenario.problem:
        return []
    if source.population.law == DIFFICULTY:
        draws = max(_ARMS_TO_DRAW // max(source.arms, 100), 2)
        instances = true_means(scenario, key=0, runs=range(draws))
    elif source.population.law == LISTED and len(source.population.means) == source.arms:
        listed = oriented(np.array(scenario.problem.get("means", [])), scenario.direction)
        instances = [listed if len(listed) else source.population.means[::-1].copy()]
    else:  # Random gaps can be arbitrarily small, which makes the mean of T* infinite.
        return []
    correct = [np.sum(m.max() - m <= scenario.tolerance + ROUNDING) for m in instances]
    return instances if max(correct) == 1 else []
