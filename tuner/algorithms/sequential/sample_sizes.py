"""What the algorithms that fix their sample sizes in advance share."""

import math

from tuner.algorithms.parameters import Context, Derived, Number, Values
from tuner.core.compiling import inlined

WITHIN_EPSILON = "it answers within epsilon of the best"
WITHIN_TOLERANCE = "it answers within the tolerance of the best"


def _default_epsilon(file: Context, given: Values) -> float:
    return file.tolerance or float(0.1 * 2 * given.get("sigma", file.sigma))


EPSILON = Number(
    "epsilon",
    Derived("the tolerance, or 0.1·u", _default_epsilon),
    "the gap that it sets out to resolve",
    safer="lower",
)
SAMPLE_SCALE = Number("sample_scale", 1.0, "multiplies each number of pulls", safer="higher")


@inlined
def rounded_up(pulls: float) -> int:
    """At least 1, and no more than it takes to reach any cap."""
    return max(math.ceil(min(pulls, 1e15)), 1)
