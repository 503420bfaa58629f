"""Measurements that get a budget of work, and use the runs that fit."""

import math

from tuner.search.result import Candidate, Result
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import Simulator
from tuner.space import Space

_ENOUGH_RUNS = 500


def measure_within(
    space: Space, simulator: Simulator, candidate: Candidate, stage: str, work: float, share: float
) -> Result:
    """Measure `candidate` on up to a `share` of the certification's runs."""
    most = [max(math.ceil(s.runs * share), min(s.runs, _ENOUGH_RUNS)) for s in space.scenarios]
    evidence = Evidence(simulator, candidate.configuration, space.scenarios, stage)
    evidence.extend(dict(enumerate(evidence.runs_within(work, most))))
    return Result.of(candidate, evidence.tallies, space.objective)
