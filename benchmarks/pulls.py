"""The speed of the compiled loops."""

import time
from functools import partial
from typing import Any

import numpy as np

import tuner
from benchmarks.common import Rows, cpu_seconds_per_pull, difficulty_30, seconds

_PULLS = 1e8
_ARMS = {"lil_ucb": [10, 1000, 100_000], "heuristic": [10, 1000, 100_000], "top_two": [10, 1000]}


def cost_of_a_pull() -> Rows:
    """CPU time per pull, in draws of numpy's standard_normal into a buffer."""
    for algorithm, sizes in _ARMS.items():
        for arms in sizes:
            space = difficulty_30(algorithm, arms, max_samples=10**8)
            yield {"algorithm": algorithm, "arms": arms} | _cost(space)


def profile_of_lil_ucb() -> Rows:
    """Where the time goes: each row adds one kind of work to the one before."""
    clear_winner = [{"family": "sparse", "arms": 10, "gap": 1}]
    staying = {"problems": clear_winner, "search": {"lil_ucb": {"lambda": 100}}}
    many = partial(difficulty_30, arms=100_000, max_samples=10**8)
    for work, space in {
        "10 arms: reward and mean": difficulty_30("uniform", search={"uniform": {"pulls": 1000}}),
        "lil_ucb's index and stopping test": staying,
        "changing arms": difficulty_30("lil_ucb"),
        "100,000 arms: instance and a pull each": many("uniform", search={"uniform": {"pulls": 1}}),
        "heuristic's trees": many("heuristic", max_samples=100_000),
        "its race (and 30% more pulls)": many("heuristic"),
    }.items():
        yield {"work": work} | _cost(space)


def _cost(space: dict[str, Any]) -> dict[str, object]:
    pull, draw = cpu_seconds_per_pull(space, _PULLS), _seconds_per_draw()
    return {"draws": pull / draw, "ns a draw": draw * 1e9}


def two_threads() -> Rows:
    """The speed of tuner.evaluate on two threads, against one."""
    for algorithm in _ARMS:
        evaluate = partial(tuner.evaluate, difficulty_30(algorithm), runs=50_000)  # over 10⁸ pulls
        one, two = (seconds(partial(evaluate, jobs=jobs)) for jobs in (1, 2))
        yield {"algorithm": algorithm, "speed-up": one / two}


def _seconds_per_draw() -> float:
    rng, buffer, fills = np.random.default_rng(0), np.empty(10_000), 1000

    def fill() -> None:
        for _ in range(fills):
            rng.standard_normal(out=buffer)

    return seconds(fill, time.process_time) / (fills * len(buffer))
