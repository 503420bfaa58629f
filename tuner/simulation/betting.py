"""The sequential test behind every certificate: a bet that the mean score is above a target.

Each simulated run has a *score* x from 0 to 1, such as 1 for a right answer. The bettor's wealth
starts at 1. Before each run a share λ of it is staked, and the wealth is then multiplied by
1 + λ(x/m − 1), where m is the target. If the true mean is at most m, the chance that the wealth
ever reaches 1/α is at most α (Ville's inequality; Waudby-Smith and Ramdas 2024). So reaching 1/α
passes the test with confidence 1 − α.

That holds however the stakes are chosen from earlier runs, and whenever the test stops. The
constants below therefore affect only how many runs the test needs. The stakes are chosen so that
the wealth is likely to reach 1/α just as the planned runs are used up (Voráček and Orabona 2025).
That makes the test nearly as powerful as one test on all the runs, although it usually ends well
before.
"""

import math

import numpy as np
from scipy.special import ndtri_exp

from tuner.core.arrays import Floats
from tuner.simulation.bounds import efficiency

# The stake is chosen anew about this many times in the planned runs.
_REVISIONS = 60
# With a stake near 1, a single score of 0 would wipe out the wealth. So more than this is staked
# only if no smaller stake could win in the runs that are left.
_USUAL_MOST_STAKE = 0.9
# Kelly's stake is the one that makes the wealth grow fastest, if the mean so far is the true mean.
# Only this share of it is bet, because a mean that has just become clearly high was probably helped
# by luck.
_SHARE_OF_KELLY = 0.6
# That share of Kelly's stake becomes an option once the mean is this many standard errors above the
# target.
_CLEARLY = 2.8
# A bet is given up when the mean score is this many standard errors below the mean that the
# remaining runs would need for a win.
_HOPELESSLY = 3.5


def fewest_runs(delta: float, confidence: float) -> int:
    """Return the fewest runs that can certify an accuracy of 1 − `delta`, if none of them fails."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-delta))


class BettingTest:
    """A sequential test by betting that the mean score is above `target`, within `most_runs`."""

    def __init__(self, target: float, most_runs: int, confidence: float) -> None:
        self._target, self._most_runs = target, most_runs
        # The bet is won when the logarithm of the wealth reaches this goal, which is ln(1/α).
        self._goal = -math.log1p(-confidence)
        self._scores: list[Floats] = []
        # There is one stake for each block of runs in `_scores`.
        self._stakes: list[float] = []
        self._log_wealth = self._sum = self._sum_of_squares = 0.0
        self.runs, self.is_won = 0, False

    def add(self, scores: Floats) -> None:
        """Bet on the scores of further runs, which must come in the order of their run numbers."""
        while len(scores):
            # The first blocks are small, so that the stake adapts quickly while little is known.
            size = max(min(self.runs // 2, self._most_runs // _REVISIONS), 4)
            block, scores, stake = scores[:size], scores[size:], self._stake()
            path = self._log_wealth + _log_growth(block, stake, self._target)
            self._scores.append(block)
            self._stakes.append(stake)
            self._log_wealth, self.runs = float(path[-1]), self.runs + len(block)
            self._sum += float(block.sum())
            self._sum_of_squares += float(np.square(block).sum())
            self.is_won |= bool(path.max() >= self._goal)

    @property
    def is_hopeless(self) -> bool:
        """Whether the bet is so unlikely to be won that more runs would be wasted.

        Giving up can never make a certificate false.
        """
        left, needed = self._most_runs - self.runs, self._goal - self._log_wealth
        # Even staking everything on perfect scores gains only −ln(target) in each run.
        if self.is_won or left * -math.log(self._target) < needed:
            return not self.is_won
        edge, variance = self._edge_and_variance()
        # Compare the z-score that the remaining runs need for a win with the one that they would
        # reach if the mean score kept its present distance from the target (`edge`).
        shortfall = -float(ndtri_exp(-needed)) - edge * math.sqrt(left / variance)
        return shortfall > _HOPELESSLY * math.sqrt(1 + left / self.runs)

    def lower_bound(self) -> float:
        """Return a lower confidence bound on the mean score.

        It is the highest target against which the same stakes would have won. The wealth only falls
        as the target rises, so bisection finds it.
        """
        scores = np.concatenate(self._scores)
        stakes = np.repeat(self._stakes, [len(block) for block in self._scores])
        low, high = (self._target, 1.0) if self.is_won else (0.0, self._target)
        while high - low > 1e-4 * min(self._target, 1 - self._target):
            middle = (low + high) / 2
            is_beaten = _log_growth(scores, stakes, middle).max() >= self._goal
            low, high = (middle, high) if is_beaten else (low, middle)
        return low

    def _stake(self) -> float:
        """Return the share of the wealth to stake on each of the next runs."""
        edge, variance = self._edge_and_variance()
        # A mean that is clearly above the target gets a bold stake, which ends the test early.
        is_clear = edge > _CLEARLY * math.sqrt(variance / max(self.runs, 1))
        stake = _SHARE_OF_KELLY * self._target * edge / variance if is_clear else 0.0
        if self.is_won:
            # More runs can only tighten `lower_bound`, so stake as for a new bet that has as many
            # runs ahead of it as were played so far.
            needed, left = self._goal, self.runs
        else:
            needed, left = self._goal - self._log_wealth, max(self._most_runs - self.runs, 1)
        # This is the best stake for gaining what is needed in exactly the runs that are left.
        on_time = self._target * math.sqrt(2 * needed / (left * variance))
        # That formula is for normally distributed scores. Ours are skewed, so a large stake is
        # shrunk.
        stake = max(stake, 1 / (1 / on_time + 0.2))
        least_that_can_win = 1.02 * needed / (left * -math.log(self._target))
        return min(max(min(stake, _USUAL_MOST_STAKE), least_that_can_win), 1.0)

    def _edge_and_variance(self) -> tuple[float, float]:
        """Return how far the mean score is above the target, and the variance of one score.

        The variance is not the observed one, but an estimate of what it would be if the mean were
        exactly at the target. It is the variance of 0/1 scores with that mean, divided by the
        factor by which the scores so far vary less than 0/1 scores would.
        """
        mean = self._sum / self.runs if self.runs else self._target
        variance = self._sum_of_squares / max(self.runs, 1) - mean**2
        at_the_target = self._target * (1 - self._target) / efficiency(mean, variance, self.runs)
        return mean - self._target, at_the_target


def _log_growth(scores: Floats, stakes: Floats | float, target: float) -> Floats:
    """Return, after each score, the logarithm of the factor by which the wealth has grown."""
    with np.errstate(divide="ignore"):
        return np.cumsum(np.log1p(stakes * (scores / target - 1)))
