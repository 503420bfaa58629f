"""Measures one configuration on several scenarios, with a fixed number of runs or a budget of work.

*Work* stands for computing time, in a unit that does not depend on the machine: one pull of an arm
in a fast compiled loop. A *stage* is a name from which the seeds are made, so measurements with
different stages are independent, and those with the same stage meet the same random numbers.

A *candidate* is a configuration that the study considers. A *tally* sums up the runs on one
scenario. The argument `simulator` is the function that plays batches of runs.
"""

import sys
from collections.abc import Sequence

from tuner.algorithms import Configuration
from tuner.errors import SimulationError
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import Simulator
from tuner.simulation.scenario import Scenario
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.result import Candidate, Result

# With this much work allowed, only the number of runs limits a measurement.
UNLIMITED = sys.float_info.max


def tallies_within(
    simulator: Simulator,
    configuration: Configuration,
    scenarios: Sequence[Scenario],
    stage: str,
    work: float,
    runs: Sequence[int],
) -> dict[int, Tally]:
    """Return a tally for each scenario, by its index.

    Scenario `s` gets at most `runs[s]` runs, and all of them together take about `work` at most. If
    a run raises an error, this raises `SimulationError`.
    """
    evidence = Evidence(simulator, configuration, scenarios, stage)
    evidence.extend_within(work, runs)
    return evidence.tallies


def measure_within(
    space: Space, simulator: Simulator, candidate: Candidate, stage: str, work: float, runs: float
) -> Result | None:
    """Measure `candidate` on up to `runs` runs of each scenario, but at least 2, within `work`.

    A contextual rule gets fewer runs, because each of its runs is tested on many contexts and so
    tells more. No scenario gets more runs than its certification would.
    Return None if a run raises an error.
    """
    most = [
        min(max(round(runs / space.setting.scoring.efficiency), 2), s.runs) for s in space.scenarios
    ]
    try:
        tallies = tallies_within(
            simulator, candidate.configuration(space), space.scenarios, stage, work, most
        )
    except SimulationError:
        return None
    return Result.of(candidate, tallies, space.costing)


def play(
    space: Space,
    simulator: Simulator,
    configuration: Configuration,
    stage: str,
    runs: dict[int, int],
) -> Evidence:
    """Simulate `runs[s]` runs of each scenario `s` in `runs`, and return all their outcomes."""
    evidence = Evidence(simulator, configuration, space.scenarios, stage)
    evidence.extend(runs)
    return evidence


def work_of(space: Space, result: Result, runs: Sequence[float] | None = None) -> float:
    """Estimate the work of `runs[s]` runs of each scenario `s`, summed over the scenarios.

    A run is assumed to take as many samples as those of `result` did. By default, the runs are the
    most that a certification may take.
    """
    configuration = result.candidate.configuration(space)
    samples = [
        result.tallies[s].mean_samples if s in result.tallies else result.cost
        for s in range(len(space.scenarios))
    ]
    return sum(
        n * scenario.work_of_a_run(configuration, mean)
        for n, mean, scenario in zip(
            runs or [s.runs for s in space.scenarios], samples, space.scenarios, strict=True
        )
    )
