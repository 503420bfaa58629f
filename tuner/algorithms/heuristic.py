"""The heuristic of Hu (2018), Algorithm 6, as definitions 3.12 and 3.16 and section 3.4.3 give it.

It races the leader against its closest rival. It stops when their gap functions part, or when the
"tail" begins: enough pulls, or enough rounds without a change at the top, for the gap it sees.
"""

from tuner.algorithms.base import Algorithm
from tuner.algorithms.gap import GAP_EXPONENT, GAP_SCALE, gap
from tuner.algorithms.parameters import SIGMA, WARMUP, Switch
from tuner.algorithms.tail import TAIL_EXPONENT, TAIL_SCALE, past_tail
from tuner.algorithms.tournament import clear, enter, top, top_score, tree_size, withdraw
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
)


def heuristic(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    gap_exponent, gap_scale, tail_exponent, tail_scale = parameters[:4]
    warmup, tail_stop, dynamic_tail, demand_sampling, sigma = parameters[4:]
    u, tau = 2 * sigma, tolerance(arms)
    g = (u * gap_scale, gap_exponent, memo[: len(memo) // 2])
    tail = (tail_scale, tail_exponent, memo[len(memo) // 2 :])

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)

    # Both trees hold every arm but first, so their tops are second and rival.
    by_mean, by_bound = scratch[0], scratch[1]
    clear(by_mean)
    clear(by_bound)
    first = best_mean(arms)
    for i in range(arm_count(arms)):
        if i != first:
            enter(by_mean, i, mean(arms, i))
            enter(by_bound, i, mean(arms, i) + gap(g, count(arms, i)))
    second = top(by_mean)
    stable_rounds = 0  # the lesser of c₁ and c₂

    while True:
        rival = top(by_bound)
        if mean(arms, first) - gap(g, count(arms, first)) + tau > top_score(by_bound):
            return first
        distance = (mean(arms, first) - mean(arms, second) + tau) / u
        evidence = min(count(arms, first), count(arms, second))
        if dynamic_tail:
            evidence = max(evidence, stable_rounds)
        if tail_stop and past_tail(tail, evidence, distance):
            return first

        first_rests = demand_sampling and past_tail(tail, count(arms, first), distance)
        if not pull(arms, rival) or not (first_rests or pull(arms, first)):
            return best_mean(arms)

        enter(by_mean, rival, mean(arms, rival))
        enter(by_bound, rival, mean(arms, rival) + gap(g, count(arms, rival)))
        challenger = top(by_mean)
        stable_rounds = stable_rounds + 1 if challenger == second else 0
        lead = mean(arms, first) - top_score(by_mean)
        if lead < 0 or (lead == 0 and challenger < first):
            enter(by_mean, first, mean(arms, first))
            enter(by_bound, first, mean(arms, first) + gap(g, count(arms, first)))
            first, stable_rounds = challenger, 0
            withdraw(by_mean, first)
            withdraw(by_bound, first)
        second = top(by_mean)


HEURISTIC = Algorithm(
    name="heuristic",
    parameters=(
        GAP_EXPONENT,
        GAP_SCALE,
        TAIL_EXPONENT.only_if(lambda p: p["tail_stop"] or p["demand_sampling"]),
        TAIL_SCALE.only_if(lambda p: p["tail_stop"] or p["demand_sampling"]),
        WARMUP,
        Switch(name="tail_stop", default=True),
        Switch(name="dynamic_tail", default=True).only_if(lambda p: p["tail_stop"]),
        Switch(name="demand_sampling", default=True),
        SIGMA,
    ),
    rule=heuristic,
    scratch=lambda arms: (2, tree_size(arms)),
)
