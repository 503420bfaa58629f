"""Says how many runs each stage of a study takes, given how slow and how informative a run is.

Each setting, which is a way in which samples arrive, has one of these three classes. In the search,
each configuration gets a *race*: runs in growing batches, until it is clearly bad or measured well
enough. The *front* is the curve of cost against accuracy that a study traces at the end.
"""

import math

from tuner.problems.problem import MOST_RUNS


class Scoring:
    """The numbers for runs that are quick, and whose one answer is right or wrong."""

    # A graded run gives many answers, and scores the share of them that are right.
    is_graded = False
    # One run tells about as much as this many runs that are simply right or wrong.
    efficiency = 1
    # These multiply the number of runs in a race, and for a point of the front.
    effort = front_effort = 1.0
    # A race may take enough runs to expect at least this many failures at the required accuracy.
    fewest_failures = 10
    # A race begins with this many runs in each scenario.
    first_runs = 2
    # A certification takes at least this share of its planned runs. It takes up to ten times as
    # many if it needs them to measure the cost.
    least_share = 0.1

    def default_runs(self, delta: float) -> int:
        """Return the most runs of a certification, unless the user sets them.

        They are enough to expect 1,000 failures, so that a rule can pass with little margin. For a
        small δ they are limited to 50,000, but are always enough to expect 100 failures.
        """
        return _within_limit(max(min(1000 / delta, 50_000), 100 / delta))


class Sparing(Scoring):
    """The numbers for a user's simulator, whose runs are slow, so that every stage takes few."""

    effort, front_effort = 1 / 16, 0.25
    fewest_failures = 2
    first_runs = 8
    least_share = 0.01

    def default_runs(self, delta: float) -> int:
        """Allow twice the usual runs, since this certification seldom takes them all."""
        return _within_limit(2 * super().default_runs(delta))


class Graded(Scoring):
    """The numbers for contextual runs, which each give many answers, so that far fewer will do."""

    is_graded = True
    efficiency = 10
    fewest_failures = 1

    def default_runs(self, delta: float) -> int:
        return _within_limit(50 / delta)


def _within_limit(runs: float) -> int:
    """Round up to whole runs, but not for a floating-point error as in 1000.0000000001."""
    return math.ceil(round(min(runs, MOST_RUNS), 6))
