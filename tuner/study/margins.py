"""Estimates how far inside its limit an error rate must be, for a certification to succeed.

A rule whose true error rate is exactly the limit δ almost never passes, so the search aims lower.
The figures here are approximations that only steer the search, and no certificate relies on them.
They use the *angle* arcsin √p of an error rate p, whose standard error after n runs is 1/(2√n)
whatever p is.

Some runs are given a *score*, such as their probability of naming the right arm, which varies less
than a plain right or wrong. A run's *efficiency* is the number of plain runs that would tell as
much about the accuracy.

The *risk* is the allowed chance of a false certificate, which is 1 − confidence. A *margin* here is
the distance by which an error rate lies below what would just pass. A *candidate* is a
configuration that the study considers. The *space* is the loaded space file.
"""

import dataclasses
import functools
import math
from collections.abc import Mapping

from scipy.special import ndtr, ndtri

from tuner.simulation.betting import fewest_runs
from tuner.simulation.bounds import angle
from tuner.space import Space
from tuner.study.result import Result

# A study makes up to four attempts at a certificate, which get these shares of the risk.
SHARES = (0.7, 0.2, 0.07, 0.03)
FIRST_MARGIN = 1.8  # The first attempt aims this many standard errors inside what would just pass.
HOPELESS = 0.01  # A candidate with less than this chance to pass is not worth an attempt.

# The certificate's test may stop early (see simulation/betting.py). For that freedom it needs this
# many more standard errors of margin than a single test after all runs would.
_PRICE_OF_BETTING = 0.1


def confidence_of_share(confidence: float, share: float = SHARES[0]) -> float:
    """Return the confidence of an attempt that has this `share` of the study's allowed risk."""
    return round(1 - share * (1 - confidence), 15)


def with_share(space: Space, share: float) -> Space:
    """Return a copy of the space with the confidence and runs for this `share` of the risk.

    Its confidence is higher than the study's. Each scenario's runs are raised, if necessary, to the
    fewest with which a flawless rule could pass.
    """
    confidence = confidence_of_share(space.confidence, share)
    scenarios = [
        s
        if s.runs >= (fewest := fewest_runs(delta, confidence))
        else dataclasses.replace(s, runs=fewest)
        for s, delta in zip(space.scenarios, space.deltas, strict=True)
    ]
    return dataclasses.replace(space, confidence=confidence, scenarios=scenarios)


def first_attempt(space: Space) -> Space:
    """Return a copy of the space with the confidence and the runs of the first attempt."""
    return with_share(space, SHARES[0])


def aims(
    space: Space, deviations: float = 1.0, efficiencies: Mapping[int, float] | None = None
) -> list[float]:
    """Return, for each scenario, the true error rate that passes with a margin.

    The margin is `deviations` standard errors. `efficiencies` has the efficiency of a run in
    the scenarios where it has been measured.
    """
    usual = space.setting.scoring.efficiency
    return [
        aim(
            scenario.runs,
            (efficiencies or {}).get(s, usual),
            space.deltas[s],
            space.confidence,
            deviations,
        )
        for s, scenario in enumerate(space.scenarios)
    ]


def chance_to_pass(space: Space, result: Result) -> float:
    """Estimate the chance that the candidate would be certified, from its runs so far."""
    if len(result.tallies) < len(space.scenarios):
        return 0.0
    chance, limits = 1.0, _bearable(space, result)
    for s, tally in result.tallies.items():
        room = angle(limits[s]) - angle(1 - tally.accuracy)
        noise = 0.5 * math.sqrt((1 / space.scenarios[s].runs + 1 / tally.runs) / tally.efficiency)
        chance *= float(ndtr(room / noise))
    return chance


def meets(space: Space, result: Result) -> bool:
    """Say whether the measured figures meet every limit, even if only just."""
    return all(tally.accuracy >= 1 - space.deltas[s] for s, tally in result.tallies.items())


def seems_to_pass(space: Space, result: Result) -> bool:
    """Say whether the measurement was not cut short, and each scenario is likely to pass.

    A scenario is likely to pass if its measured error rate would pass at least half of all
    attempts.
    """
    limits = _bearable(space, result)
    return result.stopped is None and all(
        1 - tally.accuracy <= limits[s] for s, tally in result.tallies.items()
    )


def _bearable(space: Space, result: Result) -> list[float]:
    """Return each scenario's error rate that passes half of the time, at `result`'s efficiency."""
    return aims(space, 0, {s: tally.efficiency for s, tally in result.tallies.items()})


@functools.lru_cache(maxsize=1024)
def aim(runs: int, efficiency: float, delta: float, confidence: float, deviations: float) -> float:
    """Return the error rate that is `deviations` standard errors below what would just pass.

    The certification gives the scenario at most `runs` runs of this `efficiency`, and must show
    with this `confidence` that the error rate is below `delta`.
    """
    noise = 0.5 / math.sqrt(runs * efficiency)
    for_noise = delta - _rate(angle(delta) - (ndtri(confidence) + _PRICE_OF_BETTING) * noise)
    # Even if the runs' scores hardly vary, the test must allow for failures that are so rare that
    # none occurred. That takes a further margin, which shrinks as 1 / runs.
    for_rare_failures = -math.log1p(-confidence) * (1 - delta) * (1 - 1 / efficiency) / runs
    bearable = delta - math.hypot(for_noise, for_rare_failures)
    # With very few runs the formula reaches 0. The surrogate models work with ln(p / (1 − p)),
    # which is infinite there, so the rate is kept above 0.
    least = (0.5 / (1 + deviations)) ** 2 / runs
    return max(_rate(angle(bearable) - deviations * noise), least)


def _rate(its_angle: float) -> float:
    """Return the error rate that has this angle."""
    return math.sin(max(its_angle, 0)) ** 2
