"""Estimates what a rule would cost if it were certified for another accuracy than the study's.

The estimate is read off the study's Pareto front, which has the cheapest rule that was found for
each accuracy. `tune front` and the report show these estimates, called *prices*, so that a user can
decide whether to run `tune export --accuracy`.

A *point* is one rule on that front. The *log-odds* of an error rate p are ln(p / (1 − p)).
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import logit

from tuner.sampling import SETTINGS
from tuner.simulation.costing import costlier
from tuner.study.margins import FIRST_MARGIN, aim, confidence_of_share
from tuner.study.result import Result
from tuner.study.retuning import runs_at_delta
from tuner.study.store.record import StudyRecord

LEVELS = (0.9, 0.95, 0.99)  # These accuracies get a price.

# The front's points are weighted by a bell curve around the wanted error rate, with this standard
# deviation in log-odds. A point at that distance gets 60% of the full weight.
_BANDWIDTH = 0.5
# `tune export` tunes the rule further than the front's points were tuned, so a price is multiplied
# by this. On heuristic.yaml that tuning saves about 4% of the cost.
_GAIN_OF_TUNING = 0.96
# A price needs nearby points that together hold as much evidence as this many failed runs.
_LEAST_FAILURES = 4


def prices(record: StudyRecord, front: Sequence[Result]) -> Iterator[tuple[float, float | None]]:
    """Yield each accuracy in `LEVELS` with its cost, or with None if the front cannot tell."""
    scoring, delta = SETTINGS[record.setting].scoring, record.definition["delta"]
    for level in LEVELS:
        if record.winner and math.isclose(level, record.target):
            yield level, record.winner.cost
            continue
        # A rule that is exactly as accurate as `level` would almost never be certified. So the
        # price is read at a somewhat lower error rate, which would probably pass.
        runs = runs_at_delta(scoring, min(record.definition["certify"]["runs"]), delta, 1 - level)
        nearest = min(front, key=lambda point: abs(point.log_odds[0] - logit(1 - level)))
        confidence = confidence_of_share(record.confidence)
        error = aim(runs, nearest.worst.efficiency, 1 - level, confidence, FIRST_MARGIN)
        cost = _cost_at(front, float(logit(error)))
        yield level, cost and costlier(cost, _GAIN_OF_TUNING)


def _cost_at(front: Sequence[Result], log_odds: float) -> float | None:
    """Estimate the cost at which the error rate has these log-odds, or return None.

    A single point's accuracy is noisy, so this fits a weighted line through the points nearby.
    """
    costs = np.array([point.cost for point in front])
    odds, variances = np.array([point.log_odds for point in front]).T
    distances = odds - log_odds
    # Never extrapolate: there must be points on both sides, and one of them must be near.
    if not (distances.min() < 0 < distances.max() and abs(distances).min() < 2 * _BANDWIDTH):
        return None
    # The variance of the log-odds is about 1/failures, so a weight is roughly a count of failures.
    # The 0.01 caps that count at 100, so that no single point decides the line.
    weights = np.exp(-0.5 * (distances / _BANDWIDTH) ** 2) / (variances + 0.01) + 1e-9
    if weights.sum() < _LEAST_FAILURES:
        return None
    if costs.min() <= 0:  # A simulator's cost may be 0 or less, and then has no logarithm.
        return float(np.polyfit(distances, costs, 1, w=np.sqrt(weights))[1])
    return float(np.exp(np.polyfit(distances, np.log(costs), 1, w=np.sqrt(weights))[1]))
