"""Spreads simulated runs over threads, or over the workers of a joblib backend such as Dask.

A study asks for *batches* of numbered runs, and each is cut into *chunks* for the workers. A run's
random numbers depend only on the seed, the study's stage (such as the search or the certification),
the scenario and its own number, so they are the same however the runs are split. *Work* is an
estimate of computing time. Its unit is one simulated pull of a fast rule, which takes about 20 ns.
"""

import contextlib
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import joblib
import numpy as np

from tuner.algorithms import Configuration
from tuner.hashing import seed_from
from tuner.simulation.chunks import pack, simulate, simulate_packed
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.processes import close_processes
from tuner.simulation.scenario import Scenario

# On threads, a full chunk of a compiled rule has at least this much work, which takes about 3 ms.
_LEAST_WORK_PER_THREAD = 150_000
# A chunk for a remote worker should have this much work, to outweigh a round trip of 100 ms.
_LEAST_REMOTE_WORK = 20_000_000
# Each worker gets several chunks, so that one slow chunk does not leave the others idle.
_CHUNKS_PER_REMOTE_WORKER, _CHUNKS_PER_PROCESS = 4, 2


@dataclass(frozen=True)
class Batch:
    """A request for some numbered runs of one configuration on one scenario."""

    configuration: Configuration
    scenario: Scenario
    # The stage's name is hashed into the seeds, so each stage of a study gets fresh runs.
    stage: str
    runs: range
    # This is a guess, and only decides how the runs are split and where they are sent.
    work_per_run: float
    # This marks one of many requests in quick succession. If such a request is small and its rule
    # is compiled, it is simulated on this machine even when there are remote workers.
    in_a_race: bool = False
    # This makes the calling thread play all the runs in order, without splitting them.
    is_whole: bool = False

    def prepare(self) -> None:
        self.scenario.engine.prepare(self.configuration)


# A function of this type simulates batches. It is not a user's simulator, which plays one run.
Simulator = Callable[[Sequence[Batch]], list[Outcomes]]


def stream_key(seed: int, stage: str, scenario: Scenario) -> int:
    """Return the seed from which all runs of `scenario` in this `stage` get their randomness."""
    return seed_from(seed, stage, scenario.distribution.key)


@contextlib.contextmanager
def parallel_simulator(seed: int, jobs: int | None) -> Iterator[Simulator]:
    """Provide a function that simulates batches on `jobs` workers, or on all if that is None.

    The workers are threads, unless an enclosing `joblib.parallel_config` chooses another backend.
    """
    backend = joblib.parallel.get_active_backend(prefer="threads")[0]
    asked = jobs or joblib.parallel.get_active_backend()[1] or -1
    is_remote = not getattr(backend, "supports_sharedmem", False)
    threads = backend.effective_n_jobs(asked)

    with contextlib.ExitStack() as stack:
        stack.callback(close_processes)
        remote = None
        if is_remote:
            remote = stack.enter_context(joblib.Parallel(asked, batch_size=1))
            threads = min(threads, joblib.cpu_count())
        # joblib's own threads are not used. It looks for results every 10 ms, which is longer than
        # many batches take. It also runs a single job on this thread, which must stay free to
        # notice Ctrl-C.
        pool = stack.enter_context(ThreadPoolExecutor(threads))

        def run(batches: Sequence[Batch]) -> list[Outcomes]:
            if any(batch.is_whole for batch in batches):
                return [_run_whole(batch, seed) for batch in batches]
            work = sum(len(batch.runs) * batch.work_per_run for batch in batches)
            is_compiled = all(batch.configuration.algorithm.is_compiled for batch in batches)
            is_brief = (
                is_compiled and work < _LEAST_REMOTE_WORK and all(b.in_a_race for b in batches)
            )
            # With one worker, joblib would run the jobs on this thread. The workers are counted
            # each time, because a cluster can grow or shrink.
            if remote is None or is_brief or (workers := backend.effective_n_jobs(asked)) < 2:
                # Small chunks add overhead, and large ones leave threads idle while the last one
                # finishes. The sum of both losses is least near this square root.
                balanced = math.sqrt(work / threads * _LEAST_WORK_PER_THREAD)
                share = max(balanced, _LEAST_WORK_PER_THREAD)
                if not is_compiled:
                    # The thread passes a chunk of plain Python runs on to a worker process, which
                    # adds far more overhead to each.
                    share = work / (_CHUNKS_PER_PROCESS * threads) if threads > 1 else work
                return _run_on_threads(batches, seed, share, pool)
            share = max(work / (_CHUNKS_PER_REMOTE_WORKER * workers), _LEAST_REMOTE_WORK)
            return _run_elsewhere(batches, seed, min(share, work / workers), remote)

        yield run


def _run_whole(batch: Batch, seed: int) -> Outcomes:
    key, cap = stream_key(seed, batch.stage, batch.scenario), np.array([batch.scenario.max_samples])
    return simulate(batch.configuration, batch.scenario, key, batch.runs, cap)


def _run_on_threads(
    batches: Sequence[Batch], seed: int, share: float, pool: ThreadPoolExecutor
) -> list[Outcomes]:
    # The limit on a run's samples is passed in an array, so that it can be lowered during the run.
    caps = [np.array([batch.scenario.max_samples], np.int64) for batch in batches]
    for batch in batches:
        batch.prepare()  # Compiling here keeps several threads from all doing it.
    jobs = [
        partial(
            simulate, b.configuration, b.scenario, stream_key(seed, b.stage, b.scenario), cap=cap
        )
        for b, cap in zip(batches, caps, strict=True)
    ]
    try:
        return _in_chunks(batches, jobs, share, partial(pool.map, operator.call))
    finally:
        # After an interruption, a limit of 0 ends the runs that are under way.
        for cap in caps:
            cap[0] = 0


def _run_elsewhere(
    batches: Sequence[Batch], seed: int, share: float, parallel: joblib.Parallel
) -> list[Outcomes]:
    jobs = [
        partial(
            simulate_packed,
            pack(b.configuration, b.scenario),
            stream_key(seed, b.stage, b.scenario),
        )
        for b in batches
    ]
    return _in_chunks(
        batches, jobs, share, lambda tasks: parallel(joblib.delayed(task)() for task in tasks)
    )


def _split(batch: Batch, share: float) -> list[range]:
    """Cut a batch's runs into chunks that each take about `share` of work."""
    size = math.ceil(share / batch.work_per_run)
    return [batch.runs[start : start + size] for start in range(0, len(batch.runs), size)]


def _in_chunks(
    batches: Sequence[Batch],
    jobs: Sequence[Callable[[range], Outcomes]],
    share: float,
    run_all: Callable[[list[Callable[[], Outcomes]]], Iterable[Outcomes]],
) -> list[Outcomes]:
    """Call each batch's job on each of its chunks, and return the outcomes of each batch.

    `run_all` gets the chunks of all batches at once, and returns their results in the same order.
    """
    chunks = [_split(batch, share) for batch in batches]
    results = iter(
        run_all([partial(job, runs) for job, own in zip(jobs, chunks, strict=True) for runs in own])
    )
    return [Outcomes.joined([next(results) for _ in own]) for own in chunks]
