"""Top-two Thompson sampling (Russo 2016), with Gaussian posteriors from a flat prior.

It stops once first is within τ of the best with posterior probability 1 − delta, by a union bound.

The paper finds the challenger by drawing from the posterior until the leader is beaten, which takes
ever longer as the posterior sharpens. Here such draws are made directly, by Karp and Luby's method:
force one arm ahead of the leader, and keep the draw with probability 1/(the arms that are ahead).
"""

import math
from dataclasses import replace

from tuner.algorithms.parameters import DELTA, SIGMA, WARMUP, Number
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.core.arms import (
    Arms,
    arm_count,
    best_mean,
    count,
    mean,
    own_stream,
    pull,
    pull_each,
    tolerance,
)
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined
from tuner.core.streams import Key, normal, uniform

MOST_TRIES = 32


def top_two_thompson(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    delta, leader_share, warmup, sigma = parameters
    n = arm_count(arms)

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)
    errors, drawn, chances = scratch[0], scratch[1], scratch[2]
    for i in range(n):
        errors[i] = sigma / math.sqrt(warmup)

    while True:
        first = best_mean(arms)
        if _risk(arms, errors, first, chances, delta) <= delta:
            return first
        key = own_stream(arms)
        _draw(arms, errors, key, drawn)
        i = _largest_but(drawn, n, -1)
        if uniform(key, n) >= leader_share:
            i = challenger(arms, errors, i, drawn, chances)
        if not pull(arms, i):
            return first
        errors[i] = sigma / math.sqrt(count(arms, i))


@called
def challenger(arms: Arms, errors: Floats, leader: int, drawn: Floats, chances: Floats) -> int:
    """The best arm of a posterior draw in which some arm beats `leader` by more than τ."""
    n, tau = arm_count(arms), tolerance(arms)
    risk = _risk(arms, errors, leader, chances, 1.0)
    is_rare = risk < 1  # otherwise plain draws succeed more often than forced ones
    for _ in range(MOST_TRIES):
        key = own_stream(arms)
        _draw(arms, errors, key, drawn)
        if is_rare:
            j = _chosen(chances, n, leader, risk * uniform(key, n))
            spread = _spread(errors, leader, j)
            z = _tail_quantile(chances[j] * uniform(key, n + 1))
            move = mean(arms, j) - mean(arms, leader) + spread * z - (drawn[j] - drawn[leader])
            drawn[j] += move * (errors[j] / spread) ** 2
            drawn[leader] -= move * (errors[leader] / spread) ** 2
        ahead = 0
        for j in range(n):
            ahead += drawn[j] > drawn[leader] + tau
        if ahead and (not is_rare or ahead * uniform(key, n + 2) < 1):
            break
    return _largest_but(drawn, n, leader)


@called
def _risk(arms: Arms, errors: Floats, i: int, chances: Floats, enough: float) -> float:
    """The sum of the others' `chances` to beat arm `i` by τ, or a part of it above `enough`."""
    total = 0.0
    for j in range(arm_count(arms)):
        lead = mean(arms, i) - mean(arms, j) + tolerance(arms)
        chances[j] = 0.0 if j == i else _tail(lead / _spread(errors, i, j))
        total += chances[j]
        if total > enough:
            break
    return total


@called
def _draw(arms: Arms, errors: Floats, key: Key, drawn: Floats) -> None:
    for i in range(arm_count(arms)):
        drawn[i] = mean(arms, i) + errors[i] * normal(key, i)


@inlined
def _spread(errors: Floats, i: int, j: int) -> float:
    return math.sqrt(errors[i] ** 2 + errors[j] ** 2)


@inlined
def _largest_but(values: Floats, n: int, left_out: int) -> int:
    best = int(left_out == 0)
    for i in range(n):
        if i != left_out and values[i] > values[best]:
            best = i
    return best


@inlined
def _chosen(chances: Floats, n: int, left_out: int, level: float) -> int:
    """The arm at which the running sum of `chances` passes `level`."""
    last = n - 1 - (left_out == n - 1)
    for j in range(last):
        level -= chances[j]
        if level < 0:
            return j
    return last


@inlined
def _tail(z: float) -> float:
    """The chance that a standard normal exceeds `z`."""
    return 0.5 * math.erfc(z / math.sqrt(2))


@called
def _tail_quantile(chance: float) -> float:
    """The inverse of `_tail`. Newton's steps on its concave logarithm never overshoot."""
    wanted = math.log(max(chance, 1e-300))
    z = math.sqrt(-2 * wanted)
    for _ in range(50):
        tail = _tail(z)
        step = (wanted - math.log(tail)) * tail * math.sqrt(2 * math.pi) * math.exp(z * z / 2)
        z -= step
        if step < 1e-7:
            break
    return z


TOP_TWO_THOMPSON = SequentialAlgorithm(
    name="top_two_thompson",
    source="Russo 2016",
    parameters=(
        replace(DELTA, meaning="stop at this posterior chance of a wrong answer"),
        Number("leader_share", 0.5, "of the pulls, for a draw's best arm", below=1),
        WARMUP,
        SIGMA,
    ),
    steps=lambda p: (
        "Pull the arms in turn until each T is {warmup}. Then repeat the steps below, where an "
        "arm's posterior is normal with mean m and variance {sigma}²/T.",
        "Answer first if the sum over the other arms j of "
        "Φ((m_j − m_first − τ)/({sigma} · √(1/T_first + 1/T_j))) is at most {delta}.",
        "Draw from every posterior, and call the largest draw's arm the leader. Pull it with "
        "probability {leader_share}.",
        "Otherwise draw again, given that some arm beats the leader by more than τ, and pull the "
        "largest draw's arm.",
    ),
    draws_at_random=True,
    work_per_pull=lambda n, p: 16 + 2 * n,
    loop=top_two_thompson,
    scratch=lambda n: (3, n),
)
