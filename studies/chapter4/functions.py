"""Gap and tail functions: their curves, and their effect inside two proven algorithms."""

import altair as alt
import numpy as np
import pandas as pd

from studies.chapter4.common import (
    accuracy_and_samples,
    colour,
    log_axis,
    measure,
    problem,
    rule,
    space,
)

_VARIANTS = {
    "as published": {},
    "square-root gap": {"gap_function": "polynomial"},
    "linear gap": {"gap_function": "polynomial", "gap_exponent": 1},
    "exponential gap": {"gap_function": "exponential"},
    "square tail": {"tail_stop": True},
    "linear tail": {"tail_stop": True, "tail_exponent": 1},
}


def hardness(gap: np.ndarray) -> np.ndarray:
    return np.log10(1 - np.log10(gap)) / gap**2


def curves() -> pd.DataFrame:
    pulls, gap = np.arange(1.0, 41), np.geomspace(0.01, 0.5, 18)
    lines = [
        ("pulls", "gap function", "elimination", pulls, np.sqrt(np.log(pulls + 1) / pulls)),
        (
            "pulls",
            "gap function",
            "iterated_log",
            pulls,
            np.sqrt(np.log(np.log(pulls + 2)) / pulls),
        ),
        ("pulls", "gap function", "square root", pulls, pulls**-0.5),
        ("pulls", "gap function", "linear", pulls, 1 / pulls),
        ("pulls", "gap function", "exponential", pulls, 2**-pulls),
        *(("gap", "tail function", f"exponent {x}", gap, gap**-x) for x in (1, 1.5, 1.8, 2)),
        ("gap", "difficulty", "H", gap, hardness(gap)),
    ]
    columns = ["of", "function", "label", "x", "y"]
    return pd.concat(pd.DataFrame(dict(zip(columns, line, strict=True))) for line in lines)


def draw_curves(frame: pd.DataFrame) -> alt.HConcatChart:
    panels = []
    for (of, function), own in frame.groupby(["of", "function"], sort=False):
        scale = alt.Scale(type="log" if of == "gap" else "linear", nice=False)
        x, y = alt.X("x:Q", title=of, scale=scale), alt.Y("y:Q", title=function, scale=scale)
        chart = alt.Chart(own, width=170, height=150).mark_line()
        panels.append(
            chart.encode(x, y, colour(own, "label").legend(title=None, orient="bottom", columns=2))
        )
    return alt.hconcat(*panels).resolve_scale(color="independent")


def inside() -> pd.DataFrame:
    frames = []
    for algorithm in ("successive_elimination", "lil_ucb"):
        rules = {label: rule(algorithm, **own) for label, own in _VARIANTS.items()}
        frame = measure(space(problem([2, 11, 30, 144, 4771]), rules), runs=200)
        frames.append(frame.assign(algorithm=algorithm))
    return pd.concat(frames)


def draw_inside(frame: pd.DataFrame) -> alt.VConcatChart:
    x = alt.X(**log_axis("difficulty"))
    return alt.vconcat(
        *(
            accuracy_and_samples(own, x).properties(title=algorithm)
            for algorithm, own in frame.groupby("algorithm", sort=False)
        )
    )
