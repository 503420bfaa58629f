"""What the charts share."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import altair as alt

from tuner.views.axes import cost_ticks, ticks_around

Chart = (
    alt.Chart
    | alt.LayerChart
    | alt.HConcatChart
    | alt.VConcatChart
    | alt.ConcatChart
    | alt.FacetChart
)

INK, MUTED, ALERT = "#1f2933", "#7b8794", "#c2410c"
COLOURS = [  # Okabe and Ito's, which colour-blind readers can tell apart, and then some more
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b4c9a", "#8c6d31"),
    *("#1f2933", "#a3b500", "#999999"),
]


def table(rows: Iterable[Mapping[str, Any]]) -> alt.Chart:
    """Users' text only ever enters a chart as values here."""
    return alt.Chart({"values": [dict(row) for row in rows]})


def colour(field: str, title: str | None = None, order: Iterable[str] | None = None) -> alt.Color:
    scale = alt.Scale(range=COLOURS, domain=list(order) if order else alt.Undefined)
    return alt.Color(f"{field}:N", title=title, scale=scale, sort=None)


def entry_colour(entries: Iterable[str], shown: Iterable[str]) -> alt.Color:
    """For the field `entry`. Each of a study's `entries` has one colour in all its charts."""
    names = list(dict.fromkeys(shown))
    order = list(dict.fromkeys([*entries, *names]))
    colours = [COLOURS[order.index(name) % len(COLOURS)] for name in names]
    return alt.Color("entry:N", title=None, scale=alt.Scale(domain=names, range=colours), sort=None)


def accuracy_axis(errors: Iterable[float], title: str | None = "Accuracy") -> dict[str, Any]:
    """The options of a channel whose field is an error rate."""
    ticks = ticks_around(errors)
    return {
        "title": title,
        "scale": alt.Scale(type="log", domain=[ticks[0], ticks[-1]], nice=False, clamp=True),
        "axis": alt.Axis(values=ticks, labelExpr="format(1 - datum.value, '.6~%')"),
    }


def samples_axis(values: Iterable[float], title: str) -> dict[str, Any]:
    known = list(values)
    if min(known) < 1e-6:  # a simulator's costs may be
        return {"title": title, "scale": alt.Scale(zero=False), "axis": alt.Axis(format=".3~g")}
    low, high = min(known) / 1.15, max(known) * 1.15
    ticks = cost_ticks(low, high)
    return {
        "title": title,
        "scale": alt.Scale(type="log", domain=[low, high], nice=False, clamp=True),
        "axis": alt.Axis(values=ticks if len(ticks) > 1 else alt.Undefined, format=",.3~r"),
    }


def constraint(target: float, along: str = "y") -> alt.Chart:
    line: alt.Chart = table([{"error": 1 - target}]).mark_rule(color=ALERT, strokeDash=[6, 4])
    return line.encode(**{along: "error:Q"})


def alone(chart: Any, height: int, narrow: bool) -> Chart:
    """A study's charts come in two widths: for a page, and `narrow` for a phone."""
    result: Any = styled(chart.properties(width=290 if narrow else 600, height=height))
    if narrow:
        result.config.legend.orient, result.config.legend.direction = "bottom", "vertical"
    return cast(Chart, result)


def styled(chart: Any) -> Chart:
    result: Chart = (
        chart.configure(background="white", font="Helvetica, Arial, sans-serif")
        .configure_view(stroke=None)
        .configure_axis(
            gridColor="#edf0f2",
            domainColor=MUTED,
            tickColor=MUTED,
            labelFontSize=11,
            titleFontSize=12,
            titleFontWeight="normal",
        )
        .configure_legend(
            labelFontSize=12, labelLimit=260, symbolOpacity=1, titleFontWeight="normal"
        )
        .configure_title(fontSize=13, anchor="start", subtitleColor=MUTED)
    )
    return result
