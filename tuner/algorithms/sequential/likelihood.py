"""This module has the stopping test that `top_two` and `track_and_stop` share.

W(j) is the generalised log-likelihood ratio of the leading arm against arm j. It is the logarithm
of how much likelier the rewards are under the observed means than under the likeliest means in
which j is better by the tolerance τ. A rule stops once every W(j) exceeds a threshold b(t), where t
counts all pulls. The rules `kl_lucb` and `kl_racing` use b(t) too, to set the width of their
confidence intervals.
"""

import math

from tuner.algorithms.parameters import DELTA, Number, Option, Values
from tuner.algorithms.sequential.kl import KL, kl
from tuner.core.compiling import called, inlined

THRESHOLD = (
    Option("threshold", "customary", "the form of b(t)", options=("customary", "proven")),
    Number("threshold_scale", 1.0, "multiplies b(t)", safer="higher"),
    DELTA,
)
DIVERGENCE = Option(
    "divergence", "gaussian", "the assumed kind of rewards", options=("gaussian", "bernoulli")
)

# The assumed distribution of rewards is passed as (whether it is Bernoulli and not Gaussian, the
# Gaussian's standard deviation sigma, the tolerance).
Divergence = tuple[bool, float, float]


def is_bernoulli(p: Values) -> bool:
    return bool(p["divergence"] == "bernoulli")


def threshold_formula(p: Values) -> str:
    """Return b(t) as text, with placeholders for the values of the parameters."""
    inside = "2t(n − 1)" if p["threshold"] == "proven" else "(1 + ln t)"
    return f"b(t) = {{threshold_scale}} · ln({inside}/{{delta}})"


def stop_formula(p: Values) -> str:
    """Return the stopping test as text, with placeholders for the values of the parameters."""
    if is_bernoulli(p):
        ratio = "the least T_first · kl(m_first, x) + T_j · kl(m_j, x + τ) over x in [0, 1 − τ]"
    else:
        ratio = "(m_first − m_j + τ)²/(2 · {sigma}² · (1/T_first + 1/T_j))"
    stop = (
        f"Answer first if W(j) > b(t) for every other arm j, where W(j) = {ratio} and "
        f"{threshold_formula(p)}."
    )
    return f"{stop} {KL}" if is_bernoulli(p) else stop


@inlined
def threshold(proven: float, scale: float, delta: float, t: int, n: int) -> float:
    """Return b(t) after `t` pulls among `n` arms. It grows with `t`."""
    return float(scale * math.log((2.0 * t * (n - 1) if proven else 1 + math.log(t)) / delta))


@inlined
def divergences(law: Divergence, best: float, other: float, share: float) -> tuple[float, float]:
    """Return how far two observed means are from true means under which the leader is wrong.

    `best` is the leader's observed mean, and `other` is another arm's. Take the likeliest true
    means under which that other arm is better by τ. The results d₁ and d₂ are the Kullback–Leibler
    divergences of the two observed means from those. `share` is the ratio of the pull counts,
    T_other/T_best, and W = T_best·(d₁ + share·d₂).
    """
    bernoulli, sigma, tau = law
    if not bernoulli:
        step = (best - other + tau) / (1 + share)
        return (step * share) ** 2 / (2 * sigma * sigma), step**2 / (2 * sigma * sigma)
    if tau >= 1:
        return math.inf, math.inf
    x = _crossing(best, other, share, tau) if tau else (best + share * other) / (1 + share)
    return kl(best, x), kl(other, x + tau)


@inlined
def ratio(law: Divergence, best: float, pulls: int, other: float, other_pulls: int) -> float:
    """Return W for a leader and another arm that have these means and pull counts."""
    own, others = divergences(law, best, other, other_pulls / pulls)
    return pulls * own + other_pulls * others


@called
def _crossing(best: float, other: float, share: float, tau: float) -> float:
    """Return the x that minimises kl(best, x) + share·kl(other, x + τ).

    That x is the leader's likeliest true rate, given that the other arm's rate is τ higher. It is
    found by Newton's method, with a bisection step whenever that leaves the known range of x.
    """
    low, high = max(other - tau, 0.0), min(best, 1 - tau)
    # This first guess would be exact if both arms had the same variance.
    x = (best + share * (other - tau)) / (1 + share)
    if low >= high:
        return high
    for _ in range(60):
        if not low < x < high:
            x = (low + high) / 2
        y = x + tau
        slope = (x - best) / (x * (1 - x)) + share * (y - other) / (y * (1 - y))
        curve = best / x**2 + (1 - best) / (1 - x) ** 2
        curve += share * (other / y**2 + (1 - other) / (1 - y) ** 2)
        low, high = (low, x) if slope > 0 else (x, high)
        if abs(slope / curve) < 1e-11 * min(x, 1 - y) or high - low < 1e-15:
            break
        x -= slope / curve
    return min(max(x, low), high)
