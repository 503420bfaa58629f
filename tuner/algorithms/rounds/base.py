"""This module defines the form of a rule for rounds, and the parameters that such rules share.

In each round, all arms that have not been dropped are sampled. `sampling/rounds/driver.py` plays
the rounds, and a rule supplies only its step, a function that may drop arms. The step looks at the
standings, which hold the results so far and the ranking of the arms.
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

A lead is the difference between two arms' mean rewards. The arguments are (parameters, squared
standard errors of the lead, leeway, tolerance, number of arms), and the result has a lead for each
standard error. The leeway is the amount that a rule may add to a lead, because an answer within the
tolerance is right. It is the whole tolerance, or a part of it if one arm is the control.

A test tends to stop when its lead is too high by chance. Live experiments use the boundary to
remove that bias from their estimates.
"""

# Every `RoundsAlgorithm` declares BUDGET and HEAD_START. The head start is a share of the tolerance
# that is added to the control's mean when arms are compared. The loop that plays the rounds applies
# both, so a step need not.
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
    # This gives the shape of the step's working memory for n arms.
    scratch: Callable[[int], tuple[int, int]] = lambda n: (0, 0)
    needs_tolerance: bool = False
    # This is None if the rule fixes in advance when it drops arms, whatever their leads.
    boundary: Boundary | None = None


def shared_steps(p: Values) -> list[str]:
    """Return the sentences on the head start and the budget, which end a rule's definition."""
    steps = ["With a control, its mean counts as {head_start} · τ better than it is."]
    if p["budget"]:
        steps.append(
            "Answer the leaders when the next round would spend more than {budget} in all."
        )
    return steps
