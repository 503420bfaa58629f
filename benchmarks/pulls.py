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


def profile_of_lil_ucb() -> Rows:
    """Where its time goes with 10 arms: each row adds one kind of work to the last."""
    clear_winner = [{"family": "sparse", "arms": 10, "gap": 1}]
    staying = {"problems": clear_winner, "search": {"lil_ucb": {"lambda": 100}}}
    for work, space in {
        "reward and mean": difficulty_30("uniform", search={"uniform": {"pulls": 1000}}),
        "index and stopping test": staying,
        "changing arms": difficulty_30("lil_ucb"),
    }.items():
        pull, draw = cpu_seconds_per_pull(space, least_pulls=1e8), _seconds_per_draw()
        arms = [tuner.trace(space, run=run)["arm"].to_numpy() for run in range(20)]
        changes = np.concatenate([np.diff(own) != 0 for own in arms]).mean()
        yield {"work": work, "draws": pull / draw, "share of pulls that change arm": changes}


def two_threads() -> Rows:
    """The speed of tuner.evaluate on two threads, against one."""
    for algorithm in _TARGETS:
        evaluate = partial(tuner.evaluate, difficulty_30(algorithm), runs=50_000)  # over 10⁸ pulls
        one, two = (seconds(partial(evaluate, jobs=jobs)) for jobs in (1, 2))
        yield {"algorithm": algorithm, "speed-up": one / two, "target": 1.7}


def _seconds_per_draw() -> float:
    rng, buffer, fills = np.random.default_rng(0), np.empty(10_000), 1000

    def fill() -> None:
        for _ in range(fills):
            rng.standard_normal(out=buffer)

    return seconds(fill, time.process_time) / (fills * len(buffer))
