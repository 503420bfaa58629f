"""Prepares measured results for the surrogate models, and ranks results without a model.

Costs are compared by their logarithms, and error rates by their log-odds, ln(p / (1 − p)). A rule
can usually trade one for the other, by taking more samples to err less often. The *slope* is the
rate of that trade: the rise in log cost when the log-odds fall by 1. With it, a result that is too
accurate, or not accurate enough, still tells what its rule would cost at the *limit*, the highest
error rate that a certificate would accept.

A *result* holds the measured figures of one configuration. A *point* is a result with the figures
that the models need.
"""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import logit

from tuner.core.arrays import Floats
from tuner.simulation.costing import log_cost
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.margins import aims
from tuner.study.proposals.cube import Cube
from tuner.study.result import Result, measured

USUAL_SLOPE = 0.4  # the slope that is assumed unless one is estimated
SLOPE_ERROR = 0.25  # the assumed standard error of a slope, as a share of the slope
NEAR = 2.0  # A slope is trusted up to this distance from the limit, in log-odds.
PENALTY = 3.0  # the log cost that is added for each unit of log-odds above the limit

# This variance is added to a log cost that is partly guessed, because some scenarios had no run.
_VARIANCE_OF_A_GUESS = 0.25
# One run's cost is assumed to have a standard deviation of at most this many times its mean.
_MOST_VARIATION = 1.0
_HARDLY_ANY = 0.05  # Fewer expected wrong answers than this, in all runs together, count as none.
_LEAST_SLOPE, _MOST_SLOPE = 0.03, 1.2  # An estimated slope is kept within these bounds.


class TrainingPoint:
    """A result, with the figures that the models need of it. They are computed only once."""

    def __init__(self, space: Space, cube: Cube, result: Result, is_fresh: bool = False) -> None:
        """`is_fresh` says that the result had seeds of its own, and not those of the trials."""
        tallies = result.tallies
        self.result, self.is_fresh = result, is_fresh
        self.position = cube.position(result.candidate.values)
        self.log_cost = log_cost(result.cost)
        # For each scenario, these are the log-odds of an error and their variance.
        self.log_odds = {s: tally.log_odds for s, tally in tallies.items()}
        # A scenario's difficulty is (its error rate / the worst scenario's error rate)².
        worst = max(1 - result.accuracy, 1e-9)
        self.difficulties = {s: (t.failures / t.runs / worst) ** 2 for s, t in tallies.items()}
        # A run that reached `max_samples` is a failure, but it gave no wrong answer.
        self.is_never_wrong = all(t.failures - t.capped < _HARDLY_ANY for t in tallies.values())
        # A simulator's cost may be 0 or less, so its noise is kept as a plain standard error. A
        # rule's noise is kept as the variance of the log cost.
        self.cost_error = space.costing.error(tallies) if space.simulator else 0.0
        variance = 0.0 if space.simulator else space.costing.relative_error(tallies) ** 2
        # One rare and very long run raises both the cost and its variance. So the variance is
        # capped, or a model would dismiss that high cost as noise.
        fewest_runs = min(tally.runs for tally in tallies.values())
        self.cost_variance = min(variance, _MOST_VARIATION**2 / fewest_runs)
        if any(x.weight and s not in tallies for s, x in enumerate(space.scenarios)):
            self.cost_variance += _VARIANCE_OF_A_GUESS

    def excess(self, limits: Floats) -> tuple[float, float]:
        """Return the most by which a scenario's log-odds exceed its limit, and their variance."""
        return max((odds - limits[s], variance) for s, (odds, variance) in self.log_odds.items())

    def likely_cost(self, limits: Floats, slope: float = USUAL_SLOPE) -> tuple[bool, float]:
        """Estimate the log cost at which this rule would just meet the `limits`.

        Return a flag and the estimate. The flag is true if the rule errs too often for the estimate
        to be trusted. Otherwise the estimate is raised by a standard error, so that a lucky result
        does not rank first.
        """
        excess, variance = self.excess(limits)
        if excess > NEAR:
            return True, self.log_cost + slope * excess
        total_variance = self.cost_variance + slope**2 * (variance + (SLOPE_ERROR * excess) ** 2)
        cost = self.log_cost + slope * max(excess, -NEAR) + math.sqrt(total_variance)
        if excess < 0:  # The rule meets the limits as it is, so its own cost is an upper bound.
            cost = min(cost, self.log_cost + 2 * math.sqrt(self.cost_variance))
        return False, cost


def as_the_worst(space: Space, failed: Result, known: Sequence[TrainingPoint]) -> Result:
    """Make up figures for a configuration that raised an error, so that a model avoids it.

    It gets the highest `known` cost, and 20 runs in each scenario that were all wrong.
    """
    cost = max((point.result.cost for point in known), default=1.0)
    tally = Tally(20, 0, 0, cost, abs(cost) / 2, cost, cost)
    tallies = dict.fromkeys(range(len(space.scenarios)), tally)
    return Result(failed.candidate, tallies, cost, "inaccurate")


def limits_of(errors: Sequence[float]) -> Floats:
    """Return the log-odds of the error rates `errors`."""
    return np.asarray(logit(np.array(errors)))


def merit(space: Space, result: Result) -> float:
    """Return the log cost plus a penalty for too many errors. Lower is better.

    This puts results that meet their limits and results that do not into one ranking.
    """
    limits = limits_of(aims(space))
    excess = max(tally.log_odds[0] - limits[s] for s, tally in result.tallies.items())
    return log_cost(result.cost) + PENALTY * max(float(excess), 0)


def leader(space: Space, results: Iterable[Result]) -> Result:
    """Return the result with the best `merit`, ignoring any that raised an error."""
    return min(measured(results), key=lambda result: merit(space, result))


def slope_of(points: Sequence[TrainingPoint], limits: Floats) -> float:
    """Estimate the slope from the points near the limit that lie on the Pareto front.

    Each pair of them gives a slope, and the median is taken. `USUAL_SLOPE` is added to the list
    twice, so that one or two noisy pairs cannot decide.
    """
    front: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: point.log_cost):
        excess, variance = point.excess(limits)
        # A variance of 0.3 is that of about 3 failures. Points with fewer are too noisy to use.
        if variance < 0.3 and (not front or excess < front[-1][1]):
            front.append((point.log_cost, excess))
    near = [(cost, excess) for cost, excess in front if abs(excess) < 1.5 * NEAR]
    slopes = [
        (higher_cost - cost) / (excess - lower_excess)
        for (cost, excess), (higher_cost, lower_excess) in itertools.combinations(near, 2)
        if excess - lower_excess > 1  # Between closer points, the slope is mostly noise.
    ]
    slope = statistics.median([*slopes, USUAL_SLOPE, USUAL_SLOPE])
    return min(max(slope, _LEAST_SLOPE), _MOST_SLOPE)
