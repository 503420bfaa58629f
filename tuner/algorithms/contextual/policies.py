"""This module has Contextual-Gap (Deshmukh et al. 2018), and four rules that it is compared with.

Each is a policy: it picks an arm for one context, from every arm's predicted reward f̂
(`estimates`) and the uncertainty s of that prediction (`widths`). An arm's upper and lower bounds
are f̂ ± alpha·s.

`p` holds the values of the parameters, and `key` is the seed of any random draws. `step` counts the
pulls from 0 while the rule learns. Afterwards it is `ANSWER`, which asks for the arm to recommend.
"""

import math

from tuner.algorithms.contextual.base import ANSWER, ContextualAlgorithm, Policy
from tuner.algorithms.parameters import Number, Parameter, Values
from tuner.core.arrays import Floats
from tuner.core.compiling import inlined
from tuner.core.streams import Key, normal, uniform

_SHARED = (
    Number("budget", 1000, "pulls in all", whole=True, at_least=1, at_most=10_000, safer="higher"),
    Number("gamma", 1.0, "the kernel is exp(−gamma·distance²)"),
    Number("regularization", 0.01, "λ of the ridge regression"),
    Number("burn_in", 1, "initial pulls of every arm", whole=True, at_least=0),
)
_ALPHA = Number("alpha", 1.0, "bounds are f̂ ± alpha·s", at_least=0)
_DECAY = Number("decay", 0.99, "pull t explores with chance decay^t", at_most=1)
# A policy's own parameter, alpha or decay, follows the shared ones in the array `p`.
_OWN = len(_SHARED)


def contextual_gap(estimates: Floats, widths: Floats, p: Floats, step: int, key: Key) -> int:
    """Find the safest arm, whose lower bound is least far below the others' largest upper bound.

    That arm is the answer. While learning, pull either it or the other arm with the largest upper
    bound, whichever has the larger uncertainty s.
    """
    alpha = p[_OWN]
    top = _largest(estimates, widths, alpha)
    runner_up = _largest(estimates, widths, alpha, but=top)
    safest, least_gap = 0, math.inf
    for a in range(len(estimates)):
        other = runner_up if a == top else top
        gap = (estimates[other] + alpha * widths[other]) - (estimates[a] - alpha * widths[a])
        if gap < least_gap:
            safest, least_gap = a, gap
    rival = runner_up if safest == top else top
    if step == ANSWER or widths[safest] > widths[rival]:
        return safest
    return rival if widths[rival] > widths[safest] else min(safest, rival)


def contextual_uniform(estimates: Floats, widths: Floats, p: Floats, step: int, key: Key) -> int:
    """Pull the arms in turn, and answer the arm with the largest estimate."""
    return _largest(estimates, widths, 0.0) if step == ANSWER else step % len(estimates)


def kernel_ucb(estimates: Floats, widths: Floats, p: Floats, step: int, key: Key) -> int:
    """Pull the arm with the largest upper bound, and answer the one with the largest estimate."""
    return _largest(estimates, widths, 0.0 if step == ANSWER else p[_OWN])


def kernel_thompson(estimates: Floats, widths: Floats, p: Floats, step: int, key: Key) -> int:
    """Pull the arm whose estimate is largest after adding a draw from N(0, (alpha·s)²)."""
    if step != ANSWER:
        for a in range(len(estimates)):
            estimates[a] += p[_OWN] * widths[a] * normal(key, a)
    return _largest(estimates, widths, 0.0)


def epsilon_greedy(estimates: Floats, widths: Floats, p: Floats, step: int, key: Key) -> int:
    """Pull the arm with the largest estimate, or a random one with chance decay^(`step` + 1)."""
    if step != ANSWER and uniform(key, 0) < math.pow(p[_OWN], step + 1.0):
        return int(uniform(key, 1) * len(estimates))
    return _largest(estimates, widths, 0.0)


@inlined
def _largest(estimates: Floats, widths: Floats, alpha: float, but: int = -1) -> int:
    """Return the arm, other than `but`, with the largest estimate + alpha·width."""
    best, largest = 0, -math.inf
    for a in range(len(estimates)):
        if a != but and estimates[a] + alpha * widths[a] > largest:
            best, largest = a, estimates[a] + alpha * widths[a]
    return best


def _work_per_pull(arms: int, p: Values) -> float:
    """Estimate the time of a pull, in pulls of a fast compiled rule.

    It grows with the budget, because each prediction uses all earlier pulls of its arm.
    """
    return float(20 * arms + p["budget"] * (0.5 + p["budget"] / arms / 200))


def _algorithm(
    policy: Policy, own: tuple[Parameter, ...], choice: str, answer: str = "the largest f̂"
) -> ContextualAlgorithm:
    """Declare the algorithm for a policy, which has the shared parameters and its `own`.

    `choice` says in words which arm it pulls, and `answer` which arm it recommends.
    """
    return ContextualAlgorithm(
        name=policy.__name__,
        source="Deshmukh et al. 2018" + ("" if policy is contextual_gap else ", a baseline"),
        parameters=(*_SHARED, *own),
        steps=lambda _: (
            "For each arm, f̂(x) = kᵀ(K + {regularization}·I)⁻¹y and s(x)² = 1 − kᵀ(K + "
            "{regularization}·I)⁻¹k, over its own pulls, with k(x, z) = exp(−{gamma}·‖x − z‖²).",
            "Pull the arms in turn, whatever the context, until the pulls of each reach {burn_in}.",
            f"Then, until {{budget}} pulls in all: {choice}.",
            f"For a new context, answer the arm with {answer}.",
        ),
        work_per_pull=_work_per_pull,
        draws_at_random=policy in (kernel_thompson, epsilon_greedy),
        policy=policy,
    )


_GAP = "the least (largest f̂ + {alpha}·s of the other arms) − (its own f̂ − {alpha}·s)"

CONTEXTUAL = (
    _algorithm(
        contextual_gap,
        (_ALPHA,),
        f"J is the arm with {_GAP}, and j the other arm with the largest f̂ + {{alpha}}·s; pull "
        "whichever has the larger s",
        _GAP,
    ),
    _algorithm(contextual_uniform, (), "go on in turn"),
    _algorithm(kernel_ucb, (_ALPHA,), "pull the arm with the largest f̂ + {alpha}·s"),
    _algorithm(
        kernel_thompson, (_ALPHA,), "pull the arm with the largest draw from N(f̂, ({alpha}·s)²)"
    ),
    _algorithm(
        epsilon_greedy,
        (_DECAY,),
        "pull t goes to a random arm with chance {decay}^t, and else to the largest f̂",
    ),
)
