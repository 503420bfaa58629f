"""The charts of a study, which `Study.chart` and the report look up by name in `CHARTS`.

Each public function takes the study's `Verdict`, which holds its results, and whether the chart
must be `narrow` enough for a phone. It returns None if the study has no data for that chart yet.
"""

import functools
from collections.abc import Callable
from typing import Any

import altair as alt

from tuner.verdict import Verdict
from tuner.views import tables
from tuner.views.charts import common
from tuner.views.charts.common import Chart, alone, table
from tuner.views.charts.front import front_chart
from tuner.views.terminal import accuracy, figure, settings
from tuner.views.wording import Wording

# The shades go from light to dark, so that they can be told apart in a grey print.
_SHADES = {"holds": "#f0f9f5", "may hold": "#cfe6dc", "may break": "#f5b78f", "breaks": "#e8743b"}


def history(verdict: Verdict, narrow: bool = False) -> Chart | None:
    """Draw the cost of each trial of the search, and a line for the cheapest good one so far.

    A trial is good if it met the target and was not stopped early.
    """
    if not verdict.history:
        return None
    rows: list[dict[str, Any]] = []
    cheapest = None
    for trial in verdict.history:
        meets = not trial.stopped and trial.meets
        if meets and (cheapest is None or trial.cost < cheapest):
            cheapest = trial.cost
        outcome = "stopped early" if trial.stopped else "met the target" if meets else "missed it"
        rows.append(
            {"trial": trial.trial, "cost": trial.cost, "cheapest": cheapest, "entry": trial.label}
            | {"outcome": outcome, "parameters": settings(trial.searched)}
        )
    axis = _cost_axis(verdict, rows)
    base = table(rows).encode(alt.X("trial:Q", title="Trial").axis(tickMinStep=1, grid=False))
    points = base.mark_point(filled=True, size=40).encode(
        alt.Y("cost:Q", **axis),
        common.colour("entry", (row["entry"] for row in rows), verdict.entries),
        alt.Shape("outcome:N", title=None).scale(
            domain=["met the target", "missed it", "stopped early"],
            range=["circle", "triangle-down", "cross"],
        ),
        opacity=alt.condition("datum.outcome == 'stopped early'", alt.value(0.45), alt.value(1)),
        tooltip=["trial:Q", "entry:N", "outcome:N", "parameters:N"],
    )
    line = (
        base.transform_filter("isValid(datum.cheapest)")
        .mark_line(interpolate="step-after", color=common.INK)
        .encode(alt.Y("cheapest:Q", **axis))
    )
    return alone(points if cheapest is None else points + line, 260, narrow)


def stopping_times(verdict: Verdict, narrow: bool = False) -> Chart | None:
    """Draw, for each scenario, the share of the winner's runs that have stopped by each cost."""
    # The number of colours limits the curves, so only the costliest scenarios are drawn. One colour
    # is kept for the scenario in which all arms are equal, which tests for false positives.
    costliest = sorted(verdict.scenarios, key=lambda case: -case.cost)[: len(common.COLOURS) - 1]
    curves = [(case.name, case) for case in verdict.scenarios if case in costliest]
    if equal := next((case for case in verdict.cases if case.role == "false positives"), None):
        name = "nothing differs"
        if equal.traffic and equal.traffic != costliest[0].traffic:
            name += f", {equal.traffic:,} samples a {verdict.words.round}"
        curves.append((name, equal))
    rows: list[dict[str, Any]] = [
        {"scenario": name, "share": share, "cost": cost}
        for name, case in curves
        for share, cost in case.stopping_times
    ]
    if not rows:
        return None
    names = [name for name, _ in curves]
    base = table(rows).encode(
        alt.X("cost:Q", **_cost_axis(verdict, rows)),
        alt.Y("share:Q", title="Runs that have stopped").axis(format="%"),
        common.colour("scenario", names),
    )
    points = base.mark_point(filled=True, size=60, opacity=1).encode(
        common.shape("scenario", names),
        tooltip=[
            "scenario:N",
            alt.Tooltip("share:Q", format=".0%"),
            alt.Tooltip("cost:Q", format=",.0f", title=verdict.words.units),
        ],
    )
    return alone(base.mark_line().encode(order="share:Q") + points, 260, narrow)


