"""Confidence bounds on how candidates will differ on new items, from their scores on these.

A rule finds the best candidate on the items at hand. Users care about future items of the same
kind, and a model's answers vary from call to call, so the deciders and `ranking` add these bounds.
Scores are scaled to lie from 0 to 1, and larger is better.

Each item's difference between two candidates is taken as an independent draw, and the items of one
group as one cluster. An interval is Student's, with δ divided among all pairs of candidates, or
among the control's rivals (Bonferroni). All bounds are approximate.

The worst gap is the largest upper bound on any rival's lead, each one-sided at δ/K for K
candidates. A rival that was dropped early has not met every item, so its mean on these items is
uncertain too. That error is taken at the level 2δ, and the two margins are combined as the root of
their summed squares. Such a rival's bound is at least the tolerance, which the rule's proof allows
it on these items. It is at most the tolerance plus the margin of error for new items.
"""

import math

import numpy as np
from scipy import special

from tuner.core.arrays import Floats, Integers

# Each variance is taken as if so many more groups differed by the whole range of scores. Two
# candidates that never disagreed on n items may still do so on about 3/n of new ones.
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
        """Return the most by which any rival can be better than the answer on new items.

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
        if pairs := np.sum(np.bincount(groups) ** 2) - len(groups):  # These pairs share a group.
            products = np.sum(np.bincount(groups, residuals) ** 2) - np.sum(residuals**2)
            covariance = max(products / pairs, 0)
        squares = items * variance + (sizes @ sizes - items) * covariance
        squares += _UNSEEN_DISAGREEMENTS * (sizes @ sizes / items) ** 2
        error = math.sqrt(squares * len(sizes) / (len(sizes) - 1)) / items
        return float(special.stdtrit(len(sizes) - 1, 1 - alpha) * error)
