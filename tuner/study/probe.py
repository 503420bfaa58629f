"""What a study would cost, judged by its first trials. Nothing is stored."""

import time
from typing import Any

from tuner.errors import InputError
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.result import Result, measured
from tuner.study.stages.searching import new_trials
from tuner.study.stages.timing import SECONDS_TO_PROPOSE, OutOfTime, Stopwatch, ending_work, leader

_SECONDS = 3.0


def estimate(space: Space, simulator: Simulator) -> dict[str, Any]:
    for entry in space.entries.values():
        space.setting.prepare(entry.configuration({}))
    stopwatch, start = Stopwatch(simulator, 2 * _SECONDS), time.monotonic()
    trials: list[Result] = []
    total = space.trials
    try:
        for result, _ in new_trials(space, stopwatch.simulate):
            trials.append(result)
            stopwatch.plan(space, trials)
        total = len(trials)
    except OutOfTime:
        pass
    if not measured(trials):
        raise InputError(f"Every trial failed. {trials[-1].cause}")

    best, scale = leader(space, trials), total / len(trials)
    ending = ending_work(space, best)
    work_per_pull = max(
        s.work_of_a_run(best.candidate.configuration(space), 1) for s in space.scenarios
    )
    seconds = (time.monotonic() - start) * scale + ending * stopwatch.seconds_per_work
    return {
        "scenarios": len(space.scenarios),
        "trials": total,
        "probed_trials": len(trials),
        "pulls": round(stopwatch.pulls * scale + ending / work_per_pull),
        "seconds": round(seconds + SECONDS_TO_PROPOSE * total, 1),
    }
