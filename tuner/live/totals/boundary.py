"""Decides whether one arm has beaten another, as the rule `racing` does.

That rule drops an arm once another leads it by more than a limit, called the boundary, and the
boundary shrinks as the standard error does. Leads and standard errors are counted in tolerances,
where the tolerance is the least gain that the test must not miss. The rule needs nothing else, so
it can be applied to all results up to today, without going through the earlier days one by one. In
each comparison the reference is the second arm, which is often the control.

A tolerance τ may be a share of the reference's mean, such as 5%. The lead is then the logarithm of
the ratio of the two means, divided by ln(1+τ). The variance of that logarithm is the sum of
v/(n·mean²) over both arms, for n units of variance v, so it includes the reference's noise.

A metric is either a rate, whose results are 0 or 1, or an amount, such as revenue. For amounts
whose standard deviation exceeds their mean, an absolute tolerance that is below the mean is also
turned into a share, at each look.
"""

from dataclasses import dataclass

import numpy as np

from tuner.algorithms.parameters import Values
from tuner.algorithms.rounds import racing
from tuner.core.arrays import Flags, Floats
from tuner.live.totals.comparison import PairComparison
from tuner.live.totals.options import Size

# Nothing is decided until the two arms have this many conversions each, on average. With fewer,
# a mean is far from normally distributed, as the boundary assumes it to be.
FEWEST_EVENTS = 15


@dataclass(frozen=True)
class Boundary:
    parameters: Values  # These are the parameters of the `racing` rule.
    tolerance: Size
    # If this is true, `tolerance` is a margin: the test rules out a loss of that size.
    is_margin: bool = False
    sign: int = 1  # This is 1 if larger means are better, and −1 if smaller ones are.
    is_signed: bool = False  # This is true if any result is negative.

    @property
    def head_start(self) -> float:
        """Return how many tolerances the rule adds to the control, so that it wins near ties."""
        return float(self.parameters["head_start"] or 0)

    def lead(self, pair: PairComparison, is_control: bool) -> tuple[Floats, Floats]:
        """Return the arm's lead over its reference in tolerances, and its squared standard error.

        If the reference `is_control`, the rule must reject a true lead of 0 and accept one of 1.
        With a margin, the lead is therefore raised by 1: an arm that is worse by the margin then
        leads by 0, and one that is as good as the control leads by 1.
        """
        size, level = self.tolerance, np.maximum(abs(pair.pooled(pair.means)), 1e-100)
        amount = size.value * (level if size.is_share else np.ones_like(level))
        direction = -self.sign if self.is_margin else self.sign  # A margin is a loss.
        # The noise of skewed amounts, such as revenue, grows with their mean. Comparing the ratio
        # of the means allows for that, but needs the tolerance as a share. An absolute tolerance is
        # divided by the mean that the reference would have if the true lead were half a tolerance.
        is_skewed = ~np.bool_(pair.are_rates) & (pair.pooled(pair.variances) > level**2)
        midway = level - direction * amount / 2 * pair.sizes[0] / pair.sizes.sum(axis=0)
        share = size.value if size.is_share else amount / np.maximum(midway, amount / 2)
        growth = direction * np.sign(pair.means[1]) * share
        ratio, error = pair.log_ratio()
        wants_ratio = size.is_share | (is_skewed & (amount < level))
        is_ratio = wants_ratio & (growth > -1) & np.isfinite(error)
        unit = np.where(is_ratio, abs(np.log1p(np.where(is_ratio, growth, 1))), amount)
        lead = self.sign * np.where(is_ratio, ratio, pair.difference) / unit
        squared = (np.where(is_ratio, error, pair.error) / unit) ** 2
        return lead + (self.is_margin and is_control), squared * self._prior_factor(pair)

    def ends(self, squared_error: Floats, is_control: bool) -> tuple[Floats, Floats]:
        """Return the lead below which the arm has lost, and the lead above which it has won."""
        middle = self.head_start if is_control else 0
        # `middle` is the lead at which the two arms are level. The leeway is how far the true lead
        # may be from there before dropping the arm that is behind is an error. Between two arms
        # that are not the control, it is a whole tolerance either way. Against the control, errors
        # begin at a true lead of 0 and of 1, so the leeway is `middle` on one side and 1 − `middle`
        # on the other.
        below, above = (
            np.maximum(racing.boundary(self.parameters, squared_error, leeway, 1, 2), 0)
            for leeway in (middle if is_control else 1, 1 - middle)
        )
        return middle - below, middle + above

    def verdict(self, pair: PairComparison, is_control: bool) -> Floats:
        """Return 1 if the arm beats its reference, −1 if it is beaten, and otherwise 0."""
        lead, squared_error = self.lead(pair, is_control)
        low, high = self.ends(squared_error, is_control)
        return np.asarray(self.has_events(pair) * (1.0 * (lead > high) - (lead <= low)))

    def has_events(self, pair: PairComparison) -> Flags:
        """Tell whether the two arms have enough results other than 0 for the boundary to hold.

        For a rate, the rarer of the two outcomes counts. For amounts, the share of the units that
        count is mean² / (mean of the squares). That equals the share of buyers if all buyers spend
        the same, and is less if a few spend much. If some results are negative, the mean can be
        near 0 even if no result is 0, so all units count.
        """
        mean, variance = pair.pooled(pair.means), pair.pooled(pair.variances)
        if pair.are_rates:
            share = np.minimum(mean, 1 - mean)
        else:
            share = np.maximum(mean**2 / np.maximum(variance + mean**2, 1e-300), self.is_signed)
        return np.asarray(share * pair.sizes.sum(axis=0) >= 2 * FEWEST_EVENTS)

    def _prior_factor(self, pair: PairComparison) -> Floats:
        """Return the factor by which the rule's prior changes the measured variance.

        A rule that the user has tuned may act as if it had seen `prior` more samples, with the
        standard deviation `sigma`. The ready-made rules of `tune decide` have no prior, so their
        factor is 1.
        """
        prior, sigma = (float(self.parameters[key] or 0) for key in ("prior", "sigma"))
        variance, size = np.maximum(pair.pooled(pair.variances), 1e-100), pair.sizes.mean(axis=0)
        return np.asarray((size + prior * sigma**2 / variance) / (size + prior))
