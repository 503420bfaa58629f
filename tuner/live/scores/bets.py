"""A statistical test, by betting, that one arm's mean score less another's is above a threshold.

`tuner.check` uses two such tests, one for its verdict "pass" and one for "fail". Both arms are
scored on the same items. Related items, such as the questions on one document, form a group, and
any other item is a group of its own. A group's difference is the mean of its items' differences in
score.

Groups are seen one by one in random order. The test starts with a wealth of 1, and stakes part of
it on each group's difference lying above the threshold. It has won once the wealth reaches 1/δ. If
the true mean is not above the threshold, each bet is at best fair, so the wealth ever reaches 1/δ
with a chance of at most δ (Ville's inequality). That holds for any stakes that depend only on
earlier groups, so the constants in `Stakes` affect only how many items the test takes.

Groups may differ in size, so the amount by which a group exceeds the threshold is multiplied by its
size over the mean size. The result is called its lead. For the verdict to hold on future items,
their groups must be no larger than the largest at hand. The order must be random: if the items on
which the two arms disagreed in earlier tests went first, the differences would be no random sample.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize

from tuner.core.arrays import Floats


class Stakes(NamedTuple):
    """The constants from which each stake is computed.

    The best stake is about the mean lead over the threshold, divided by the mean squared lead. A
    bet takes the larger of two such stakes: one planned for a mean lead of `Bet.margin`, and one
    for the mean lead seen so far.
    """

    boldness: float  # This multiplies the planned stake.
    # The planned stake adds this to the sum of the squared leads, as the first groups may show no
    # noise.
    prior: float
    eagerness: float  # This multiplies the stake for the lead seen so far.
    discount: float  # So many standard errors are first taken off the lead seen so far.
    most: float  # One group can lose at most this share of the wealth.


# These were tuned on the cases of `python -m benchmarks gate`. The bet for the verdict "fail"
# starts with higher stakes, since a change is more often far worse than far better.
PASSING = Stakes(boldness=1.0, prior=1.0, eagerness=1.2, discount=1.0, most=0.8)
FAILING = Stakes(boldness=1.0, prior=0.05, eagerness=1.3, discount=0.5, most=0.7)


@dataclass
class Bet:
    """The state of one test by betting.

    Differences lie from −1 to 1. A group's weight is its size over the mean size of a group, and
    its lead is its weight times the amount by which its difference exceeds the threshold.
    """

    threshold: float  # The bet is that the mean difference exceeds this.
    margin: float  # The planned stake is for a mean that lies this far above the threshold.
    heaviest: float  # This is the largest weight of any group.
    stakes: Stakes
    count: int = 0  # So many groups have been seen.
    total: float = 0.0  # This is the sum of their leads.
    squares: float = 0.0  # This is the sum of their squared leads.
    log_wealth: float = 0.0

    def play(self, differences: Floats, weights: Floats) -> Floats:
        """Bet on these further groups, and return the logarithm of the wealth after each."""
        leads, stakes = weights * (differences - self.threshold), self.stakes
        counts = self.count + np.arange(1, len(leads) + 1)
        totals = np.cumsum(np.append(self.total, leads))
        squares = np.cumsum(np.append(self.squares, leads**2))
        planned = stakes.boldness * self.margin * counts / (squares[:-1] + stakes.prior)
        sure_lead = totals[:-1] - stakes.discount * np.sqrt(squares[:-1])
        eager = stakes.eagerness * sure_lead / (squares[:-1] + self.margin)
        stake = np.minimum(np.maximum(planned, eager), self._largest_stake())
        path: Floats = np.cumsum(np.append(self.log_wealth, np.log1p(stake * leads)))
        self.count, self.total, self.squares = self.count + len(leads), totals[-1], squares[-1]
        self.log_wealth = path[-1]
        return path[1:]

    def groups_needed(self, enough: float) -> float:
        """Forecast roughly how many more groups it takes until the log wealth is `enough`."""
        lead, square = self.total / self.count, (self.squares + self.stakes.prior) / self.count
        # A lead beyond the margin is probably due in part to chance, so take a standard error off.
        lead = max(lead - math.sqrt(square / self.count), min(lead, self.margin))
        stake = min(lead / square, self._largest_stake())
        growth = stake * lead - stake**2 * square / 2
        return (enough - self.log_wealth) / growth if lead > 0 else math.inf

    def lower_bound(self, differences: Floats, weights: Floats, enough: float) -> float:
        """Return a lower confidence bound on the mean difference of these groups.

        The bound is the highest threshold at which the same bet would have ended with `enough` log
        wealth.
        """

        def surplus(threshold: float) -> float:
            anew = replace(self, threshold=threshold, count=0, total=0, squares=0, log_wealth=0)
            return float(anew.play(differences, weights)[-1] - enough)

        # Search above this bet's own threshold if the bet has won, and below it if not, so that the
        # bound never contradicts the verdict.
        low, high = (self.threshold, 1) if self.log_wealth >= enough else (-0.999, self.threshold)
        return float(optimize.brentq(surplus, low, high, xtol=1e-7)) if surplus(low) >= 0 else -1.0

    def _largest_stake(self) -> float:
        """Return the stake at which the worst possible group loses the share `stakes.most`."""
        return self.stakes.most / (self.heaviest * (1 + self.threshold))
