"""`tuner.pick`: how busy it keeps its jobs, its own work, and its start."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tuner
from benchmarks.common import Rows
from benchmarks.live_rounds import made_up_table

_FIRST_CALL = (
    "import tuner; tuner.pick(['a', 'b', 'c'], range(200), lambda c, k: k % 10 < ord(c) - 92, "
    "log='scores.csv', jobs=8, progress=False)"
)


def busy_jobs() -> Rows:
    """Calls of 50 ms on average with 16 jobs, beside the calls of one job."""
    rng = np.random.default_rng(0)
    for arms, items, spread in [(30, 300, 0), (30, 300, 0.5), (12, 1000, 0), (4, 300, 0)]:
        table = made_up_table(rng, arms, items)
        waits = 0.05 * rng.lognormal(-(spread**2) / 2, spread, table.shape)
        alone = tuner.pick(range(arms), range(items), table.item, progress=False)

        def score(arm: int, item: int, table=table, waits=waits) -> float:
            time.sleep(waits[arm, item])
            return table.item(arm, item)

        with tempfile.TemporaryDirectory() as folder:
            start, log = time.perf_counter(), Path(folder, "scores.csv")
            state = tuner.pick(range(arms), range(items), score, jobs=16, log=log, progress=False)
            seconds = time.perf_counter() - start
        yield {
            **{"candidates": arms, "items": items, "spread of log time": spread},
            **{"calls": state["calls"], "of one job's": state["calls"] / alone["calls"]},
            "busy": state["calls"] * 0.05 / seconds,
        }


def own_work() -> Rows:
    """200 candidates on 10,000 items, with a log and calls that take no time."""
    table = made_up_table(np.random.default_rng(0), 200, 10_000)
    tuner.pick(range(2), range(9), table.item, progress=False)  # so that compiling is not timed
    for jobs in (1, 16):
        with tempfile.TemporaryDirectory() as folder:
            options = {"jobs": jobs, "log": Path(folder, "scores.csv"), "progress": False}
            start, cpu = time.perf_counter(), time.process_time()
            calls = tuner.pick(range(200), range(10_000), table.item, **options)["calls"]
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        yield {
            **{"jobs": jobs, "calls": calls},
            **{"ms a call": 1000 * seconds / calls, "CPU ms a call": 1000 * cpu / calls},
        }


def start_up() -> Rows:
    """A whole small job in a new process: with nothing compiled, and then again."""
    with tempfile.TemporaryDirectory() as folder:
        root = str(Path(__file__).parents[1])
        environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": root}
        for turn in ("first", "later"):
            Path(folder, "scores.csv").unlink(missing_ok=True)
            start, cpu = time.perf_counter(), sum(os.times()[2:4])
            command = [sys.executable, "-c", _FIRST_CALL]
            subprocess.run(command, cwd=folder, env=environment, check=True)
            seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - cpu
            yield {"run": turn, "seconds": seconds, "CPU seconds": cpu}
