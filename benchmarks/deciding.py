"""`tuner.decide` on made-up tests.

No look depends on later days, so one call on a long export finds what a call on each morning would.
A test that has no answer by the export's end counts as a miss.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import tuner
from benchmarks import made_up_tests as made_up
from benchmarks.common import Rows
from benchmarks.made_up_tests import KINDS, Rng

TESTS = 500
_LONG = 120  # days


def decide(export: pd.DataFrame, **options: Any) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=tuner.InputWarning):
        return tuner.decide(export, control="A", **options)


def errors(kinds: Sequence[str] = (*KINDS,), tests: int = TESTS) -> Rows:
    """How often B wins if it is no better, and if it is better by the tolerance."""
    for name in kinds:
        rng, (export, options), row = np.random.default_rng(0), KINDS[name], {}
        for lift, title in [(0, "false switches"), (1, "power")]:
            states = [_at_its_end(export(rng, lift), options) for _ in range(tests)]
            row[title] = np.mean([state["best"] == "B" for state in states])
            row[f"days at {lift}"] = np.mean([state["rounds_used"] for state in states])
        yield {"metric": name, "tests of each": tests, **row}


def _at_its_end(export: pd.DataFrame, options: dict[str, Any]) -> dict[str, Any]:
    """With late results, it is asked again on just what the last morning would have seen."""
    state = decide(made_up.as_seen_after(export, _LONG), **options)
    if not (window := options.get("window")):
        return state
    return decide(made_up.as_seen_after(export, state["rounds_used"] + window), **options)


def guardrail(tests: int = 300) -> Rows:
    """B is better by two tolerances, and slower. The limit is +5%."""
    rng = np.random.default_rng(0)
    for slower, count in [(0.051, tests), (0, tests // 3), (0.25, tests // 3)]:
        exports = (made_up.with_latency(rng, 2, slower) for _ in range(count))
        states = [decide(x, tolerance=0.05, guardrail="latency:+5%") for x in exports]
        yield {
            "slower": slower,
            "tests": count,
            **{f"{arm} wins": np.mean([x["best"] == arm for x in states]) for arm in "BA"},
            "days": np.mean([x["rounds_used"] for x in states]),
        }


def covariate(tests: int = 150) -> Rows:
    """The same tests with and without a covariate whose correlation is 0.7."""
    rng = np.random.default_rng(0)
    for lift in (0, 1):
        pairs = [
            [decide(x, tolerance=0.1, reward="value", covariate=c) for c in (None, "before")]
            for x in (made_up.with_covariate(rng, lift) for _ in range(tests))
        ]
        plain, adjusted = np.mean([[x["rounds_used"] for x in pair] for pair in pairs], axis=0)
        yield {
            **{"lift": lift, "tests": tests, "days": plain, "with it": adjusted},
            "saved": 1 - adjusted / plain,
            "right with it": np.mean([x["best"] == "AB"[lift] for _, x in pairs]),
        }


def days_left(tests: int = 60) -> Rows:
    """Asked after days 2 and 12 of tests at 4.5%, which follow the advice on the split."""
    rng = np.random.default_rng(0)
    for arms, traffic in [(2, 2000), (4, 6000)]:
        for lift in (0, 0.5, 1):
            rates, found = [0.045, 0.045 + 0.005 * lift] + [0.045] * (arms - 2), []
            for _ in range(tests):
                export, length = _following_the_advice(rng, rates, traffic)
                for day in (day for day in (2, 12) if day < length):
                    left = decide(export[export.day <= day], tolerance=0.005)["days_left"]
                    found += [[length - day > x for x in left.values()]] if left else []
            passed = dict(zip(("past the median", "past p90"), np.mean(found, axis=0), strict=True))
            yield {"arms": arms, "lift": lift, "tests": tests, "forecasts": len(found), **passed}


def _following_the_advice(
    rng: Rng, rates: Sequence[float], traffic: int
) -> tuple[pd.DataFrame, int]:
    export, since = made_up.daily_totals(rng, rates, traffic, range(1, _LONG)), 0
    while True:
        state = decide(export, tolerance=0.005)
        out = {x["arm"]: x["dropped_in"] or _LONG for x in state["estimates"]}
        if (since := min(day for day in out.values() if day > since)) >= state["rounds_used"]:
            return export, state["rounds_used"]
        running = "".join(arm for arm, day in out.items() if day > since)
        later = made_up.daily_totals(rng, rates, traffic, range(since + 1, _LONG), running)
        export = pd.concat([export[export.day <= since], later])


def morning() -> Rows:
    """A whole `tune decide --report` while the test goes on, the best of two."""
    rng = np.random.default_rng(0)
    rows, in_b = made_up.users(rng, 1_000_000, 5)
    rows.insert(0, "user_id", "u" + rng.permutation(len(rows)).astype(str))
    rows["day"] = pd.Timestamp("2026-03-01") + pd.to_timedelta(rows.day, "D")
    rows["revenue"] = ((rng.random(len(in_b)) < 0.03) * rng.lognormal(3, 1, len(in_b))).round(2)
    totals = made_up.daily_totals(rng, [0.045] * 4, 6000, range(1, 11))
    cases = {
        "daily totals": (totals, []),
        "5 million users": (rows, []),
        "with a covariate": (rows.assign(before=rng.poisson(2, len(rows))), ["--covariate=before"]),
    }
    with tempfile.TemporaryDirectory() as folder:
        for k, (name, (frame, options)) in enumerate(cases.items()):
            _write(frame, path := Path(folder, f"{k}.csv"))
            command = [sys.executable, "-m", "tuner", "decide", path, "--report", f"{path}.html"]
            command += ["--control=A", "--tolerance=10%", *options]
            seconds, cpu = np.min([_timed(command) for _ in range(2)], axis=0)
            yield {"export": name, "seconds": seconds, "CPU seconds": cpu}


def _write(frame: pd.DataFrame, path: Path) -> None:
    dates = frame.select_dtypes("datetime").columns
    frame = frame.astype({"variant": str} | dict.fromkeys(dates, "date32[pyarrow]"))
    table = pa.Table.from_pandas(frame, preserve_index=False)
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))


def _timed(command: list[Any]) -> tuple[float, float]:
    start, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before
