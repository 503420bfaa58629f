"""What `guard: true` costs, and whether it holds on means that its study never saw."""

import itertools
import tempfile

import tuner
from benchmarks.common import Rows
from tuner.space import load_space

_ARMS, _TOLERANCE, _RUNS = 6, 0.1, 10_000


def on_a_grid() -> Rows:
    """6 random arms, tolerance 0.1: the lowest accuracy on a grid of means, without and with it."""
    gaps = (0.0, 0.05, 0.095, 0.1005, 0.11, 0.13, 0.17, 0.25, 0.5)
    grid = [
        [1.0, *[1 - near] * count, *[1 - far] * (_ARMS - 1 - count)]
        for near, far in itertools.combinations(gaps, 2)
        for count in (0, 1, 2, 4)
    ]
    grid += [[1 - step * k for k in range(_ARMS)] for step in (0.0, 0.021, 0.034, 0.051, 0.101)]
    space = {
        "tolerance": _TOLERANCE,
        "trials": 100,
        "problems": [{"family": "random", "arms": _ARMS}],
        "search": {"heuristic": load_space("heuristic.yaml").content["search"]["heuristic"]},
    }
    distinct = map(list, dict.fromkeys(map(tuple, grid)))
    unseen = space | {"problems": [{"family": "means", "means": m} for m in distinct]}
    for guard in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            best = tuner.tune(space | {"guard": guard}, out=folder).best
        assert best
        accuracies = tuner.evaluate(unseen, config=best, runs=_RUNS, seed=1).accuracy
        yield {
            "guard": guard,
            "cost": best["cost"],
            "reported worst case": best["certificate"]["worst_case"]["accuracy"],
            "points": len(accuracies),
            "lowest on the grid": accuracies.min(),
            "below 95%": int((accuracies < 0.95).sum()),
        }
