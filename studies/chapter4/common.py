"""The setting under which the thesis's findings appear, and the chart that most figures share."""

from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd

import tuner

RESULTS = Path(__file__).with_name("results")
TARGET = 0.95
NOISE, ASSUMED_NOISE = 0.25, 0.5
PANEL = {"width": 270, "height": 190}

_KEPT = ["runs", "wrong", "capped", "accuracy", "accuracy_low", "accuracy_high"]
_KEPT += ["mean_samples", "mean_samples_se", "median_samples"]


def problem(difficulty: float | list[float], arms: int | list[int] = 10) -> dict[str, Any]:
    return {"family": "difficulty", "difficulty": difficulty, "arms": arms, "sigma": NOISE}


def rule(algorithm: str, **parameters: object) -> dict[str, Any]:
    return {"algorithm": algorithm, "sigma": ASSUMED_NOISE, **parameters}


def space(problem: dict[str, Any], rules: dict[str, Any], cap: int = 10**8) -> dict[str, Any]:
    """Each of its bounds holds at 97.5%, so that the two make a 95% interval."""
    return {
        "problems": [problem],
        "search": rules,
        "max_samples": cap,
        "certify": {"confidence": 0.975},
    }


def measure(content: dict[str, Any], runs: int) -> pd.DataFrame:
    return tidy(tuner.evaluate(content, runs=runs), "label")


def tidy(measurements: pd.DataFrame, leading: str) -> pd.DataFrame:
    problems = pd.DataFrame(list(measurements["problem"])).filter(["difficulty", "arms"])
    return pd.concat([measurements[leading], problems, measurements[_KEPT]], axis=1)


def log_axis(field: str, title: str | None = None) -> dict[str, Any]:
    return {
        "shorthand": f"{field}:Q",
        "title": title or field.replace("_", " "),
        "scale": alt.Scale(type="log", nice=False, padding=10),
        "axis": alt.Axis(format="~s", tickCount=4),
    }


def colour(frame: pd.DataFrame, field: str) -> alt.Color:
    order = list(dict.fromkeys(frame[field].tolist()))
    legend = alt.Legend(title=None if field == "label" else field, labelLimit=300)
    return alt.Color(f"{field}:N", scale=alt.Scale(domain=order), legend=legend)


def accuracy_and_samples(
    frame: pd.DataFrame, x: alt.X, by: str = "label", samples: str = "mean_samples"
) -> alt.HConcatChart:
    """Accuracy with its interval and the target, beside the samples."""
    base = alt.Chart(frame, **PANEL).encode(x=x, color=colour(frame, by))
    lines = base.mark_line(point=alt.OverlayMarkDef(size=16))
    y = alt.Y("accuracy:Q", title="accuracy", scale=alt.Scale(zero=False, padding=6, nice=False))
    band = base.mark_area(opacity=0.15).encode(y="accuracy_low:Q", y2="accuracy_high:Q")
    target = alt.Chart().mark_rule(strokeDash=[4, 4]).encode(y=alt.datum(TARGET))
    return (lines.encode(y=y) + band + target) | lines.encode(y=alt.Y(**log_axis(samples)))
