"""This module has lil'UCB (Jamieson, Malloy, Nowak and Bubeck 2014).

It always pulls the arm with the largest index, which is the arm's mean plus a bonus that shrinks
with its pulls. It stops once one arm has at least 1 + λ·(the pulls of all other arms). The defaults
are those that the paper suggests for practice, which its proof does not cover.

Two optional stops can be switched on. `ls_stop` ends the run once the confidence interval of the
arm with the best mean overlaps no other arm's by more than the tolerance. `tail_stop` ends it once
the two arms with the best means have enough pulls to trust the lead between them (see `tail.py`).
"""

import math
from collections.abc import Iterator

import numpy as np

from tuner.algorithms.parameters import DELTA, SIGMA, Derived, Number, Switch, Values
from tuner.algorithms.sequential.base import SequentialAlgorithm
from tuner.algorithms.sequential.gap import (
    OPTIONAL_GAP,
    Gap,
    counts_remembered,
    gap,
    gap_formula,
    is_set,
)
from tuner.algorithms.sequential.tail import (
    OPTIONAL_TAIL,
    optional_tail_steps,
    short_tail_stop,
)
from tuner.algorithms.sequential.tournament import (
    TOO_MANY_TO_CACHE,
    beats,
    clear,
    enter,
    expect_entry,
    play_off,
    seat,
    top_but,
    tree_size,
)
from tuner.core.arms import (
    Arms,
    arm_count,
    best_mean,
    count,
    expect_pull,
    mean,
    pull_each,
    pull_while_above,
    tolerance,
    total_pulls,
)
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined

# What the bonus depends on is passed as (epsilon, beta, delta, sigma, gap function, cache). The gap
# function is an optional formula that replaces the paper's bonus (see `gap.py`). The cache holds
# the paper's bonus for each number of pulls.
Bonus = tuple[float, float, float, float, Gap, Floats]


def lil_ucb(arms: Arms, parameters: Floats, scratch: Floats, memo: Floats) -> int:
    """Play one run, and return the answer. `_steps` gives the same rule in words."""
    (
        epsilon,
        beta,
        delta,
        lambda_,
        lambda_arms,
        ls_stop,
        gap_function,
        gap_exponent,
        gap_scale,
        tail_exponent,
        tail_scale,
        tail_stop,
        sigma,
    ) = parameters
    u = 2 * sigma
    g = (gap_function, gap_exponent, u * gap_scale, memo[0])
    tail = (tail_exponent, tail_scale, u, memo[2])
    bonus = (epsilon, beta, delta, sigma, g, memo[1])
    n, tau = arm_count(arms), tolerance(arms)
    ratio = lambda_ + lambda_arms / n

    if not pull_each(arms, 1):
        return best_mean(arms)
    # A tournament tree keeps track of the arm with the largest value, without a scan of all arms.
    # `by_mean` and `by_bound` are needed only for the optional stops.
    by_index, by_mean, by_bound = (scratch[0], n), (scratch[1], n), (scratch[2], n)
    ls_radius = scratch[3]
    for i in range(n):
        seat(by_index, i, mean(arms, i) + _bonus(bonus, count(arms, i)))
    i = play_off(by_index)[0]
    if ls_stop or tail_stop:
        clear(by_mean)
        clear(by_bound)

    # One arm is often pulled many times in a row, and `pull_while_above` does that quickly from the
    # cached bonuses. A bonus that is not cached yet reads as 0, which only ends such a streak
    # early.
    bonuses = memo[0][: counts_remembered(g)] if is_set(g) else memo[1]
    # As long as arm i's index stays above the runner-up's, the tree need not be updated.
    runner_up, next_best = top_but(by_index, i)
    # These arms have changed since the trees of the optional stops were last updated.
    pulled = range(n)
    # If any arm has enough pulls to stop, the most pulled arm does, so only that one is tracked.
    leader, most = 0, 1
    while most < 1 + ratio * (total_pulls(arms) - most):
        if ls_stop or tail_stop:
            first = 0
            for j in pulled:
                first = enter(by_mean, j, mean(arms, j))[0]
                if ls_stop:
                    ls_radius[j] = _radius(count(arms, j), epsilon, delta / (2 * n), sigma)
                    enter(by_bound, j, mean(arms, j) + ls_radius[j])
            if (
                ls_stop
                and mean(arms, first) - ls_radius[first] + tau >= top_but(by_bound, first)[1]
            ):
                return first
            if tail_stop and short_tail_stop(tail, arms, first, top_but(by_mean, first)[0]):
                return first

        # The optional stops must be tested after every pull, so they allow no streaks.
        enough = 0.0 if ls_stop or tail_stop else 1 + ratio * (total_pulls(arms) - count(arms, i))
        if not pull_while_above(arms, i, bonuses, next_best, enough):
            break
        if count(arms, i) > most or (count(arms, i) == most and i < leader):
            leader, most = i, count(arms, i)
        pulled, index = range(i, i + 1), mean(arms, i) + _bonus(bonus, count(arms, i))
        if beats((runner_up, next_best), (i, index)):
            enter(by_index, i, index)
            # The next arm is known already, so its pulls need not wait for the tree's result.
            i = runner_up
            runner_up, next_best = top_but(by_index, i)
            if n >= TOO_MANY_TO_CACHE:
                expect_pull(arms, runner_up)
                expect_entry(by_index, runner_up)
    return leader


