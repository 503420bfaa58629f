"""Whole commands, each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import Rows, difficulty_30

_TIED = {"family": "means", "means": [0.5, 0.5]}  # every run reaches the cap
_SPACES = {
    "small": difficulty_30("lil_ucb"),
    "wide": difficulty_30("lil_ucb", 100_000, max_samples=10**8),
    "long": {"problems": [_TIED], "search": {"uniform": {"pulls": 10**9}}, "max_samples": 10**8},
    "easy": {"problems": [{"family": "means", "means": [1, 0]}], "search": {"heuristic": {}}},
}
_COMMANDS = {
    "--help": "--help",
    "heuristic.yaml, compiling": "--space heuristic.yaml --out cold",
    "10 arms": "evaluate --space small.yaml --runs 2",
    "100,000 arms": "evaluate --space wide.yaml --runs 2",
    "runs of 10^8 pulls": "evaluate --space long.yaml --runs 2",
    "10^7 runs": "evaluate --space easy.yaml --runs 10000000",
}

# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
start = time.monotonic()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def time_and_memory() -> Rows:
    """Wall time and peak memory of `tune`, from an empty compile cache."""
    with tempfile.TemporaryDirectory() as folder:
        for name, space in _SPACES.items():
            Path(folder, f"{name}.yaml").write_text(json.dumps(space), encoding="utf-8")
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        for name, arguments in _COMMANDS.items():
            command = [
                sys.executable,
                "-c",
                _METER,
                sys.executable,
                "-m",
                "tuner",
                *arguments.split(),
            ]
            seconds, kilobytes = subprocess.check_output(
                command, cwd=folder, env=environment
            ).split()
            yield {"job": name, "seconds": float(seconds), "MB": int(kilobytes) // 1024}
