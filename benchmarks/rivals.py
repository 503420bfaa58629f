"""lil'UCB at its defaults, as others would run it."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tuner
from benchmarks.common import Rows, cpu_seconds_per_pull, difficulty_30
from tuner.core.arrays import Floats

_ARMS, _SIGMA, _BETA, _DELTA, _LAMBDA = 10, 0.5, 0.5, 0.01, 2.0


def against_other_implementations() -> Rows:
    """Pulls per CPU second of lil'UCB, on difficulty 30 with 10 arms."""
    space = difficulty_30("lil_ucb", _ARMS)
    means = tuner.instances(space, runs=2000)["mean"].to_numpy().reshape(-1, _ARMS)
    ours = 1 / cpu_seconds_per_pull(space, least_pulls=1e8)
    for name, speed in [
        ("best-arm 0.1.1", _best_arm(means[:10])),
        ("numpy, 2,000 runs at once", _vectorised(means)),
    ]:
        yield {"rival": name, "its pulls/s": speed, "ours is faster by": ours / speed}


def _best_arm(means: Floats) -> float:
    """In an environment of its own, as it pins an old scipy."""
    arguments = {"confidence": 1 - _DELTA, "epsilon": 0.01, "beta": _BETA, "lambda_param": _LAMBDA}
    job = json.dumps({"means": means.tolist(), "sigma": _SIGMA, "arguments": arguments})
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [f"{folder}/bin/pip", "install", "--quiet", "best-arm==0.1.1"]
        subprocess.run(install, check=True, capture_output=True)
        script = Path(__file__).with_name("time_best_arm.py")
        return float(subprocess.check_output([f"{folder}/bin/python", script, job]))


def _vectorised(means: Floats) -> float:
    """A step pulls once in every run, updates only that arm's index, and drops finished runs."""
    rng, start = np.random.default_rng(0), time.process_time()
    pulls_so_far = np.maximum(np.arange(1_000_001), 1)
    widths = (1 + _BETA) * _SIGMA * np.sqrt(2 * np.log(np.log(pulls_so_far + 2) / _DELTA))
    widths /= np.sqrt(pulls_so_far)
    sums, counts = rng.normal(means, _SIGMA), np.ones(means.shape, np.int64)
    indices, t, pulls = sums + widths[1], _ARMS, means.size
    while len(means) and t < 1_000_000:
        chosen = np.arange(len(means)), indices.argmax(axis=1)
        total = sums[chosen] + means[chosen] + _SIGMA * rng.standard_normal(len(means))
        count = counts[chosen] + 1
        sums[chosen], counts[chosen], indices[chosen] = total, count, total / count + widths[count]
        t, pulls = t + 1, pulls + len(means)
        if not (going := count < 1 + _LAMBDA * (t - count)).all():
            means, sums, counts, indices = means[going], sums[going], counts[going], indices[going]
    return pulls / (time.process_time() - start)
