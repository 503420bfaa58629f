"""This module defines the form of a rule for rounds, and the parameters that such rules share.

In each round, all arms that have not been dropped are sampled. `sampling/rounds/driver.py` plays
the rounds, and a rule supplies only its step, which looks at the standings and drops arms.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numba

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import Number, Values
from tuner.core.arrays import Floats
from tuner.core.compiling import FLOATS, TABLE
from tuner.core.standings import STANDINGS_TYPE, Standings

Step = Callable[[Standings, Floats, Floats], None]
"""A step takes (standings, parameters, scratch).

It is called before the first round, and after each round in which arms may be dropped.
`parameters` holds the declared parameters in order, with NaN for null. `scratch` is working memory
that is kept between calls and even between runs, so a step must reset it at round 0.
"""
STEP_SIGNATURE = numba.void(STANDINGS_TYPE, FLOATS, TABLE)

Boundary = Callable[[Values, Floats, float, float, int], Floats]
"""A boundary returns the lead at which the rule drops the arm that is behind.

It takes (parameters, squared standard errors of the lead, leeway, tolerance, number of arms), where
the leeway is that of `core.standings.leeway`. Live experiments use it to correct their estimates
for the fact that a test tends to stop when its lead is too high by chance.
"""

# Every rule declares BUDGET and HEAD_START. The driver applies them, so a step need not.
BUDGET = Number("budget", None, "the most samples in all", whole=True, at_least=2, safer="higher")
HEAD_START = Number(
    "head_start", 0.5, "tolerances added to the control's mean", at_least=0, at_most=1
)
PRIOR = Number(
    "prior", 5.0, "sigma counts as this many samples in a variance", at_least=0, safer="higher"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class RoundsAlgorithm(Algorithm):
    setting = "rounds"
    has_budget = True

    step: Step
    scratch: Callable[[int], tuple[int, int]] = lambda n: (0, 0)  # This gives its shape for n arms.
    needs_tolerance: bool = False
    boundary: Boundary | None = None  # A rule that follows a fixed schedule has none.


def shared_steps(p: Values) -> list[str]:
    """Return the sentences on the head start and the budget, which end a rule's definition."""
    steps = ["With a control, its mean counts as {head_start} · τ better than it is."]
    if p["budget"]:
        steps.append(
            "Answer the leaders when the next round would spend more than {budget} in all."
        )
    return steps
