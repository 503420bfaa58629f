"""This module has the heuristic of Hu's thesis (2018), which races the leader against one rival.

The leader, `first`, has the largest mean so far. The arm with the next largest mean is `second`. An
arm's upper and lower bounds are its mean ± g(T), where the gap function g shrinks with the arm's
number of pulls T (see `gap.py`). The rival is the arm, other than the leader, with the largest
upper bound. Each round pulls the rival, and usually the leader too. The rule stops once the
leader's lower bound plus the tolerance is above the rival's upper bound.

With `tail_stop`, it also stops once first and second both have enough pulls to trust the lead
between them. The smaller the lead, the more pulls that takes (see `tail.py`). With `dynamic_tail`
as well, it is enough that they have kept their places for that many rounds.

This is the thesis's Algorithm 6, as its definitions 3.12 and 3.16 and section 3.4.3 describe it.
The thesis's pseudocode has the condition of its loop the wrong way round, so we follow its text.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from tuner.algorithms.parameters import SIGMA, WARMUP, Switch, Values
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.gap import GAP, gap, gap_formula
from tuner.algorithms.sequential.tail import (
    NEED,
    SHORT_TAIL_STOP,
    TAIL,
    TAIL_STOP,
    past_tail,
)
from tuner.algorithms.sequential.tournament import (
    TOO_MANY_TO_CACHE,
    beats,
    enter,
    expect_entry,
    play_off,
    seat,
    top_but,
    tree_size,
    withdraw,
)
from tuner.core.arms import (
    Arms,
    arm_count,
    best_mean,
    count,
    expect_pull,
    mean,
    pull,
    pull_each,
    tolerance,
)
from tuner.core.arrays import Floats


def heuristic(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. `_steps` gives the same rule in words."""
    (
        gap_function,
        gap_exponent,
        gap_scale,
        tail_exponent,
        tail_scale,
        tail_stop,
        dynamic_tail,
        demand_sampling,
        warmup,
        sigma,
    ) = parameters
    u = 2 * sigma
    g = (gap_function, gap_exponent, u * gap_scale, memo[0])
    tail = (tail_exponent, tail_scale, u, memo[1])
    n, tau = arm_count(arms), tolerance(arms)

    if not pull_each(arms, int(warmup)):
        return best_mean(arms)

    # A tournament tree keeps track of the arm with the largest value, without a scan of all arms.
    # One holds the means, and the other the upper bounds. Both leave out `first`, so their winners
    # are `second` and the rival.
    by_mean, by_bound = (scratch[0], n), (scratch[1], n)
    first = best_mean(arms)
    for i in range(n):
        own = -math.inf if i == first else mean(arms, i)
        seat(by_mean, i, own)
        seat(by_bound, i, own + gap(g, count(arms, i)))
    second, second_mean = play_off(by_mean)
    rival, bound = play_off(by_bound)
    # This counts the rounds in a row in which neither first nor second has changed.
    stable_rounds = 0

    while True:
        # Only first and the rival are pulled in the inner loop, so no other arm's values change.
        # Knowing the best of those others, by bound and by mean, we need not update the trees until
        # the rival or first is replaced.
        next_rival, best_other = top_but(by_bound, rival), top_but(by_mean, rival)
        if n >= TOO_MANY_TO_CACHE:
            expect_pull(arms, next_rival[0])
            expect_entry(by_bound, next_rival[0])
            expect_entry(by_mean, next_rival[0])
        while True:
            if mean(arms, first) - gap(g, count(arms, first)) + tau > bound:
                return first
            lead = mean(arms, first) - second_mean + tau
            evidence = min(count(arms, first), count(arms, second))
            if dynamic_tail:
                evidence = max(evidence, stable_rounds)
            if tail_stop and past_tail(tail, evidence, lead):
                return first

            first_rests = demand_sampling and past_tail(tail, count(arms, first), lead)
            if not pull(arms, rival) or not (first_rests or pull(arms, first)):
                return best_mean(arms)

            own = mean(arms, rival)
            bound, second_mean = own + gap(g, count(arms, rival)), max(own, best_other[1])
            former, second = second, best_other[0] if beats(best_other, (rival, own)) else rival
            stable_rounds = stable_rounds + 1 if second == former else 0
            is_overtaken = beats((second, second_mean), (first, mean(arms, first)))
            if is_overtaken or beats(next_rival, (rival, bound)):
                break

        # Bring the trees up to date. If second has overtaken first, the two change places.
        enter(by_mean, rival, own)
        enter(by_bound, rival, bound)
        rival, bound = next_rival
        if is_overtaken:
            enter(by_mean, first, mean(arms, first))
            enter(by_bound, first, mean(arms, first) + gap(g, count(arms, first)))
            first, stable_rounds = second, 0
            second, second_mean = withdraw(by_mean, first)
            rival, bound = withdraw(by_bound, first)


def _uses_tail(p: Values) -> bool:
    return bool(p["tail_stop"] or p["demand_sampling"])


def _steps(p: Values) -> Iterator[str]:
    yield "Pull the arms in turn until each T is {warmup}. Then repeat the steps below."
    yield f"g(T) = {gap_formula(p)}. The rival is the arm, first aside, with the largest m + g(T)."
    yield "Answer first if m_first − g(T_first) + τ > m_rival + g(T_rival)."
    if _uses_tail(p):
        yield NEED
    if p["tail_stop"]:
        yield SHORT_TAIL_STOP
    if p["tail_stop"] and p["dynamic_tail"]:
        yield (
            "Answer first if c > need. c is 0 in the first round, and in any whose first or second "
            "differs from that of the round before. In any other it grows by 1."
        )
    unless = ", unless T_first > need" if p["demand_sampling"] else ""
    yield f"Pull the rival. Then pull first{unless}. Both were chosen before these pulls."


HEURISTIC = SequentialAlgorithm(
    name="heuristic",
    source="Hu 2018, Algorithm 6",
    parameters=(
        *GAP,
        *(parameter.only_if(_uses_tail) for parameter in TAIL),
        replace(TAIL_STOP, default=True),
        Switch(
            "dynamic_tail",
            True,
            "also stop once first and second have not changed for that many rounds",
            matters=lambda p: p["tail_stop"],
        ),
        Switch("demand_sampling", True, "stop pulling the leader while it has the pulls needed"),
        WARMUP,
        SIGMA,
    ),
    steps=_steps,
    loop=heuristic,
    scratch=lambda n: (2, tree_size(n)),
)
