"""Says how many runs each stage of a study takes, given how slow and how informative a run is.

Each way in which samples can arrive, such as in rounds or with contexts, uses one of these three
classes. In the search, each configuration gets a *race*: runs in growing batches, until it is
clearly bad or measured well enough. The *front* is the curve of cost against accuracy that a study
traces at the end. A *certification* is the test of one configuration on fresh runs. Its *planned
runs* are the most that it may take in a scenario, and it usually stops sooner.
"""

import math

from tuner.problems.problem import MOST_RUNS


class Scoring:
    """The numbers for the usual runs, which are quick and give one answer, right or wrong."""

    # A graded run gives many answers, and scores the share of them that are right.
    is_graded = False
    # One run tells about as much as this many runs that are simply right or wrong.
    efficiency = 1
    # `effort` multiplies the most runs of a race. `front_effort` multiplies the computing time that
    # is allowed for measuring the front.
    effort = front_effort = 1.0
    # A race's limit on its runs is raised, up to a ceiling, until a rule with an accuracy of
    # exactly 1 − δ would be expected to fail this many times in them.
    fewest_failures = 10
    # A race begins with this many runs in each scenario.
    first_runs = 2
    # A certification that passes early goes on, to measure the cost, until it has taken this share
    # of its planned runs. If the cost is still imprecise, it goes on for up to ten times that
    # share.
    least_share = 0.1

    def default_runs(self, delta: float) -> int:
        """Return the planned runs of a certification, for a user who does not set them.

        A rule with an accuracy of exactly 1 − δ is expected to fail 1,000 times in them, so that
        one that is only a little more accurate can pass. For a small δ they are cut to 50,000, or
        to the runs for 100 such failures if those are more. They never exceed `MOST_RUNS`.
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
    """Limit `runs` to `MOST_RUNS`, and round up, ignoring an error such as in 1000.0000000001."""
    return math.ceil(round(min(runs, MOST_RUNS), 6))
