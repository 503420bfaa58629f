"""Confidence bounds on how candidates will differ on new items, from their scores on these.

A rule finds the best candidate on the items at hand. Users care about future items of the same
kind, and a model's answers vary from call to call, so its answer is reported with these bounds.
Scores are scaled so that their range is 1, and larger is better.

Related items, such as the questions on one document, form a group. The differences between two
candidates' scores may be correlated within a group, and are taken as independent between groups.
Intervals use Student's t. So that they all hold at once, δ is divided among all pairs of
candidates, or if there is a control, among the comparisons with it (Bonferroni). All bounds are
approximate.

A rival is any candidate but the one that was chosen. The worst gap is the largest upper bound on a
rival's lead over the chosen one. Each bound is one-sided, with the error rate δ/K for K candidates.

A rival that was dropped early has not met (been scored on) every item, so its mean on these items
is uncertain too. That gives a second margin of error, which is one-sided with the error rate 2δ.
The two margins are combined as the root of their summed squares. The rule has shown only that such
a rival leads by at most `proven_gap` on these items, which is usually the tolerance. So its bound
is kept between `proven_gap` and that plus the margin of error for new items.
"""

import math

import numpy as np
from scipy import special

from tuner.core.arrays import Floats, Integers

# Each variance is computed as if this many more groups had been seen, in which the two candidates
# differed by the whole range of scores. Two candidates that never disagreed on n items may still do
# so on a share of about 3/n of new ones.
_UNSEEN_DISAGREEMENTS = 3


class NewItems:
    """Gives bounds from the differences between two candidates' scores, item by item.

    `groups` numbers each item's group from 0. Items in one group, such as the questions on one
    document, may be correlated. A bound fails with a chance of about `delta`.
    """

    def __init__(self, groups: Integers, candidates: int, delta: float, has_control: bool) -> None:
        self._groups, self._sizes = groups, np.bincount(groups)
        self._candidates, self._delta = candidates, delta
        # `delta` is divided among the comparisons. Without a control, differences are taken from
        # the leader, which could have been any candidate, so all pairs count.
        self._pairs = candidates - 1 if has_control else math.comb(candidates, 2)

    def interval(self, differences: Floats) -> tuple[float, float]:
        """Return an interval for the mean difference. All candidates' intervals hold at once."""
        gap = float(differences.mean())
        margin = self.margin(differences, self._delta / self._pairs / 2)
        return max(gap - margin, -1), min(gap + margin, 1)

    def worst_gap(self, differences: Floats, gaps: Floats, proven_gap: float) -> float:
        """Return an upper confidence bound on any rival's lead over the answer on new items.

        Each rival has a row of `differences` (its score less the answer's, or NaN where one is
        missing), and an estimate in `gaps` of that row's mean over all the items. The rule has
        shown that a rival with missing scores leads by at most `proven_gap` on these items.
        """
        worst, caution = 0.0, special.ndtri(1 - min(2 * self._delta, 0.5))
        for row, gap in zip(differences, gaps, strict=True):
            margin, met = self.margin(row, self._delta / self._candidates), row[~np.isnan(row)]
            high = gap + margin
            if len(met) < len(row):
                # The mean over the items that a rival did not meet adds a standard error.
                unmet = math.sqrt((met.var() + 1 / len(met)) * (1 / len(met) - 1 / len(row)))
                high = gap + math.hypot(margin, caution * unmet)
                high = min(max(high, proven_gap), proven_gap + margin)
            worst = max(worst, float(high))
        return min(worst, 1)

    def margin(self, differences: Floats, alpha: float) -> float:
        """Return a one-sided margin of error for the mean over all items, by Student's t.

        The variance, and the covariance within groups, are estimated from the differences that are
        not NaN.
        """
        is_met, sizes, items = ~np.isnan(differences), self._sizes, len(differences)
        residuals, groups = differences[is_met] - differences[is_met].mean(), self._groups[is_met]
        variance = covariance = residuals.var()
        # This counts the ordered pairs of items that share a group.
        if pairs := np.sum(np.bincount(groups) ** 2) - len(groups):
            products = np.sum(np.bincount(groups, residuals) ** 2) - np.sum(residuals**2)
            covariance = max(products / pairs, 0)
        squares = items * variance + (sizes @ sizes - items) * covariance
        squares += _UNSEEN_DISAGREEMENTS * (sizes @ sizes / items) ** 2
        error = math.sqrt(squares * len(sizes) / (len(sizes) - 1)) / items
        return float(special.stdtrit(len(sizes) - 1, 1 - alpha) * error)
