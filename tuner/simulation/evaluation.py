"""Plain measurements of given configurations."""

from collections.abc import Mapping, Sequence
from typing import Any

from tuner.algorithms import Configuration
from tuner.problems.scenario import Scenario
from tuner.progress import Progress
from tuner.simulation.evidence import Evidence
from tuner.simulation.measurement import measurement
from tuner.simulation.runner import Simulator

_DEFAULT_RUNS = 2000


def evaluate_configurations(
    simulator: Simulator,
    configurations: Mapping[str, Configuration],
    scenarios: Sequence[Scenario],
    runs: int | None,
    confidence: float,
    progress: Progress,
) -> list[dict[str, Any]]:
    """A measurement for each labelled configuration and scenario, all on the same rewards."""
    totals = [runs or min(scenario.runs, _DEFAULT_RUNS) for scenario in scenarios]
    advance = progress("Simulating", len(configurations))
    rows = []
    for label, configuration in configurations.items():
        evidence = Evidence(simulator, configuration, scenarios, "evaluate")
        for share in evidence.steps_to(totals):
            advance(share, label)
        for s, scenario in enumerate(scenarios):
            name, parameters = configuration.algorithm.name, configuration.parameters
            row = measurement(
                name, parameters, scenario.name, scenario.problem, evidence.tallies[s], confidence
            )
            rows.append({"label": label, **row})
    return rows
