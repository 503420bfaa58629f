"""How far above 1 − δ a configuration must be for its certification to succeed."""

import functools
import math

from scipy.special import ndtr

from tuner.search.result import Result
from tuner.simulation.bounds import mean_needed, successes_needed
from tuner.simulation.tally import Tally
from tuner.space import Space


def allowed_failures(space: Space) -> list[float]:
    """By scenario, the most failed runs, or lost score, that a certificate can bear."""
    return [
        _allowed(s.runs, space.target, space.confidence, s.is_contextual) for s in space.scenarios
    ]


@functools.cache
def _allowed(runs: int, target: float, confidence: float, scored: bool) -> float:
    if scored:
        return runs * (1 - mean_needed(runs, 0.0, target, confidence))
    return runs - successes_needed(runs, target, confidence)


def aims(space: Space, deviations: float = 1.0) -> list[float]:
    """By scenario, the true error rate that passes with so many standard deviations to spare."""
    result = []
    for scenario, allowed in zip(space.scenarios, allowed_failures(space), strict=True):
        # The noise of √failures is ½. Scores are taken to vary by δ, which makes it less.
        noise = 0.5 * math.sqrt(space.delta) if scenario.is_contextual else 0.5
        root = math.sqrt(max(allowed, 0) + 0.75 * (not scenario.is_contextual)) - deviations * noise
        result.append(max(root, 0.5 / (1 + deviations)) ** 2 / scenario.runs)
    return result


def chance_to_pass(space: Space, result: Result) -> float:
    """Roughly the chance that the configuration would be certified, given its runs so far."""
    if len(result.tallies) < len(space.scenarios):
        return 0.0
    chance = 1.0
    for s, tally in result.tallies.items():
        runs = space.scenarios[s].runs
        # On the square-root scale, the noise of a small rate does not depend on the rate.
        room = math.sqrt(_bearable(space, s, tally, 0.5)) - math.sqrt(max(1 - tally.accuracy, 0))
        chance *= float(ndtr(2 * room * math.sqrt(tally.worth / (1 / runs + 1 / tally.runs))))
    return chance


def seems_to_pass(space: Space, result: Result) -> bool:
    """Whether its race ran to the end, with error rates that a certificate can bear."""
    return result.stopped is None and all(
        tally.failures / tally.runs <= _bearable(space, s, tally)
        for s, tally in result.tallies.items()
    )


def _bearable(space: Space, s: int, tally: Tally, rounding: float = 0) -> float:
    """The highest error rate that passes, for runs that vary as these do."""
    runs = space.scenarios[s].runs
    if tally.variance is None:
        return (_allowed(runs, space.target, space.confidence, False) + rounding) / runs
    return max(1 - mean_needed(runs, tally.variance, space.target, space.confidence), 0)
