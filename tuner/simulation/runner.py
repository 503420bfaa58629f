"""Runs batches of simulations on all cores. Results never depend on how the work is split."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import joblib
import numpy as np

from tuner.algorithms import Configuration
from tuner.hashing import seed_from
from tuner.problems.scenario import Scenario
from tuner.simulation.driver import compiled, simulate
from tuner.simulation.outcomes import Outcomes

# In pulls. Below the first, joblib's 10 ms polling costs more than a second core saves. The second
# keeps Ctrl-C quick.
_LEAST_PARALLEL_WORK = 400_000
_MOST_WORK_PER_CHUNK = 10_000_000
_CHUNKS_PER_JOB = 4


@dataclass(frozen=True)
class Batch:
    """Numbered runs of one configuration on one scenario."""

    configuration: Configuration
    scenario: Scenario
    stage: str  # each stage has seeds of its own
    runs: range
    work_per_run: float  # a guess, which only decides how the runs are split


Simulator = Callable[[Sequence[Batch]], list[Outcomes]]


@contextlib.contextmanager
def parallel_simulator(seed: int, jobs: int | None) -> Iterator[Simulator]:
    """A simulator on `jobs` threads, or on all cores."""
    workers = jobs or joblib.cpu_count()
    with joblib.Parallel(n_jobs=workers, prefer="threads", batch_size=1) as parallel:

        def run(batches: Sequence[Batch]) -> list[Outcomes]:
            work = sum(len(batch.runs) * batch.work_per_run for batch in batches)
            small = work < _LEAST_PARALLEL_WORK
            share = min(work if small else work / (_CHUNKS_PER_JOB * workers), _MOST_WORK_PER_CHUNK)
            return _run_in_chunks(batches, seed, share, joblib.Parallel(1) if small else parallel)

        yield run


def _run_in_chunks(
    batches: Sequence[Batch], seed: int, work_per_chunk: float, parallel: joblib.Parallel
) -> list[Outcomes]:
    caps = [np.array([batch.scenario.max_samples]) for batch in batches]
    owners, tasks = [], []
    for index, batch in enumerate(batches):
        compiled(batch.configuration)  # here, so that two threads do not both compile it
        key = seed_from(seed, batch.stage, batch.scenario.distribution.key)
        size = math.ceil(work_per_chunk / batch.work_per_run)
        for start in range(0, len(batch.runs), size):
            runs = batch.runs[start : start + size]
            owners.append(index)
            tasks.append(
                joblib.delayed(simulate)(
                    batch.configuration, batch.scenario, key, runs, caps[index]
                )
            )
    try:
        chunks = parallel(tasks)
    finally:
        for cap in caps:  # after an interruption, this ends the runs that are under way
            cap[0] = 0
    parts: list[list[Outcomes]] = [[] for _ in batches]
    for index, chunk in zip(owners, chunks, strict=True):
        parts[index].append(chunk)
    return [Outcomes.joined(part) for part in parts]