def stress(verdict: Verdict, narrow: bool = False) -> Chart | None:
    """Draw a cell for each problem of the stress test, shaded by how the winner did on it.

    The winner "holds" if it still reaches the target accuracy, and "breaks" if it does not. "May"
    means that the runs were too few to be sure.
    """
    if not verdict.stress:
        return None
    rows = [
        {"axis": axis.name, "change": row["With"], "verdict": step.verdict}
        | {"words": f"{step.verdict}: {row['Accuracy']} ({row['Runs']} runs)"}
        for axis in verdict.stress
        for step, row in zip(axis.steps, tables.stress(Wording(verdict), axis).rows, strict=True)
    ]
    cells = table(rows).encode(alt.Y("change:N", sort=None, title=None).axis(labelLimit=300))
    fill = alt.Color("verdict:N", legend=None).scale(domain=[*_SHADES], range=[*_SHADES.values()])
    chart = cells.mark_rect(stroke="white").encode(fill) + cells.mark_text().encode(text="words:N")
    return common.styled(chart.properties(width=240, height=alt.Step(22)))


def importance(verdict: Verdict, narrow: bool = False) -> Chart | None:
    """Draw how much each searched parameter affects the cost, and how much the accuracy."""
    if not verdict.importance:
        return None
    effects = {"cost": "cost", "accuracy": "the constraints" if verdict.checks else "accuracy"}
    left, right = (
        table(sorted(verdict.importance, key=lambda row: -row["cost"]))
        .mark_bar(color=common.MUTED)
        .encode(
            alt.X(f"{field}:Q", title=f"Share of the effect on {words}").axis(
                format="%", tickCount=4
            ),
            alt.Y("parameter:N", sort=None, title=None).axis(
                labels=narrow or field == "cost", labelLimit=300
            ),
            tooltip=["parameter:N", alt.Tooltip(f"{field}:Q", format=".0%")],
        )
        for field, words in effects.items()
    )
    return common.styled(_pair(left, right, narrow).resolve_scale(x="shared"))


def ablation(verdict: Verdict, narrow: bool = False) -> Chart | None:
    """Draw cost and accuracy as the defaults change into the winner, one parameter at a time."""
    if not verdict.ablation:
        return None
    rows: list[dict[str, Any]] = [
        {
            "step": f"+ {settings({x['parameter']: x['value']})}" if x["parameter"] else "defaults",
            "cost": x["cost"],
            "error": common.error_of(x["accuracy"], x["runs"]),
            "runs": x["runs"],
            "amount": figure(x["cost"], verdict.words),
            "accuracy": accuracy(x["accuracy"]),
        }
        for x in verdict.ablation
    ]

    def panel(x: alt.X, label_field: str) -> Any:
        y = alt.Y("step:N", sort=None, title=None).axis(
            labels=narrow or label_field == "amount", labelLimit=300, grid=True, domain=False
        )
        base = table(rows).encode(x, y, tooltip=["step:N", "amount:N", "accuracy:N", "runs:Q"])
        return alt.layer(
            base.mark_circle(size=70, color=common.INK, opacity=1),
            base.mark_text(dy=-10, fontSize=10).encode(text=f"{label_field}:N"),
        ).properties(height=alt.Step(32))

    errors = [1 - verdict.target, *(row["error"] for row in rows)]
    left = panel(alt.X("cost:Q", **_cost_axis(verdict, rows)), "amount")
    right = panel(alt.X("error:Q", **common.accuracy_axis(errors)), "accuracy")
    required = common.limit_line(1 - verdict.target, along="x")
    return common.styled(_pair(left, required + right, narrow))


def _cost_axis(verdict: Verdict, rows: list[dict[str, Any]]) -> dict[str, Any]:
    return common.samples_axis([row["cost"] for row in rows], verdict.words.units.capitalize())


def _pair(left: Any, right: Any, narrow: bool) -> Any:
    """Put two panels side by side, or one above the other if the chart must be narrow."""
    left, right = (panel.properties(width=200 if narrow else 270) for panel in (left, right))
    return left & right if narrow else left | right


CHARTS: dict[str, Callable[[Verdict, bool], Chart | None]] = {
    "front": front_chart,
    "fronts": functools.partial(front_chart, each_entry=True),
    "history": history,
    "stopping_times": stopping_times,
    "stress": stress,
    "importance": importance,
    "ablation": ablation,
}
