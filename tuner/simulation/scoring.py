"""How a run is scored, which decides the bound on accuracy and the runs that it takes."""

import bisect
import math
from functools import cache

from tuner.problems.problem import MOST_RUNS
from tuner.simulation.bounds import at_each_look, betting_bound, mean_needed, successes_needed
from tuner.simulation.tally import Tally


class Scoring:
    """A run is right or wrong."""

    is_graded = False
    worth = 1  # about how many runs that are right or wrong one of these is worth
    effort = front_effort = 1.0  # scale the runs of a race, and of a point of the front
    fewest_failures = 10  # that a race leaves room to expect
    first_runs = 2  # of a race, in each scenario
    looks: tuple[float, ...] = (1.0,)  # the shares of its runs after which a certification may pass

    def default_runs(self, delta: float) -> int:
        """Enough to expect 1,000 failures, and so to certify near the limit; 100 for tiny delta."""
        return _within_limit(max(min(1000 / delta, 50_000), 100 / delta))

    def fewest_runs(self, delta: float, confidence: float) -> int:
        """The fewest runs that can certify 1 − `delta`, if none of them fails."""
        return math.ceil(
            math.log1p(-at_each_look(confidence, len(self.looks))) / math.log1p(-delta)
        )

    def allowed_failures(self, runs: int, target: float, confidence: float) -> float:
        """The most failed runs, or lost score, that a certificate can bear."""
        return runs - _successes_needed(runs, target, at_each_look(confidence, len(self.looks)))

    def is_hopeless(self, tally: Tally, runs: int, allowed: float) -> bool:
        """Whether a certification of so many `runs` should be given up."""
        return tally.failures > allowed

    def root_of_failures(self, allowed: float, delta: float, deviations: float) -> float:
        """√(expected failures) that leaves so many standard deviations below the `allowed`."""
        # The root of a count has noise ½, and the ¾ corrects for its being whole.
        return math.sqrt(max(allowed, 0) + 0.75) - deviations * 0.5


class Sparing(Scoring):
    """A run is right or wrong, and slow. So each stage ends once its runs have told enough."""

    effort, front_effort = 1 / 16, 0.25
    fewest_failures = 2
    first_runs = 8
    looks = (0, 1 / 16, 1 / 4, 0.42, 0.65, 1)  # the first is after the fewest runs that can pass

    def default_runs(self, delta: float) -> int:
        """Twice as many, since a certification seldom takes them all."""
        return _within_limit(2 * super().default_runs(delta))

    def is_hopeless(self, tally: Tally, runs: int, allowed: float) -> bool:
        return tally.failures > allowed or tally.likely_accuracy(0.985)[1] < 1 - allowed / runs


class Graded(Scoring):
    """A run scores the share of its many answers that are correct, so far fewer runs will do."""

    is_graded = True
    worth = 10
    fewest_failures = 1

    def default_runs(self, delta: float) -> int:
        return _within_limit(50 / delta)

    def fewest_runs(self, delta: float, confidence: float) -> int:
        enough = range(100 * super().fewest_runs(delta, confidence))
        return bisect.bisect_left(
            enough, 1 - delta, key=lambda runs: betting_bound(1, 0, runs, confidence)
        )

    def allowed_failures(self, runs: int, target: float, confidence: float) -> float:
        return runs * (1 - _mean_needed(runs, 0.0, target, confidence))

    def root_of_failures(self, allowed: float, delta: float, deviations: float) -> float:
        # Scores are taken to vary by δ, which makes the noise less than a count's.
        return math.sqrt(max(allowed, 0)) - deviations * (0.5 * math.sqrt(delta))


_successes_needed, _mean_needed = cache(successes_needed), cache(mean_needed)


def _within_limit(runs: float) -> int:
    return math.ceil(round(min(runs, MOST_RUNS), 6))
