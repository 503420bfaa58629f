"""The five contextual algorithms side by side. It redraws the picture in docs/benchmarks.md."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd
from sklearn.datasets import load_digits

import tuner
from benchmarks.common import Rows

_PICTURE = Path(__file__).parents[1] / "docs/images/contextual.png"
_ALGORITHMS = [
    "contextual_gap",
    "kernel_ucb",
    "kernel_thompson",
    "epsilon_greedy",
    "contextual_uniform",
]
_BUDGETS, _BUDGET_SHOWN, _RUNS = [100, 200, 400, 700, 1000, 1400], 1000, 40


def against_budget() -> Rows:
    """Mean simple regret after 1,000 pulls, over 40 runs, with one kernel for all five."""
    charts = []
    for name, problem, kernel in _problems():
        regrets, pulls = [], []
        for algorithm in _ALGORITHMS:
            search = {algorithm: {**kernel, "budget": _BUDGET_SHOWN}}
            space = {"problems": [problem], "search": search}
            swept = tuner.sweep(space, f"{algorithm}.budget", _BUDGETS, runs=_RUNS)
            regrets.append(swept.assign(budget=_BUDGETS))
            arms = pd.concat(tuner.trace(space, run=run) for run in range(_RUNS))["arm"]
            counts = (arms.value_counts() / _RUNS).rename("pulls").reset_index()
            pulls.append(counts.assign(algorithm=algorithm))
        curves = pd.concat(regrets)[["algorithm", "budget", "mean_regret"]]
        charts.append(_draw(curves, pd.concat(pulls)).properties(title=name))
        shown = curves[curves["budget"] == _BUDGET_SHOWN]
        yield {"problem": name, **dict(zip(shown["algorithm"], shown["mean_regret"], strict=True))}
    alt.vconcat(*charts).configure_axis(gridColor="#edf0f2").save(_PICTURE, scale_factor=1.3)


def _problems() -> Iterator[tuple[str, dict[str, Any], dict[str, float]]]:
    yield "sine", {"family": "sine", "arms": 20}, {"gamma": 30, "regularization": 0.01}
    with tempfile.TemporaryDirectory() as folder:
        digits, path = load_digits(as_frame=True), Path(folder, "digits.csv")
        digits.frame.to_csv(path, index=False)
        keys = {"path": str(path), "features": digits.feature_names, "label": "target"}
        # One over the number of features is the usual gamma for standardised data.
        yield "digits", {"family": "data", **keys}, {"gamma": 1 / 64, "regularization": 0.01}


def _draw(curves: pd.DataFrame, pulls: pd.DataFrame) -> alt.HConcatChart:
    def lines(frame: pd.DataFrame, x: alt.X, y: alt.Y) -> alt.Chart:
        colour = alt.Color("algorithm:N", title=None, scale=alt.Scale(domain=_ALGORITHMS))
        return alt.Chart(frame, width=270, height=190).mark_line(point=True).encode(x, y, colour)

    regret = alt.Y("mean_regret:Q", title="mean simple regret").scale(type="log")
    by_arm = alt.Y("pulls:Q", title=f"mean pulls, of {_BUDGET_SHOWN:,}")
    arm = alt.X("arm:O").axis(labelAngle=0)
    return lines(curves, alt.X("budget:Q"), regret) | lines(pulls, arm, by_arm)
