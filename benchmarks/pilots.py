"""Whether a rule that was tuned on a small pilot is accurate on the truth behind it."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import tuner
from benchmarks.common import Rows

_PILOTS, _ARMS, _VIEWS, _TOLERANCE = 12, 10, 1000, 0.0005
_TRIALS, _RUNS_ON_THE_TRUTH = 25, 400


def true_accuracy() -> Rows:
    """Made-up pilots of 10 arms at 1% ± 0.1%, tuned as `--one-at-a-time --no-guard` does."""
    warnings.simplefilter("ignore", tuner.InputWarning)  # each is too small, on purpose
    rng, outcomes = np.random.default_rng(0), []
    for number in range(_PILOTS):
        rates = rng.normal(0.01, 0.001, _ARMS)
        outcomes.append(_on_the_truth(rates, rng.binomial(_VIEWS, rates)))
        print(f"pilot {number}: {outcomes[-1]}", file=sys.stderr)
    accuracies = pd.Series([outcome[0] for outcome in outcomes if outcome])
    yield {
        "pilots": _PILOTS,
        "certified": len(accuracies),
        "mean true accuracy": accuracies.mean(),
        "standard error": accuracies.sem(),
        "lowest": accuracies.min(),
        "target": 0.93,
    }


def _on_the_truth(rates: np.ndarray, clicks: np.ndarray) -> tuple[float, float] | None:
    """The winner's accuracy and samples, if the pilot has a winner."""
    with tempfile.TemporaryDirectory() as folder:
        pilot, space = Path(folder, "pilot.csv"), Path(folder, "space.yaml")
        pd.DataFrame({"arm": range(_ARMS), "clicks": clicks, "views": _VIEWS}).to_csv(
            pilot, index=False
        )
        tuner.init(pilot, output=space, tolerance=_TOLERANCE, guard=False, one_at_a_time=True)
        best = tuner.tune(space, out=Path(folder, "study"), trials=_TRIALS).best
    if best is None:
        return None
    truth = {
        "problems": [{"family": "means", "means": rates.tolist(), "rewards": "bernoulli"}],
        "search": {best["algorithm"]: {}},
        "tolerance": _TOLERANCE,
        "max_samples": best["max_samples"],
    }
    row = tuner.evaluate(truth, config=best, runs=_RUNS_ON_THE_TRUTH).iloc[0]
    return float(row["accuracy"]), float(row["mean_samples"])
