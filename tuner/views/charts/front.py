"""The chart of a study's Pareto front: the cheapest rule that was found for each accuracy.

It also shows the accuracy that was required, and the rules with their untuned defaults. An entry is
one of the rules that the study searched, and each entry has its own colour and shape. A study of a
user's simulator has constraints in place of an accuracy, and gets a panel for each of the few that
come nearest to failing.
"""

from typing import Any

import altair as alt

from tuner.verdict import Point, Verdict
from tuner.views.charts import common
from tuner.views.charts.common import Chart, alone, table
from tuner.views.checks import demand, located, measure, tightest
from tuner.views.points import export_command
from tuner.views.terminal import accuracy, figure, level, settings

_TOOLTIP = ["Algorithm:N", "Cost:N", "Accuracy:N", "At least:N", "Runs:N", "Parameters:N"]


def front_chart(verdict: Verdict, narrow: bool = False, each_entry: bool = False) -> Chart | None:
    """Draw one curve through the best points of all entries, or a curve for `each_entry`.

    Return None if the study has no front yet. A `narrow` chart fits a phone.
    """
    if not (front := verdict.fronts if each_entry else verdict.front):
        return None
    if verdict.checks:
        return _of_a_simulator(verdict, front, narrow)
    points = [
        _mark(verdict, p, "certified" if p.is_winner else "tuned")
        | {"entry": p.label, "Export": export_command(verdict, p)}
        for p in front
    ]
    # An untuned algorithm takes the colour of the first entry that tunes it.
    entries = {p.algorithm: p.label for p in reversed(front)}
    untuned = [
        _mark(verdict, p, "untuned") | {"entry": entries.get(p.algorithm, p.algorithm)}
        for p in (default.point for default in verdict.defaults)
        # An accuracy of 0 is left out, as it usually means that all runs were capped.
        if p.accuracy
    ]
    marks: list[dict[str, Any]] = [*points, *untuned]

    title = verdict.words.units.capitalize()
    x = alt.X("cost:Q", **common.samples_axis([m["cost"] for m in marks], title))
    errors = [1 - verdict.target, *(mark["error"] for mark in marks)]
    y = alt.Y("error:Q", **common.accuracy_axis(errors, "Accuracy in the worst scenario"))
    names = [mark["entry"] for mark in marks]
    colour, shape = common.colour("entry", names, verdict.entries), common.shape("entry", names)
    line = table(points).mark_line(color=common.MUTED, strokeWidth=1.2, opacity=0.7).encode(x, y)
    winner = table(mark for mark in points if mark["kind"] == "certified").encode(x, y)
    # When the reader taps a point, the report's script sets `picked` to that point's export
    # command. A square is then drawn around the point that has this command.
    picked = alt.param("picked", value="")
    ring = table(points).mark_point(shape="square", size=420, color=common.ALERT, strokeWidth=2.5)
    layers = [
        common.limit_line(1 - verdict.target),
        # The line's label goes at its right end, where the front lies well above it.
        table([{"error": 1 - verdict.target, "words": f"required: {level(verdict.target)}"}])
        .mark_text(align="right", dy=10, color=common.ALERT)
        .encode(y, x=alt.value("width"), text="words:N"),
        line.encode(colour) if each_entry else line,
        # A whisker reaches from each point down to the lower confidence bound on its accuracy.
        table(points).mark_rule(strokeWidth=1.5).encode(x, y, colour, y2="most_error:Q"),
        winner.mark_point(size=330, color=common.INK, opacity=1, strokeWidth=1.5),
        winner.mark_text(align="right", dx=-10, dy=-14, fontWeight="bold").encode(text="kind:N"),
        ring.transform_filter("datum.Export == picked").encode(x, y).add_params(picked),
        table(untuned)
        .mark_point(fill="transparent", opacity=1, size=130, strokeWidth=1.5)
        .encode(x, y, colour, shape, tooltip=_TOOLTIP),
        table(points)
        .mark_point(filled=True, opacity=1, size=70)
        .encode(x, y, colour, shape, tooltip=[*_TOOLTIP, "Export:N"]),
    ]
    note = alt.Title("Open marks are untuned defaults." if untuned else "", fontWeight="normal")
    return alone(alt.layer(*layers).properties(title=note), 360, narrow)


def _of_a_simulator(verdict: Verdict, front: list[Point], narrow: bool) -> Chart:
    """Draw a panel for each constraint nearest to failing, with its measured value against cost."""
    points = [
        *((p, "certified" if p.is_winner else "other limits") for p in front),
        *((default.point, "start") for default in verdict.defaults),
    ]
    kinds = [kind for _, kind in points]
    x = alt.X("cost:Q", **common.samples_axis([p.cost for p, _ in points], verdict.words.unit))
    colour, shape = common.colour("kind", kinds), common.shape("kind", kinds)
    panels = []
    for place, check in tightest(verdict):
        rows = [
            {"cost": p.cost, "value": value, "kind": kind, "Parameters": settings(p.searched)}
            | {"Cost": figure(p.cost, verdict.words), "Measured": measure(check, value)}
            for p, kind in points
            if (value := p.values[place]) is not None
        ]
        y = (
            alt.Y("value:Q", title=None)
            .scale(zero=False, padding=14)
            .axis(format="~%" if check.is_rate else "~g", tickCount=5)
        )
        panel = alt.layer(
            common.limit_line(check.limit, "value").encode(y),
            table(rows)
            .mark_point(filled=True, opacity=1, size=90)
            .encode(x, y, colour, shape, tooltip=["Cost:N", "Measured:N", "Parameters:N"]),
            title=located(verdict, check, demand(check)),
        )
        panels.append(panel.properties(width=220 if narrow else 520, height=170))
    return common.styled(alt.vconcat(*panels))


def _mark(verdict: Verdict, point: Point, kind: str) -> dict[str, Any]:
    """Return the data of one point. The fields with capital letters are the tooltip's lines."""
    return {
        "kind": kind,
        "cost": point.cost,
        "error": common.error_of(point.accuracy, point.runs),
        "most_error": 1 - point.accuracy_low,
        "Algorithm": f"{point.label} ({kind})",
        "Cost": f"{figure(point.cost, verdict.words)} {verdict.words.units}",
        "Accuracy": accuracy(point.accuracy),
        "At least": accuracy(point.accuracy_low),
        "Runs": f"{point.runs:,}",
        "Parameters": settings(point.parameters),
    }
