"""How long before it stops an algorithm already has the answer (section 4.3)."""

import altair as alt
import numpy as np
import pandas as pd

import tuner
from studies.chapter4.common import colour, log_axis, problem, rule, space

_DIFFICULTY = 11  # where lil'UCB takes about as long as in the thesis's one run
_RUNS = 400


def forced_stop() -> pd.DataFrame:
    moments, frames = np.unique(np.geomspace(10, 50_000, 60).astype(int)), []
    for algorithm in ("successive_elimination", "lil_ucb"):
        correct, running = np.zeros(len(moments)), np.zeros(len(moments))
        for run in range(_RUNS):
            first = _trace(algorithm, run)["first"].to_numpy()
            correct += first[np.minimum(moments, len(first)) - 1] == 0
            running += moments < len(first)
        shares = {"has the best arm first": correct / _RUNS, "has stopped": 1 - running / _RUNS}
        frames.append(pd.DataFrame({"label": algorithm, "pulls": moments, **shares}))
    return pd.concat(frames)


def draw_forced_stop(frame: pd.DataFrame) -> alt.Chart:
    return (
        alt.Chart(frame.melt(["label", "pulls"]), width=520, height=170)
        .mark_line()
        .encode(
            x=alt.X(**log_axis("pulls")),
            y=alt.Y("value:Q", title="share of runs"),
            color=colour(frame, "label"),
            strokeDash=alt.StrokeDash("variable:N", title=None, sort=None),
        )
    )


def one_run() -> pd.DataFrame:
    return _trace("lil_ucb", 0).drop(columns="reward")


def draw_one_run(frame: pd.DataFrame) -> alt.VConcatChart:
    ticks = alt.Chart(frame.dropna(), width=590, height=100).mark_tick(orient="vertical", size=7)
    return alt.vconcat(
        *(
            ticks.encode(
                x=alt.X("pull:Q").scale(nice=False),
                y=alt.Y(f"{field}:O", title=title).scale(domain=list(range(10))),
            )
            for field, title in [("first", "first"), ("second", "second"), ("arm", "pulled")]
        )
    )


def stable_phase() -> pd.DataFrame:
    """For each run of lil'UCB, the share of it that had passed when each thing last changed."""
    rows = []
    for run in range(_RUNS):
        trace = _trace("lil_ucb", run).fillna(-1)
        differs = (trace != trace.iloc[-1]).assign(top_two=lambda d: d["first"] | d["second"])
        last = differs.mul(trace["pull"], axis=0).max() / len(trace)
        rows.append((run, len(trace), last["first"], last["top_two"], last["arm"]))
    return pd.DataFrame(rows, columns=["run", "pulls", "first", "first and second", "pulled arm"])


def draw_stable_phase(frame: pd.DataFrame) -> alt.Chart:
    return (
        alt.Chart(frame.melt(["run", "pulls"]), width=520, height=80)
        .mark_boxplot(extent="min-max")
        .encode(
            x=alt.X("value:Q", title="share of the run after which it no longer changes"),
            y=alt.Y("variable:N", title=None, sort=None),
        )
    )


def _trace(algorithm: str, run: int) -> pd.DataFrame:
    content = space(problem(_DIFFICULTY), {algorithm: rule(algorithm)}, cap=10**6)
    return tuner.trace(content, run=run)
