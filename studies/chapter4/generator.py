"""The instances of section 4.1.1, and their core sets (definition 3.3)."""

import altair as alt
import numpy as np
import pandas as pd

import tuner
from studies.chapter4.common import PANEL, colour, log_axis, problem, space
from studies.chapter4.functions import hardness

_DIFFICULTIES, _ARMS, _INSTANCES = (2, 30, 144, 4771), (10, 100, 1000), 100


def gaps() -> pd.DataFrame:
    """Means over instances."""
    rows = []
    for difficulty in _DIFFICULTIES:
        for arms in _ARMS:
            drawn = _gaps(difficulty, arms)
            shares = np.cumsum(hardness(drawn), axis=1) / hardness(drawn).sum(axis=1)[:, None]
            core = 2 + (shares < 0.9).sum(axis=1)  # with the best arm, and the one that reaches it
            smallest, median, largest = np.quantile(drawn, [0, 0.5, 1], axis=1).mean(axis=1)
            rows.append((difficulty, arms, smallest, median, largest, core.mean() / arms))
    return pd.DataFrame(
        rows, columns=["difficulty", "arms", "smallest", "median", "largest", "core_share"]
    )


def draw_gaps(frame: pd.DataFrame) -> alt.HConcatChart:
    base = alt.Chart(frame, **PANEL).encode(
        x=alt.X(**log_axis("arms")), color=colour(frame, "difficulty")
    )
    y = alt.Y("median:Q", title="smallest, median and largest gap", scale=alt.Scale(type="log"))
    band = base.mark_area(opacity=0.2).encode(y="smallest:Q", y2="largest:Q")
    core = alt.Y("core_share:Q", title="share of arms in the core set").scale(domain=[0, 1])
    return (base.mark_line().encode(y=y) + band) | base.mark_line(point=True).encode(y=core)


def histogram() -> pd.DataFrame:
    edges, frames = np.geomspace(0.002, 1, 55), []
    for difficulty in _DIFFICULTIES:
        drawn = _gaps(difficulty, 100)
        shares = np.histogram(drawn, edges)[0] / drawn.size
        frames.append(pd.DataFrame({"difficulty": difficulty, "gap": edges[:-1], "share": shares}))
    return pd.concat(frames)


def draw_histogram(frame: pd.DataFrame) -> alt.Chart:
    return (
        alt.Chart(frame, width=590, height=130)
        .mark_area(opacity=0.5, interpolate="step-after")
        .encode(
            x=alt.X("gap:Q").scale(type="log", nice=False),
            y=alt.Y("share:Q", title="share of gaps, 100 arms", stack=None),
            color=colour(frame, "difficulty"),
        )
    )


def _gaps(difficulty: float, arms: int) -> np.ndarray:
    """A row for each instance, from the smallest gap to the largest."""
    drawn = tuner.instances(space(problem(difficulty, arms), {"heuristic": {}}), runs=_INSTANCES)
    return drawn["gap"].to_numpy().reshape(_INSTANCES, arms)[:, 1:]
