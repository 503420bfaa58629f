"""Where the winner stops holding: its accuracy on problems that it was not tuned for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tuner.algorithms import ALGORITHMS, Configuration, configure
from tuner.errors import SimulationError
from tuner.progress import Progress
from tuner.schema import Mistake
from tuner.settings.base import Neighbour
from tuner.simulation.evidence import Evidence
from tuner.simulation.measurement import measurement
from tuner.simulation.runner import Simulator
from tuner.simulation.scenario import Scenario
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.space.fit import misfit
from tuner.space.scenarios import scenario_like
from tuner.study.budgeted import work_of
from tuner.study.result import Result

Row = dict[str, Any]  # a measurement, with its `axis`, `change`, `role` and `verdict`

_SURE = 0.95


@dataclass(frozen=True)
class Thoroughness:
    work: float  # for each problem and configuration; more in a costly study
    runs_per_failure: float  # the runs are this over δ
    is_quick: bool  # if so, only the winner runs, and only until an axis breaks it


QUICK, FULL = Thoroughness(1e7, 40, True), Thoroughness(1e8, 200, False)


def stress_test(
    space: Space, simulator: Simulator, winner: Result, depth: Thoroughness, progress: Progress
) -> list[Row]:
    weakest_first = sorted(winner.tallies, key=lambda s: winner.tallies[s].accuracy)
    axes = space.setting.neighbours([space.scenarios[s] for s in weakest_first])
    contenders = {"winner": winner.candidate.configuration(space)}
    if not depth.is_quick:
        contenders["untuned"] = configure(ALGORITHMS[space.setting.rival], {}, space.context)
    work = depth.work * max(1.0, work_of(space, winner) / 1e9)
    advance = progress("Stress testing", len(axes) * len(contenders))
    rows: list[Row] = []
    for axis, steps in axes.items():
        for role, configuration in contenders.items():
            for step, scenario in _runnable(steps, configuration):
                runs = depth.runs_per_failure / space.delta / space.setting.stress_worth
                evidence = Evidence(simulator, configuration, [scenario], "stress")
                try:
                    evidence.extend({0: evidence.runs_within(work, [round(runs)])[0]})
                except SimulationError:
                    break
                tally = evidence.tallies[0]
                name, parameters = configuration.algorithm.name, configuration.parameters
                rows.append(
                    {"axis": axis, "change": step.change, "role": role}
                    | {"verdict": verdict(tally, space.target), "departs_from": step.base.name}
                    | measurement(
                        name, parameters, scenario.name, step.problem, tally, space.confidence
                    )
                )
                is_spent = tally.runs < 10  # the next one would cost more, and tell less
                if is_spent or (depth.is_quick and rows[-1]["verdict"] == "breaks"):
                    break
            advance(1, axis)
    return rows


def verdict(tally: Tally, target: float) -> str:
    low, high = tally.likely_accuracy(_SURE)
    if tally.accuracy >= target:
        return "holds" if low >= target else "may hold"
    return "breaks" if high < target else "may break"


def _runnable(
    steps: list[Neighbour], configuration: Configuration
) -> Iterator[tuple[Neighbour, Scenario]]:
    for step in steps:
        try:
            scenario = scenario_like(step.base, step.problem)
        except Mistake:  # such as a rate below 0
            continue
        if not misfit(configuration, scenario):
            yield step, scenario
