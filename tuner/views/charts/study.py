"""The charts of a study, by name. Each is None while the study has nothing for it."""

from collections.abc import Callable
from typing import Any

import altair as alt

from tuner.views.account import Account
from tuner.views.charts import common
from tuner.views.charts.common import Chart, table
from tuner.views.charts.front import front_chart, fronts_chart
from tuner.views.charts.layout import alone, pair
from tuner.views.comparison import unit_of
from tuner.views.error_axis import error_of
from tuner.views.measurements import accuracy_in_words
from tuner.views.terminal import amount, percent, settings

_MOST_LINES = len(common.COLOURS)
_SHADES = {"holds": "#a7d8c5", "may hold": "#e0f0e9", "may break": "#fde3cf", "breaks": "#f5a97f"}
_ON_A_SHADE = "#111111"  # not the ink, which a dark page turns light


def history(study: Account, narrow: bool = False) -> Chart | None:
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
    return alone(alt.layer(*layers), 260, narrow)


def stopping_times(study: Account, narrow: bool = False) -> Chart | None:
    if not (study.subject and (times := study.subject.stopping_times)):
        return None
    own, unit = study.subject.own, unit_of(study)
    shown = sorted(range(len(own)), key=lambda s: -own[s]["mean_samples"])[: _MOST_LINES - 1]
    names = {s: own[s]["scenario"] for s in sorted(shown)}
    roles = [m.get("role") for m in study.subject.measurements]
    if "false positives" in roles:
        names[roles.index("false positives")] = "nothing differs"
    rows: list[dict[str, Any]] = [
        {"scenario": name, "share": level / 100, "cost": samples / unit.samples}
        for s, name in names.items()
        for level, samples in times[s].items()
    ]
    axis = common.samples_axis([row["cost"] for row in rows], unit.name.capitalize())
    chart = (
        table(rows)
        .mark_line(point=True)
        .encode(
            alt.X("cost:Q", **axis),
            alt.Y("share:Q", title="Runs that have stopped").axis(format="%"),
            common.colour("scenario"),
            order="share:Q",
            tooltip=[
                "scenario:N",
                alt.Tooltip("share:Q", format=".0%"),
                alt.Tooltip("cost:Q", format=",.0f", title=unit.name),
            ],
        )
    )
    return alone(chart, 260, narrow)


def stress(study: Account, narrow: bool = False) -> Chart | None:
    rows = [
        {"axis": row["axis"], "change": row["change"], "verdict": row["verdict"]}
        | {"who": "winner" if row["role"] == "winner" else row["algorithm"]}
        | {"accuracy": accuracy_in_words(row, 1), "runs": row["runs"]}
        | {"scenario": row["scenario"], "samples": amount(row["mean_samples"])}
        for row in study.stress
    ]
    if not rows:
        return None
    fill = alt.Color("verdict:N", title=None).scale(domain=list(_SHADES), range=[*_SHADES.values()])
    columns = list(dict.fromkeys(row["who"] for row in rows))
    plain: dict[str, Any] = {"domain": False, "ticks": False}
    panels = []
    for axis in dict.fromkeys(row["axis"] for row in rows):
        cells = table(row for row in rows if row["axis"] == axis).encode(
            alt.X("who:N", sort=columns, title=None).axis(
                labelAngle=0, orient="top", labels=len(columns) > 1, labelLimit=76, **plain
            ),
            alt.Y("change:N", sort=None, title=None).axis(minExtent=85, **plain),
            tooltip=["scenario:N", "verdict:N", "accuracy:N", "runs:Q", "samples:N"],
        )
        # In bold where it breaks, which a grey print would not show by the shade.
        figures = [
            cells.transform_filter(f"datum.verdict {test} 'breaks'")
            .mark_text(color=_ON_A_SHADE, fontWeight="bold" if test == "==" else "normal")
            .encode(text="accuracy:N")
            for test in ("==", "!=")
        ]
        panel = alt.layer(
            cells.mark_rect(stroke="white").encode(fill.legend(orient="top")), *figures
        )
        panels.append(
            panel.properties(title=axis.capitalize(), width=alt.Step(78), height=alt.Step(22))
        )
    across = (2 if narrow else 4) - (len(columns) > 1)
    return common.styled(alt.concat(*panels, columns=across, spacing=14))


def importance(study: Account, narrow: bool = False) -> Chart | None:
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
                labels=narrow or field == "cost", labelLimit=300
            ),
            tooltip=["parameter:N", alt.Tooltip(f"{field}:Q", format=".0%")],
        )
        for field, colour in zip(("cost", "accuracy"), common.COLOURS, strict=False)
    ]
    return common.styled(pair(panels[0], panels[1], narrow).resolve_scale(x="shared"))


def ablation(study: Account, narrow: bool = False) -> Chart | None:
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
            labels=narrow or text == "samples", labelLimit=300, grid=True
        )
        base = table(rows).encode(x, y, tooltip=["step:N", "samples:N", "accuracy:N", "runs:Q"])
        labels = base.mark_text(dy=-10, fontSize=10).encode(text=f"{text}:N")
        return (base.mark_circle(size=70, color=colour, opacity=1) + labels).properties(
            height=alt.Step(32)
        )

    target = study.target
    cost = alt.X("cost:Q", **common.samples_axis([row["cost"] for row in rows], "Samples (cost)"))
    error = alt.X("error:Q", **common.accuracy_axis([1 - target, *(row["error"] for row in rows)]))
    accuracy = panel(error, "accuracy", common.COLOURS[1]) + common.constraint(target, "x")
    return common.styled(pair(panel(cost, "samples", common.COLOURS[0]), accuracy, narrow))


CHARTS: dict[str, Callable[[Account, bool], Chart | None]] = {
    "front": front_chart,
    "fronts": fronts_chart,
    "history": history,
    "stopping_times": stopping_times,
    "stress": stress,
    "importance": importance,
    "ablation": ablation,
}
