"""Measures what each tuned parameter contributes, for the report.

It starts from the algorithm's defaults, and changes one parameter after another to the winner's
value.
"""

import dataclasses
from typing import Any

from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.diagnostics.baselines import measure_untuned, published
from tuner.study.result import Result

_WORK = 60_000_000  # the most simulated pulls for each step


def ablate(
    space: Space, simulator: Simulator, winner: Result, progress: Progress
) -> list[dict[str, Any]]:
    """Return a row for each step, with the changed `parameter` and the cost and accuracy after it.

    Each step keeps the changes before it. The first row is for the defaults, and its `parameter` is
    None.
    """
    # The simulation can often compute each run's probability of naming the right arm. Averaging
    # those gives the accuracy from fewer runs, and the measurement would then stop sooner. But the
    # steps differ mostly in cost, which needs all the runs. So that is turned off, and each run
    # simply counts as right or wrong.
    counted = [dataclasses.replace(scenario, is_scored=False) for scenario in space.scenarios]
    space = dataclasses.replace(space, scenarios=counted)
    candidate = published(space, winner.candidate.algorithm)
    goal = winner.candidate.configuration(space).parameters
    changes = [name for name, value in goal.items() if candidate.parameters[name] != value]
    advance = progress("Measuring each change", 1 + len(changes))
    rows = []
    for name in [None, *changes]:
        if name:
            parameters = {**candidate.parameters, name: goal[name]}
            candidate = dataclasses.replace(candidate, parameters=parameters)
        if result := measure_untuned(space, simulator, candidate, "ablation", _WORK):
            figures = {"cost": result.cost, "accuracy": result.accuracy, "runs": result.runs}
            rows.append({"parameter": name, "value": goal[name] if name else None, **figures})
        advance(1, name or "")
    return rows
