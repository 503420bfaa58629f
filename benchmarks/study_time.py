"""A whole study beside the release's, both on the release's heuristic.yaml."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from operator import itemgetter
from pathlib import Path

from benchmarks.common import Rows
from benchmarks.released import REPOSITORY, released

# Runs the command, and prints for how long no simulation was under way.
_METER = """
import contextlib, sys, time
from tuner.api import options
from tuner.cli import main

inner, calls = options.parallel_simulator, []

@contextlib.contextmanager
def metered(*arguments):
    with inner(*arguments) as simulate:
        def timed(batches):
            start = time.monotonic()
            outcomes = simulate(batches)
            calls.append((batches[0].stage.split()[0], start, time.monotonic()))
            return outcomes
        yield timed

options.parallel_simulator = metered
with contextlib.redirect_stdout(sys.stderr):
    main(sys.argv[1:])
print(__import__("json").dumps(calls))
"""


def against_the_release() -> Rows:
    """Seconds of `tune --space`: in all, between simulations, and simulating for each stage."""
    with released() as release, tempfile.TemporaryDirectory() as cache:
        space = release / "search_spaces/heuristic.yaml"
        for state, repeats in {"compiling": 1, "compiled": 3}.items():
            pairs = [
                [_timed(code, space, cache) for code in (release, REPOSITORY)]
                for _ in range(repeats)
            ]
            # The fastest of each, since other work on the machine can only slow one down.
            before, now = (min(runs, key=itemgetter("in all")) for runs in zip(*pairs, strict=True))
            yield {"code": f"release, {state}", **before}
            yield {"code": f"this, {state}", **now}
            yield {"code": "ratio", **{key: now[key] / before[key] for key in before}}


def _timed(code: Path, space: Path, cache: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-c", _METER, "--space", str(space), "--out", out]
        environment, start = os.environ | {"NUMBA_CACHE_DIR": cache}, time.monotonic()
        output = subprocess.check_output(
            command, cwd=code, env=environment, stderr=subprocess.DEVNULL
        )
        total, cost = (
            time.monotonic() - start,
            json.loads(Path(out, "best.json").read_text())["cost"],
        )
    calls, stages = json.loads(output), Counter[str]()
    for stage, begun, ended in calls:
        stages[stage] += ended - begun
    on_one_core = calls[-1][2] - calls[0][1] - stages.total()
    return {"cost": cost, "in all": total, "one core": on_one_core, **stages}
