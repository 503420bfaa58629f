"""The test that certifies a limit on the mean of a simulator's output that has no known bounds.

The usual test, in `betting.py`, needs the least and the greatest value that a run can give. A user
who cannot give them writes `bounds: "normal"` in the constraint, and gets Student's t-test instead,
which is approximate. It works on each run's *room*, which is how far the run's value is inside the
limit, and negative if it is outside.
"""

import math

import numpy as np
from scipy.special import stdtrit

from tuner.core.arrays import Floats
from tuner.simulation.constraints import normal_score

# The test is made up to four times, so that a clear case can stop early. Each key is a share of the
# planned runs, and its value is the share of the allowed error rate that is spent there. There is
# no earlier test, and none on fewer than `_FEWEST_RUNS`, because the mean of a few runs may be far
# from normal.
_LOOKS = {0.125: 0.04, 0.25: 0.06, 0.5: 0.15, 1.0: 0.75}
_FEWEST_RUNS = 30
# The test is given up once the mean is this many standard errors outside the limit.
_HOPELESSLY = 3.0


class NormalTest:
    """A sequential test that the mean room is above 0, which is used like a `BettingTest`."""

    def __init__(self, most_runs: int, confidence: float) -> None:
        self._most_runs, self._alpha = most_runs, 1 - confidence
        self._rooms: Floats = np.zeros(0)
        # This is the highest lower bound on the mean room that any of the tests has given.
        self._low = -math.inf
        self.runs, self.is_won = 0, False

    def add(self, rooms: Floats) -> None:
        """Take the rooms of further runs, and make each test whose number of runs they reach."""
        self._rooms = np.concatenate([self._rooms, rooms])
        for look, share in _LOOKS.items():
            runs = math.ceil(look * self._most_runs)
            if max(self.runs, _FEWEST_RUNS - 1) < runs <= len(self._rooms):
                seen, factor = self._rooms[:runs], stdtrit(runs - 1, 1 - share * self._alpha)
                self._low = max(self._low, seen.mean() - factor * seen.std(ddof=1) / runs**0.5)
        self.runs, self.is_won = len(self._rooms), bool(self._low >= 0)

    @property
    def is_hopeless(self) -> bool:
        margin = _HOPELESSLY * self._rooms.std() / self.runs**0.5
        is_beyond = self.runs >= _FEWEST_RUNS and self._rooms.mean() + margin < 0
        return not self.is_won and bool(is_beyond or self.runs >= self._most_runs)

    def lower_bound(self) -> float:
        """Return the lower bound on the mean room, converted to a scale from 0 to 1.

        The result is the share of runs that would be within the limit, if the rooms were normally
        distributed with that mean. So ½ stands for a mean that is exactly at the limit.
        """
        return normal_score(self._low, float(self._rooms.std()))
