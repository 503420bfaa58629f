"""The speed of the compiled loops."""

import time
from functools import partial

import numpy as np

import tuner
from benchmarks.common import Rows, cpu_seconds_per_pull, difficulty_30, seconds

_TARGETS = {
    "lil_ucb": {10: 2, 1000: 4, 100_000: 10},
    "heuristic": {10: 3, 1000: 8, 100_000: 20},
    "top_two": {10: 5, 1000: None},
}


def cost_of_a_pull() -> Rows:
    """CPU time per pull, in draws of numpy's standard_normal into a buffer."""
    for algorithm, targets in _TARGETS.items():
        for arms, target in targets.items():
            space = difficulty_30(algorithm, arms, max_samples=10**8)
            pull, draw = cpu_seconds_per_pull(space, least_pulls=1e8), _seconds_per_draw()
            row = {"algorithm": algorithm, "arms": arms, "draws": pull / draw, "target": target}
            yield row | {"ns a pull": pull * 1e9, "ns a draw": draw * 1e9}


def two_threads() -> Rows:
    """The speed of tuner.evaluate on two threads, against one."""
    for algorithm in _TARGETS:
        evaluate = partial(tuner.evaluate, difficulty_30(algorithm), runs=20_000)
        one, two = (seconds(partial(evaluate, jobs=jobs)) for jobs in (1, 2))
        yield {"algorithm": algorithm, "speed-up": one / two, "target": 1.7}


def _seconds_per_draw() -> float:
    rng, buffer, fills = np.random.default_rng(0), np.empty(10_000), 1000

    def fill() -> None:
        for _ in range(fills):
            rng.standard_normal(out=buffer)

    return seconds(fill, time.process_time) / (fills * len(buffer))
