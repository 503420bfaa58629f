"""The two exponents of section 4.5, and where accuracy crosses the target along each."""

import altair as alt
import numpy as np
import pandas as pd

import tuner
from studies.chapter4.common import (
    PANEL,
    RESULTS,
    TARGET,
    accuracy_and_samples,
    log_axis,
    problem,
    rule,
    space,
    tidy,
)

_DIFFICULTIES = [2, 30, 144, 4771, 60_767, 602_060]  # gaps near 0.3, 0.1, … 0.003 and 0.001
_RUNS = 400  # the same everywhere: fewer would widen the bounds, and so move the crossings
# From the thesis's choice to the boldest:
_VALUES = {"gap_exponent": np.linspace(0.5, 1, 26), "tail_exponent": np.linspace(2, 1, 21)}


def sweeps() -> pd.DataFrame:
    content, frames = space(problem(_DIFFICULTIES), {"heuristic": rule("heuristic")}), []
    for name, values in _VALUES.items():
        key = f"heuristic.{name}"
        swept = tuner.sweep(content, key, values.round(2).tolist(), runs=_RUNS)
        frames.append(tidy(swept, key).rename(columns={key: "value"}).assign(parameter=name))
    return pd.concat(frames)


def draw_sweeps(frame: pd.DataFrame) -> alt.VConcatChart:
    return alt.vconcat(
        *(
            accuracy_and_samples(own, alt.X("value:Q", title=name).scale(zero=False), "difficulty")
            for name, own in frame.groupby("parameter")
        )
    )


def crossings() -> pd.DataFrame:
    """By the hardest difficulty, where the worst accuracy up to it first falls below the target."""
    rows = []
    for name, own in pd.read_csv(RESULTS / "exponents.csv").groupby("parameter"):
        for hardest in _DIFFICULTIES:
            worst = own[own["difficulty"] <= hardest].groupby("value", sort=False).min()
            bounds = [_crossing(worst[column]) for column in ("accuracy_low", "accuracy_high")]
            rows.append((name, hardest, _crossing(worst["accuracy"]), *sorted(bounds)))
    return pd.DataFrame(rows, columns=["parameter", "hardest", "crossing", "low", "high"])


def draw_crossings(frame: pd.DataFrame) -> alt.HConcatChart:
    panels = []
    for name, own in frame.groupby("parameter"):
        base = alt.Chart(own, **PANEL).encode(x=alt.X(**log_axis("hardest", "hardest difficulty")))
        y = alt.Y("crossing:Q", title=f"{name} at 95% accuracy").scale(
            domain=sorted(_VALUES[name][[0, -1]]), padding=8, nice=False
        )
        band = base.mark_area(opacity=0.25).encode(y="low:Q", y2="high:Q")
        choice = alt.Chart().mark_rule(strokeDash=[4, 4]).encode(y=alt.datum(_VALUES[name][0]))
        panels.append(base.mark_line(point=True).encode(y=y) + band + choice)
    return alt.hconcat(*panels)


def _crossing(accuracy: pd.Series) -> float:
    """Between two swept values, or else the end of the sweep that it lies beyond."""
    below = np.flatnonzero(accuracy < TARGET)
    if not len(below) or below[0] == 0:
        return accuracy.index[0 if len(below) else -1]
    pair = accuracy.iloc[[below[0], below[0] - 1]]
    return np.interp(TARGET, pair, pair.index)
