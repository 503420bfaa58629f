"""Tests whether an arm's mean stays within a limit of the control's mean.

A guardrail is such a limit on a second metric, as in "latency may not rise by more than 5%". `tune
decide` uses this test for guardrails, and also to stop an arm that is harming the main metric.
"""

from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats
from tuner.live.totals.comparison import PairComparison
from tuner.live.totals.options import Size


class Excess(NamedTuple):
    """An excess says how far an arm's mean lies past its limit, and how surely that is known."""

    amount: Floats  # This is negative while the mean is within the limit.
    error: Floats  # This is the standard error of the amount.
    critical_value: Floats  # The amount must be so many standard errors from 0 to show anything.

    @staticmethod
    def of(pair: PairComparison, limit: Size, direction: int, critical_value: Floats) -> "Excess":
        """Measure the excess. `direction` is 1 for a limit on a rise, and −1 for one on a fall."""
        (own, control), (own_error, control_error) = pair.means, pair.squared_errors
        # A limit of +5% lies at 1.05 times the control's mean, so it has 1.05 times its noise.
        factor = 1 + limit.is_share * limit.value * np.sign(control)
        amount = own - factor * control - (0 if limit.is_share else limit.value)
        error = np.sqrt(own_error + factor**2 * control_error)
        return Excess(direction * amount, error, critical_value)

    def holds(self) -> bool | None:
        """Tell whether the arm is within the limit, or return None while that is not yet known."""
        return (
            bool(self.amount < 0) if abs(self.amount) > self.critical_value * self.error else None
        )
