"""The colours, axes and styles that all charts share.

An accuracy is plotted as its error rate (1 − accuracy) on a logarithmic axis, so that 99% and 99.9%
lie well apart. The axis is turned upside down and labelled with accuracies, so the reader still
sees accuracy rising.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, cast

import altair as alt

Chart = (
    alt.Chart
    | alt.LayerChart
    | alt.HConcatChart
    | alt.VConcatChart
    | alt.ConcatChart
    | alt.FacetChart
)

INK, MUTED, ALERT = "#1f2933", "#7b8794", "#c2410c"  # near black, grey, and dark orange
# The first six colours are from Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = [
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b4c9a", "#8c6d31"),
    *("#1f2933", "#a3b500", "#999999"),
]
# Lines cycle through 8 shapes of point and 7 patterns of dashes, so the first 56 lines all have
# different combinations of the two.
SHAPES = [
    *("circle", "square", "triangle-up", "diamond"),
    *("cross", "triangle-down", "triangle-left", "triangle-right"),
]
DASHES: list[list[float]] = [
    [1, 0],
    [6, 3],
    [1.5, 2],
    [8, 2, 1.5, 2],
    [3, 3],
    [12, 3],
    [6, 2, 1.5, 2, 1.5, 2],
]

_ERROR_TICKS = [
    *(1, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002),
    *(10.0**-k for k in range(3, 9)),
]


def table(rows: Iterable[Mapping[str, Any]]) -> alt.Chart:
    """Return a chart of these rows, as yet without marks (points, lines or bars).

    Users' text must enter a chart only as values in such rows. As the name of a field, or inside an
    expression, Vega, the library that renders the chart, would interpret it as code.
    """
    return alt.Chart({"values": [dict(row) for row in rows]})


def colour(field: str, shown: Iterable[str], order: Iterable[str] = ()) -> alt.Color:
    """Give each value of `field` that is `shown` a colour of its own.

    The values in `order` get the first colours, whether they are shown or not. So a rule keeps its
    colour in all the charts of a study, if each of them passes the study's rules as the `order`.
    """
    names = list(dict.fromkeys(shown))
    ranking = list(dict.fromkeys([*order, *names]))
    colours = [COLOURS[ranking.index(name) % len(COLOURS)] for name in names]
    return alt.Color(f"{field}:N", title=None, sort=None).scale(domain=names, range=colours)


def shape(field: str, shown: Iterable[str]) -> alt.Shape:
    """Give each value that is `shown` a shape too, for readers who cannot tell colours apart."""
    names = list(dict.fromkeys(shown))
    return alt.Shape(f"{field}:N", title=None, sort=None).scale(domain=names, range=SHAPES)


def error_of(accuracy: float, runs: int) -> float:
    """Return the error rate to plot.

    A logarithmic axis has no 0. So if none of the `runs` failed, half a run counts as failed.
    """
    return 1 - accuracy if accuracy < 1 else 0.5 / runs


def accuracy_axis(errors: list[float], title: str | None = "Accuracy") -> dict[str, Any]:
    """Return the keywords of an `alt.X` or `alt.Y` whose field holds these error rates."""
    # The axis runs from the first tick above all the errors to the first tick below them.
    above = min((t for t in _ERROR_TICKS if t > max(errors) * 1.001), default=1)
    below = max((t for t in _ERROR_TICKS if t < min(errors) * 0.999), default=_ERROR_TICKS[-1])
    # On a long axis, the label of 0.3 would have no room between those of 0.5 and 0.2.
    has_room = math.log10(above / below) < 2 or above == 0.3
    ticks = [t for t in _ERROR_TICKS if below <= t <= above and (has_room or t != 0.3)]
    return {
        "title": title,
        "scale": alt.Scale(type="log", domain=[above, below], nice=False, clamp=True),
        "axis": alt.Axis(values=ticks, labelExpr="format(1 - datum.value, '.6~%')"),
    }


def samples_axis(values: Iterable[float], title: str) -> dict[str, Any]:
    """Return the keywords of an `alt.X` or `alt.Y` whose field holds these costs.

    The axis is logarithmic if the costs are positive and span a factor of about 3 or more.
    """
    known = list(values)
    low, high = min(known) / 1.15, max(known) * 1.15  # This keeps the marks off the axis's ends.
    if low < 1e-6 or high < 4 * low:
        room = (max(known) - min(known) or abs(known[0]) or 1) / 15
        ends = [min(known) - room, max(known) + room]
        return {"title": title, "scale": alt.Scale(domain=ends, zero=False, nice=False, clamp=True)}
    # The wider the range, the fewer ticks each power of ten gets.
    steps = (1,) if high > 3000 * low else (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 5, 7)
    ticks = [step * 10**k for k in range(-6, 13) for step in steps if low <= step * 10**k <= high]
    return {
        "title": title,
        "scale": alt.Scale(type="log", domain=[low, high], nice=False, clamp=True),
        "axis": alt.Axis(values=ticks, format=",.3~r"),
    }


def limit_line(value: float, field: str = "error", along: str = "y") -> alt.Chart:
    """Return a dashed line at the `value` that a constraint allows, on the axis `along`."""
    line: alt.Chart = table([{field: value}]).mark_rule(color=ALERT, strokeDash=[6, 4])
    return line.encode(**{along: f"{field}:Q"})


def alone(chart: Any, height: int, narrow: bool) -> Chart:
    """Size and style a chart of one panel. A `narrow` one fits a phone, with its legend below."""
    result: Any = styled(chart.properties(width=290 if narrow else 600, height=height))
    if narrow:
        result.config.legend.orient, result.config.legend.direction = "bottom", "vertical"
    return cast(Chart, result)


def styled(chart: Any) -> Chart:
    """Apply the fonts and colours of all our charts. Altair allows that only on a whole chart."""
    return cast(
        Chart,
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
        .configure_axisQuantitative(labelOverlap="greedy", labelSeparation=6, labelFlush=False)
        .configure_legend(
            labelFontSize=12, labelLimit=260, symbolOpacity=1, titleFontWeight="normal"
        )
        .configure_title(fontSize=13, anchor="start", subtitleColor=MUTED),
    )
