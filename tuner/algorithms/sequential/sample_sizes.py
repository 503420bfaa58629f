"""This module has what is shared by the rules that work out their numbers of pulls in advance.

Those are `uniform`, `median_elimination` and `exponential_gap`.
"""

import math

from tuner.algorithms.parameters import Context, Derived, Number, Values
from tuner.core.compiling import inlined

# These are the two guarantees that `tune algorithms` quotes for rules that have a proof.
WITHIN_EPSILON = "it answers within epsilon of the best"
WITHIN_TOLERANCE = "it answers within the tolerance of the best"


def _default_epsilon(file: Context, given: Values) -> float:
    """Return the tolerance, or if that is 0, a tenth of 2·sigma, where sigma is the noise."""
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
    """Round `pulls` up to a whole number from 1 to 10¹⁵, a limit that prevents an overflow."""
    return max(math.ceil(min(pulls, 1e15)), 1)
