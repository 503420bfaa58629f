"""How far above 1 − δ a configuration must be for its certification to succeed."""

import dataclasses
import functools
import math

from scipy.special import ndtr

from tuner.simulation.bounds import mean_needed
from tuner.simulation.scoring import Scoring
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.result import Result

SHARES = (0.7, 0.2, 0.07, 0.03)  # of 1 − confidence, for the attempts of one series
HOPELESS = 0.01  # as a chance to pass


def with_share(space: Space, share: float) -> Space:
    """The terms of an attempt that may use this share of the chance to err."""
    confidence = round(1 - share * (1 - space.confidence), 15)
    fewest = space.setting.scoring.fewest_runs(space.delta, confidence)
    scenarios = [
        s if s.runs >= fewest else dataclasses.replace(s, runs=fewest) for s in space.scenarios
    ]
    return dataclasses.replace(space, confidence=confidence, scenarios=scenarios)


def first_attempt(space: Space) -> Space:
    return with_share(space, SHARES[0])


def allowed_failures(space: Space) -> list[float]:
    """By scenario, the most failed runs, or lost score, that a certificate can bear."""
    allowed = space.setting.scoring.allowed_failures
    return [allowed(s.runs, space.target, space.confidence) for s in space.scenarios]


def aims(space: Space, deviations: float = 1.0) -> list[float]:
    """By scenario, the true error rate that passes with so many standard deviations to spare."""
    runs = tuple(scenario.runs for scenario in space.scenarios)
    return _aims(space.setting.scoring, runs, space.delta, space.confidence, deviations)


@functools.lru_cache(maxsize=64)
def _aims(
    scoring: Scoring, runs: tuple[int, ...], delta: float, confidence: float, deviations: float
) -> list[float]:
    allowed = (scoring.allowed_failures(n, 1 - delta, confidence) for n in runs)
    roots = (scoring.root_of_failures(failures, delta, deviations) for failures in allowed)
    return [max(root, 0.5 / (1 + deviations)) ** 2 / n for root, n in zip(roots, runs, strict=True)]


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
        allowed = space.setting.scoring.allowed_failures(runs, space.target, space.confidence)
        return (allowed + rounding) / runs
    return max(1 - mean_needed(runs, tally.variance, space.target, space.confidence), 0)
