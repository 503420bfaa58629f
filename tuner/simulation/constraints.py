"""A limit on one of the named measures that a user's simulator returns for each run.

A *measure* is a number such as a waiting time. A study's statistics are built for accuracies: each
run has a *score* from 0 to 1, and the mean score must reach 1 − δ. A `Constraint` fits other limits
into that form. For example, "the mean wait is at most 2", for waits from 0 to 10, gives a run the
score 1 − wait/10, and has δ = 0.2. A limit on a quantile gives the score 1 to each run that is
within the limit. A mean without known bounds has no such score, and is tested by a normal
approximation, which treats the average of the runs' values as normally distributed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from tuner.core.arrays import Floats

# Every measure must be smaller than this in size, so that its square does not overflow.
LARGEST = 1e100


@dataclass(frozen=True)
class Constraint:
    """An upper or a lower limit on the mean or on a quantile of one measure."""

    measure: str
    limit: float
    # This is true for `at_most`, and false for `at_least`.
    is_upper: bool
    # If this is given, the limit is on that quantile, and not on the mean.
    quantile: float | None = None
    # These are the least and the greatest value that the measure can have in one run, or None for a
    # normal approximation.
    bounds: tuple[float, float] | None = (0.0, 1.0)
    name: str | None = None

    @staticmethod
    def always_met(measure: str) -> "Constraint":
        """Return a placeholder that no run can break, for a scenario that only adds to the cost."""
        return Constraint(measure, LARGEST, True, quantile=0.5)

    @property
    def is_always_met(self) -> bool:
        return self.limit == LARGEST

    @property
    def is_normal(self) -> bool:
        """Whether the limit is on a mean that is tested by a normal approximation."""
        return self.bounds is None and self.quantile is None

    @property
    def subject(self) -> str:
        """The name of what is limited, in the user's own words if they gave any."""
        if self.name or self.quantile is None:
            return self.name or self.measure
        return f"the {100 * self.quantile:g}% quantile of {self.measure}"

    @property
    def title(self) -> str:
        return f"{self.subject} at {'most' if self.is_upper else 'least'} {self.limit:g}"

    @property
    def delta(self) -> float:
        """The δ of this constraint, which is met if the mean score is at least 1 − δ."""
        if self.quantile is not None:
            return 1 - self.quantile if self.is_upper else self.quantile
        return 0.5 if self.is_normal else 1 - float(self._rescaled(np.array(self.limit)))

    def scores(self, values: Floats) -> Floats:
        """Turn the runs' values of the measure into their scores.

        Under a normal approximation, the result is instead how far each value is inside the limit.
        """
        room = self.limit - values if self.is_upper else values - self.limit
        if self.quantile is not None:
            return (room >= 0).astype(float)
        return room if self.is_normal else self._rescaled(values)

    def value_at(self, score: float, deviation: float) -> float:
        """Convert a mean `score` back into a mean of the measure.

        `deviation` is the measure's standard deviation, which only a normal approximation needs.
        """
        sign = -1 if self.is_upper else 1
        if self.bounds is None:
            return self.limit + sign * deviation * float(ndtri(np.clip(score, 1e-300, 1 - 1e-16)))
        worst, best = self.bounds[::sign]
        return worst + score * (best - worst)

    def normal_delta_at(self, limit: float, deviation: float) -> float:
        """Return the δ that stands for another `limit`, under a normal approximation.

        The mean score, which `normal_score` still computes from the constraint's own limit, equals
        1 − δ when the measure's mean is exactly at the other `limit`.

        `deviation` is the measure's standard deviation. At the constraint's own limit, δ is ½.
        """
        return float(
            ndtr((limit - self.limit if self.is_upper else self.limit - limit) / deviation)
        )

    def description(self) -> dict[str, Any]:
        """Return the keys with which a space file would state this constraint."""
        keys: dict[str, Any] = {"measure": self.measure}
        keys["at_most" if self.is_upper else "at_least"] = self.limit
        if self.quantile is not None:
            keys["quantile"] = self.quantile
        elif self.bounds != (0, 1):
            keys["bounds"] = list(self.bounds) if self.bounds else "normal"
        return keys

    def _rescaled(self, values: Floats) -> Floats:
        """Map the `bounds` to 0 and 1, with 1 at the good end."""
        assert self.bounds
        low, high = self.bounds
        return np.asarray((high - values if self.is_upper else values - low) / (high - low))


def normal_score(room: float, deviation: float) -> float:
    """Return the stand-in for a mean score under a normal approximation.

    `room` is how far the measure's mean is inside the limit, and `deviation` is the measure's
    standard deviation. The result is the share of runs that would be within the limit if the
    measure were normally distributed, so it is ½ when the mean is exactly at the limit.
    """
    return float(ndtr(room / deviation)) if deviation else float(room >= 0)
