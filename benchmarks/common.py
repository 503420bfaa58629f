"""Clocks, and the problem that most benchmarks share."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tuner.simulation.chunks import simulate
from tuner.space import load_space

Rows = Iterator[dict[str, object]]


def difficulty_30(algorithm: str, arms: int = 10, **settings: object) -> dict[str, Any]:
    problem = {"family": "difficulty", "arms": arms, "difficulty": 30}
    return {"problems": [problem], "search": {algorithm: {}}, **settings}


def seconds(job: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    """The best of three, since other work on the machine can only slow one down."""
    times = []
    for _ in range(3):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def cpu_seconds_per_pull(content: dict[str, Any], least_pulls: float) -> float:
    """On one core, over whole runs of the space's only algorithm and scenario."""
    space = load_space(content)
    (scenario,), (entry,) = space.scenarios, space.entries.values()
    configuration = entry.configuration({})
    space.setting.prepare(configuration)
    cap, pulls, runs, start = np.array([scenario.max_samples]), 0, range(1), time.process_time()
    while pulls < least_pulls:
        pulls += int(simulate(configuration, scenario, 0, runs, cap).samples.sum())
        still_needed = int((least_pulls - pulls) * runs.stop / pulls) + 1
        runs = range(runs.stop, runs.stop + min(still_needed, 4 * runs.stop))
    return (time.process_time() - start) / pulls
