"""EB-TCI, a top-two algorithm (Jourdan, Degenne, Baudry, de Heide and Kaufmann 2022).

It shares pulls between the empirical best arm and its challenger, and stops by the generalised
likelihood ratio W with the customary threshold ln((1 + ln t)/δ).
"""

import math

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import DELTA, SIGMA, WARMUP, Number
from tuner.arrays import Floats
from tuner.simulation.arms import (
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


def top_two(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    threshold_scale, leader_share, warmup, delta, sigma = parameters
    n, tau = arm_count(arms), tolerance(arms)

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)
    inverse_count, log_count = scratch[0], scratch[1]
    for i in range(n):
        inverse_count[i], log_count[i] = 1 / warmup, math.log(warmup)

    threshold = 0.0
    rounds = leader_rounds = 0
    while True:
        first = best_mean(arms)
        challenger, least_index, least_ratio = 0, math.inf, math.inf
        for j in range(n):
            if j != first:
                lead = mean(arms, first) - mean(arms, j) + tau
                ratio = (
                    lead * lead / (2 * sigma * sigma * (inverse_count[first] + inverse_count[j]))
                )
                least_ratio = min(least_ratio, ratio)
                if ratio + log_count[j] < least_index:
                    challenger, least_index = j, ratio + log_count[j]

        if least_ratio > threshold:  # it only grows, so an old one rules out most rounds
            threshold = threshold_scale * math.log((1 + math.log(total_pulls(arms))) / delta)
            if least_ratio > threshold:
                return first

        rounds += 1
        i = first if leader_rounds < leader_share * rounds else challenger
        leader_rounds += i == first
        if not pull(arms, i):
            return first
        inverse_count[i], log_count[i] = 1 / count(arms, i), math.log(count(arms, i))


TOP_TWO = Algorithm(
    name="top_two",
    parameters=(
        Number(name="threshold_scale", default=1.0, safer="higher"),
        Number(name="leader_share", default=0.5, below=1),
        WARMUP,
        DELTA,
        SIGMA,
    ),
    rule=top_two,
    scratch=lambda arms: (2, arms),
    scans_arms=True,
)
