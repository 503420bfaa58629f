"""What it costs to read a large export, and to add a day to a long log."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tuner
from benchmarks.common import Rows

_ROWS, _DAYS, _REPEATS = int(os.environ.get("ROWS", 10_000_000)), 28, 3
_RULE = {
    "format": 2,
    "algorithm": "even_split",
    "parameters": {"rounds": 1000},
    "delta": 0.05,
    "tolerance": 0.005,
    "max_samples": 10**10,
    "rounds": {"total": 6000, "name": "day"},
}
# Each is timed in a process of its own, after it has met a small file.
_TIMING = """
import json, re, sys, time, pandas, tuner.tables.formats
small, large, rule = sys.argv[1:]
job = lambda path: {}
job(small)
start, cpu = time.perf_counter(), time.process_time()
job(large)
seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())
print(json.dumps([seconds, cpu, int(peak[1]) * 1024 / 1e6]))
"""
_JOBS = {
    "pandas.read_csv": "pandas.read_csv(path)",
    "read": "tuner.tables.formats.read(path)",
    "next": "tuner.Experiment(json.loads(rule), path).peek()",
    "init": "tuner.init(path)",
}


def large_exports() -> Rows:
    """10 million rows of four columns, beside pandas.read_csv: medians of three. Linux only."""
    all_cores = {key: x for key, x in os.environ.items() if key != "OMP_NUM_THREADS"}
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        for kind in ("numbered users", "named users", "3 rows a user"):
            _export(kind, 5000).to_csv(small, index=False)
            _export(kind, _ROWS).to_csv(large, index=False)
            times = {name: [] for name in _JOBS}
            for _, (name, job) in itertools.product(range(_REPEATS), _JOBS.items()):
                words = [sys.executable, "-c", _TIMING.format(job), small, large, json.dumps(_RULE)]
                times[name].append(json.loads(subprocess.check_output(words, env=all_cores)))
            figures = {name: np.median(own, axis=0) for name, own in times.items()}
            for name, (seconds, cpu, peak) in figures.items():
                yield {
                    "export": kind,
                    "job": name,
                    "seconds": seconds,
                    "over read_csv": seconds / figures["pandas.read_csv"][0],
                    "in CPU time": cpu / figures["pandas.read_csv"][1],
                    "peak MB": peak,
                }


def _export(kind: str, rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    users = rng.permutation(rows) // (3 if kind == "3 rows a user" else 1) + 10**7
    days = pd.date_range("2026-03-02", periods=_DAYS).strftime("%F")
    return pd.DataFrame(
        {
            "date": pd.Categorical.from_codes(np.sort(rng.integers(_DAYS, size=rows)), days),
            "user_id": users if kind == "numbered users" else "u" + pd.Series(users).astype(str),
            "variant": pd.Categorical.from_codes(users % 2, ["control", "new"]),
            "converted": (rng.random(rows) < 0.05).astype(int),
        }
    )


def a_day_more() -> Rows:
    """`tell_round` with a log, around day 30 and day 300: the median of 21 days in 5 tests."""
    rng, steps = np.random.default_rng(0), {day: [] for day in range(311)}
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder:
            test = tuner.Experiment(_RULE, Path(folder, "log.csv"), arms=list("ABCD"))
            for day in steps:
                told = {x: {"successes": rng.binomial(1500, 0.05), "trials": 1500} for x in "ABCD"}
                start = time.perf_counter()
                test.tell_round(told)
                steps[day].append(time.perf_counter() - start)
    early, late = (
        1000 * statistics.median(x for day in range(middle - 10, middle + 11) for x in steps[day])
        for middle in (30, 300)
    )
    yield {"ms on day 30": early, "ms on day 300": late, "ratio": late / early}
