"""This module has top-two Thompson sampling (Russo 2016), with Gaussian posteriors.

Each step draws a mean for every arm from its posterior, and calls the arm with the largest draw the
leader. It pulls either the leader, or a challenger that beats the leader in another draw. For each
other arm, it computes the posterior chance that this arm beats the one with the best observed mean
by more than the tolerance τ. It stops once these chances add up to at most delta. The prior is
flat, so a posterior is centred on the arm's observed mean.

The paper finds the challenger by drawing again until the leader is beaten, which takes ever longer
as the posterior sharpens. Here such a draw is made directly, by Karp and Luby's method: force one
arm ahead of the leader, and keep the draw with the probability 1/(the number of arms ahead). That
makes up for the fact that a draw with several arms ahead could have come from forcing any of them.
"""

import math
from dataclasses import replace

from tuner.algorithms.parameters import DELTA, SIGMA, WARMUP, Number
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.tournament import largest_but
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

# After this many rejected draws, `challenger` settles for the last one.
MOST_TRIES = 32


def top_two_thompson(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. The `steps` below define the rule."""
    delta, leader_share, warmup, sigma = parameters
    n = arm_count(arms)

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)
    # `errors` holds the standard error of each arm's mean, which is also the standard deviation of
    # its posterior.
    errors, drawn, chances = scratch[0], scratch[1], scratch[2]
    for i in range(n):
        errors[i] = sigma / math.sqrt(warmup)

    while True:
        first = best_mean(arms)
        if _risk(arms, errors, first, chances, delta) <= delta:
            return first
        key = own_stream(arms)
        _draw(arms, errors, key, drawn)
        i = largest_but(drawn, n, -1)
        if uniform(key, n) >= leader_share:
            i = challenger(arms, errors, i, drawn, chances)
        if not pull(arms, i):
            return first
        errors[i] = sigma / math.sqrt(count(arms, i))


@called
def challenger(arms: Arms, errors: Floats, leader: int, drawn: Floats, chances: Floats) -> int:
    """Return the best arm of a posterior draw in which some arm beats `leader` by more than τ."""
    n, tau = arm_count(arms), tolerance(arms)
    risk = _risk(arms, errors, leader, chances, 1.0)
    # `risk` is the sum of the arms' chances to beat the leader. If it is below 1, a draw with one
    # arm forced ahead is kept more often than a plain draw would beat the leader.
    is_rare = risk < 1
    for _ in range(MOST_TRIES):
        key = own_stream(arms)
        _draw(arms, errors, key, drawn)
        if is_rare:
            # Pick an arm in proportion to its chance to beat the leader, and draw its lead given
            # that it does. Then move the two draws apart to that lead, each in proportion to its
            # variance.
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
    return largest_but(drawn, n, leader)


@called
def _risk(arms: Arms, errors: Floats, i: int, chances: Floats, enough: float) -> float:
    """Fill in each arm's posterior chance to beat arm `i` by τ, and return the sum of those.

    The work stops early once the sum exceeds `enough`, and `chances` is then incomplete.
    """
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
    """Fill `drawn` with one draw from each arm's posterior."""
    for i in range(arm_count(arms)):
        drawn[i] = mean(arms, i) + errors[i] * normal(key, i)


@inlined
def _spread(errors: Floats, i: int, j: int) -> float:
    """Return the standard error of the difference between the means of arms `i` and `j`."""
    return math.sqrt(errors[i] ** 2 + errors[j] ** 2)


@inlined
def _chosen(chances: Floats, n: int, left_out: int, level: float) -> int:
    """Return the arm at which the running sum of `chances` passes `level`, and never `left_out`."""
    last = n - 1 - (left_out == n - 1)
    for j in range(last):
        level -= chances[j]
        if level < 0:
            return j
    return last


@inlined
def _tail(z: float) -> float:
    """Return the chance that a standard normal number exceeds `z`."""
    return 0.5 * math.erfc(z / math.sqrt(2))


@called
def _tail_quantile(chance: float) -> float:
    """Return the z that a standard normal number exceeds with this `chance`.

    Newton's method is applied to the logarithm of `_tail`. That is concave, and the start is too
    high, so the steps descend to the root without passing it.
    """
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
        Number("leader_share", 0.5, "the chance of pulling a draw's best arm", below=1),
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