@inlined
def _bonus(bonus: Bonus, pulls: int) -> float:
    """Return what is added to the mean of an arm that has this many `pulls`, to give its index."""
    epsilon, beta, delta, sigma, g, memo = bonus
    if is_set(g):
        return gap(g, pulls)
    if pulls >= len(memo):
        return (1 + beta) * _radius(pulls, epsilon, delta, sigma)
    if memo[np.uint64(pulls)] == 0:
        memo[pulls] = (1 + beta) * _radius(pulls, epsilon, delta, sigma)
    return float(memo[np.uint64(pulls)])


@called
def _radius(pulls: int, epsilon: float, delta: float, sigma: float) -> float:
    """Return the paper's half-width of a confidence interval for the mean of `pulls` rewards.

    The interval is meant to hold at all numbers of pulls at once. That takes a term in
    ln(ln(pulls)), by the law of the iterated logarithm, after which the rule is named.
    """
    iterated_log = math.log(math.log((1 + epsilon) * pulls + 2) / delta)
    variance = 2 * sigma * sigma * (1 + epsilon)
    return (1 + math.sqrt(epsilon)) * math.sqrt(variance * iterated_log / pulls)


def _steps(p: Values) -> Iterator[str]:
    radius = (
        "(1 + √{epsilon}) · √(2 · {sigma}² · (1 + {epsilon}) · "
        "ln(%sln((1 + {epsilon})·T + 2)/{delta})/T)"
    )
    yield "Pull every arm once. Then repeat the steps below."
    yield "Answer the most-pulled arm if its T ≥ 1 + ({lambda} + {lambda_arms}/n) · (t − T)."
    if p["ls_stop"]:
        yield (
            "Answer first if m_first − B(T_first) + τ ≥ m + B(T) for every other arm, where "
            f"B(T) = {radius % '2n·'}."
        )
    yield from optional_tail_steps(p)
    bonus = gap_formula(p) if p["gap_function"] else "(1 + {beta}) · " + radius % ""
    yield f"Pull the arm with the largest m + {bonus}."


def _uses_radius(p: Values) -> bool:
    return bool(p["ls_stop"] or not p["gap_function"])


LIL_UCB = SequentialAlgorithm(
    name="lil_ucb",
    source="Jamieson et al. 2014; Hu 2018, Algorithm 5",
    parameters=(
        Number("epsilon", 0.0, "widens the radius", at_least=0, safer="higher").only_if(
            _uses_radius
        ),
        Number("beta", 0.5, "widens the index", at_least=0, safer="higher").only_if(
            lambda p: not p["gap_function"]
        ),
        Number(
            "delta",
            Derived("a fifth of the file's", lambda file, _: file.delta / 5),
            DELTA.meaning,
            below=1,
            safer="lower",
            matters=_uses_radius,
        ),
        Number("lambda", 1.0, "λ = lambda + lambda_arms/n", at_least=0, safer="higher"),
        Number(
            "lambda_arms",
            Derived("10; 0 if lambda is given", lambda _, p: 0.0 if "lambda" in p else 10.0),
            "see lambda",
            at_least=0,
            safer="higher",
        ),
        Switch("ls_stop", False, "also stop once the confidence intervals separate"),
        *OPTIONAL_GAP[:2],
        OPTIONAL_GAP[2].only_if(lambda p: p["gap_function"]),
        *OPTIONAL_TAIL,
        SIGMA,
    ),
    steps=_steps,
    work_per_pull=lambda n, p: 1 + p["ls_stop"] + p["tail_stop"],
    loop=lil_ucb,
    scratch=lambda n: (4, tree_size(n)),
)
