"""The charts of a study, by name. Each is None while the study has nothing for it."""

from collections.abc import Callable
from typing import Any

import altair as alt

from tuner.views.account import Account
from tuner.views.charts import common
from tuner.views.charts.common import Chart, table
from tuner.views.charts.front import front_chart
from tuner.views.error_axis import error_of
from tuner.views.terminal import amount, percent, settings

_MOST_LINES = len(common.COLOURS)


def history(study: Account) -> Chart | None:
    rows: list[dict[str, Any]] = []
    cheapest = None
    for trial in study.trials:
        if trial["cause"]:
            continue
        cost, stopped = trial["projected_cost"], trial["stopped"]
        meets = not stopped and trial["accuracy"] >= study.target
        cheapest = min(cheapest or cost, cost) if meets else cheapest
        outcome = "stopped early" if stopped else "met the target" if meets else "missed it"
        rows.append(
            {"trial": trial["trial"], "cost": cost, "cheapest": cheapest, "label": trial["label"]}
            | {"outcome": outcome, "parameters": settings(trial["searched"])}
        )
    if not rows:
        return None
    axis = common.samples_axis([row["cost"] for row in rows], "Samples (cost)")
    outcomes = ["met the target", "missed it", "stopped early"]
    base = table(rows).encode(alt.X("trial:Q", title="Trial").axis(tickMinStep=1, grid=False))
    points = base.mark_point(filled=True, size=40).encode(
        alt.Y("cost:Q", **axis),
        common.colour("label"),
        alt.Shape("outcome:N", title=None).scale(
            domain=outcomes, range=["circle", "triangle-down", "cross"]
        ),
        opacity=alt.condition("datum.outcome == 'stopped early'", alt.value(0.3), alt.value(1)),
        tooltip=["trial:Q", "label:N", "outcome:N", "parameters:N"],
    )
    line = base.transform_filter("isValid(datum.cheapest)").mark_line(
        interpolate="step-after", color=common.INK
    )
    layers = [points, *[line.encode(alt.Y("cheapest:Q", **axis))] * bool(cheapest)]
    return common.styled(alt.layer(*layers).properties(width=600, height=260))


def stopping_times(study: Account) -> Chart | None:
    if not (study.subject and (times := study.subject.stopping_times)):
        return None
    measurements = study.subject.measurements
    shown = sorted(range(len(times)), key=lambda s: -measurements[s]["mean_samples"])[:_MOST_LINES]
    rows: list[dict[str, Any]] = [
        {"scenario": measurements[s]["scenario"], "share": level / 100, "samples": samples}
        for s in sorted(shown)
        for level, samples in times[s].items()
    ]
    chart = (
        table(rows)
        .mark_line(point=True)
        .encode(
            alt.X("samples:Q", **common.samples_axis([row["samples"] for row in rows], "Samples")),
            alt.Y("share:Q", title="Runs that have stopped").axis(format="%"),
            common.colour("scenario"),
            order="share:Q",
            tooltip=[
                "scenario:N",
                alt.Tooltip("share:Q", format=".0%"),
                alt.Tooltip("samples:Q", format=","),
            ],
        )
    )
    return common.styled(chart.properties(width=540, height=260))


def stress(study: Account) -> Chart | None:
    rows = [
        {"axis": row["axis"], "change": row["change"]}
        | {"who": "the winner" if row["role"] == "winner" else f"untuned {row['algorithm']}"}
        | {"verdict": row["verdict"], "accuracy": percent(row["accuracy"], 1), "runs": row["runs"]}
        | {"scenario": row["scenario"], "samples": amount(row["mean_samples"])}
        for row in study.stress
    ]
    if not rows:
        return None
    shades = {
        "holds": "#a7d8c5",
        "may hold": "#e0f0e9",
        "may break": "#fde3cf",
        "breaks": "#f5a97f",
    }
    panels = []
    for axis in dict.fromkeys(row["axis"] for row in rows):
        cells = table(row for row in rows if row["axis"] == axis).encode(
            alt.X("change:N", sort=None, title=None).axis(
                labelAngle=0, orient="top", domain=False, ticks=False, labelLimit=120
            ),
            alt.Y("who:N", sort=None, title=None).axis(domain=False, ticks=False, minExtent=95),
            tooltip=["scenario:N", "verdict:N", "accuracy:N", "runs:Q", "samples:N"],
        )
        fill = alt.Color("verdict:N", title=None).scale(
            domain=list(shades), range=list(shades.values())
        )
        panel = cells.mark_rect(stroke="white").encode(fill) + cells.mark_text().encode(
            text="accuracy:N"
        )
        panels.append(
            panel.properties(title=axis.capitalize(), width=alt.Step(112), height=alt.Step(24))
        )
    return common.styled(alt.vconcat(*panels))


def importance(study: Account) -> Chart | None:
    rows = sorted(study.importance(), key=lambda row: -row["cost"])
    if not rows:
        return None
    panels = [
        table(rows)
        .mark_bar(color=colour)
        .encode(
            alt.X(f"{field}:Q", title=f"Share of the effect on {field}").axis(
                format="%", tickCount=4
            ),
            alt.Y("parameter:N", sort=None, title=None).axis(
                labels=field == "cost", labelLimit=240
            ),
            tooltip=["parameter:N", alt.Tooltip(f"{field}:Q", format=".0%")],
        )
        .properties(width=270)
        for field, colour in zip(("cost", "accuracy"), common.COLOURS, strict=False)
    ]
    return common.styled(alt.hconcat(*panels).resolve_scale(x="shared"))


def ablation(study: Account) -> Chart | None:
    rows: list[dict[str, Any]] = [
        {
            "step": "+ " + settings({row["parameter"]: row["value"]})
            if row["parameter"]
            else "defaults"
        }
        | {
            "cost": row["cost"],
            "error": error_of(row["accuracy"], row["runs"]),
            "runs": row["runs"],
        }
        | {"samples": amount(row["cost"]), "accuracy": percent(row["accuracy"], 1)}
        for row in study.ablation
    ]
    if not rows:
        return None

    def panel(x: alt.X, text: str, colour: str) -> Any:
        y = alt.Y("step:N", sort=None, title=None).axis(
            labels=text == "samples", labelLimit=240, grid=True
        )
        base = table(rows).encode(x, y, tooltip=["step:N", "samples:N", "accuracy:N", "runs:Q"])
        labels = base.mark_text(dy=-10, fontSize=10).encode(text=f"{text}:N")
        return (base.mark_circle(size=70, color=colour, opacity=1) + labels).properties(
            width=270, height=alt.Step(32)
        )

    target = study.target
    cost = alt.X("cost:Q", **common.samples_axis([row["cost"] for row in rows], "Samples (cost)"))
    error = alt.X("error:Q", **common.accuracy_axis([1 - target, *(row["error"] for row in rows)]))
    accuracy = panel(error, "accuracy", common.COLOURS[1]) + common.constraint(target, "x")
    return common.styled(panel(cost, "samples", common.COLOURS[0]) | accuracy)


CHARTS: dict[str, Callable[[Account], Chart | None]] = {
    "front": front_chart,
    "history": history,
    "stopping_times": stopping_times,
    "stress": stress,
    "importance": importance,
    "ablation": ablation,
}
