"""How far above 1 − δ a configuration must be for its certification to succeed."""

import functools
import math

from scipy.special import ndtr

from tuner.search.result import Result
from tuner.simulation.bounds import successes_needed
from tuner.space import Space

_needed = functools.cache(successes_needed)


def allowed_failures(space: Space) -> list[int]:
    """By scenario, the most failed runs that a certificate can bear."""
    return [s.runs - _needed(s.runs, space.target, space.confidence) for s in space.scenarios]


def aims(space: Space, deviations: float = 1.0) -> list[float]:
    """By scenario, the true error rate that passes with so many standard deviations to spare."""
    return [
        max(math.sqrt(allowed + 0.75) - deviations / 2, 0.5 / (1 + deviations)) ** 2 / scenario.runs
        for scenario, allowed in zip(space.scenarios, allowed_failures(space), strict=True)
    ]


def chance_to_pass(space: Space, result: Result) -> float:
    """Roughly the chance that the configuration would be certified, given its runs so far."""
    chance = 1.0
    for s, allowed in enumerate(allowed_failures(space)):
        if s not in result.tallies:
            return 0.0
        tally, runs = result.tallies[s], space.scenarios[s].runs
        # On the square-root scale, the noise of a small rate does not depend on the rate.
        room = math.sqrt((allowed + 0.5) / runs) - math.sqrt(tally.failures / tally.runs)
        chance *= float(ndtr(2 * room / math.sqrt(1 / runs + 1 / tally.runs)))
    return chance


def seems_to_pass(space: Space, result: Result) -> bool:
    """Whether its race ran to the end, with error rates that a certificate can bear."""
    return result.stopped is None and all(
        result.tallies[s].failures / result.tallies[s].runs <= allowed / scenario.runs
        for s, (scenario, allowed) in enumerate(
            zip(space.scenarios, allowed_failures(space), strict=True)
        )
    )
