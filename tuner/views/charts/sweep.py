"""The chart of `tune sweep` and `tune curve`, sized for one column of a paper.

A sweep measures rules at each value of a parameter, or of a key of the space file such as δ, the
error rate that is allowed. The chart has a panel for each scenario (kind of problem), and in it one
plot of mean samples above one of accuracy. It also draws the lower bound, which is the fewest
samples that theory allows, where that is known.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from tuner.errors import InputError
from tuner.views.charts import common, lines
from tuner.views.charts.common import Chart, table
from tuner.views.charts.lines import WIDTH
from tuner.views.frames import records
from tuner.views.measurements import Measurement, margin_of
from tuner.views.sweep import is_of_file, series_of, swept_names, tuning_notes
from tuner.views.terminal import amount, percent, spelt

Row = dict[str, Any]

# These are the heights of the plots, in pixels.
_HEIGHTS = {"samples": 170, "error": 100, "regret": 130}
_BOUND: dict[str, Any] = {"color": "black", "strokeWidth": 3.5, "opacity": 0.35}
_TARGET: dict[str, Any] = {"color": common.ALERT, "strokeWidth": 0.8}
_NOTE_WIDTH = 50  # The notes under the legend are wrapped at this many characters.
_WIDE = 20  # The x-axis is logarithmic if its largest value is over this many times its smallest.


def sweep_chart(frame: pd.DataFrame) -> Chart:
    """Draw the measurements of a sweep, with a line for each rule."""
    measurements = records(frame)
    names = swept_names(measurements[0]) if measurements else []
    if not names:
        raise InputError("These measurements do not come from a sweep.")
    names.sort(key=lambda name: name != "delta")  # The first name goes on the x-axis.
    has_rivals = len({m["label"] for m in measurements}) > 1
    places, x = _x_axis(names[0], [m[names[0]] for m in measurements])
    rows = [
        {"x": place, **_grouping(m, names[1:], has_rivals), **_figures(m)}
        for m, place in zip(measurements, places, strict=True)
    ]
    has_bound = any(row["bound"] for row in rows)
    if len({row["line"] for row in rows}) == 1 and not has_bound:
        # Each panel would have a single line, so draw the scenarios as the lines of one panel.
        rows = [row | {"line": row["panel"], "panel": row["line"]} for row in rows]

    errors = [row["error"] for row in rows]
    axes = {
        "samples": _samples_axis(rows, is_against_delta=names[0] == "delta"),
        # Of the target error rates, the axis need only show the largest. A target such as δ = 1e-5
        # lies far beyond what these runs can measure, and would squeeze the measurements into a
        # corner.
        "error": common.accuracy_axis([*errors, max(row["target"] for row in rows)]),
    }
    if "mean_regret" in frame:
        axes["regret"] = {"title": "Mean simple regret"}
    line_names = list(dict.fromkeys(row["line"] for row in rows))
    panels = [
        alt.vconcat(
            *(
                _plot([row for row in rows if row["panel"] == title], x, field, axis, line_names)
                for field, axis in axes.items()
            ),
            title=alt.Title(title, limit=WIDTH + 50),
            spacing=8,
        )
        for title in dict.fromkeys(row["panel"] for row in rows)
    ]
    guides = ({"lower bound": _BOUND} if has_bound else {}) | {"target accuracy": _TARGET}
    is_below_bound = any(row["samples"] < (row["bound"] or 0) for row in rows)
    notes = {
        "The bound is for rules that hold on every problem.": is_below_bound,
        "100% is drawn as if half a run had failed.": any(m["accuracy"] == 1 for m in measurements),
        "Some runs hit the cap, and count as failures.": any(m["capped"] for m in measurements),
    }
    said = [*tuning_notes(measurements), *(note for note, applies in notes.items() if applies)]
    legend = lines.legend(
        line_names, guides, [line for note in said for line in textwrap.wrap(note, _NOTE_WIDTH)]
    )
    return common.styled(alt.vconcat(*panels, legend, spacing=12))


def _grouping(m: Measurement, second: Sequence[str], has_rivals: bool) -> Row:
    """Return the line and the panel to which a measurement belongs.

    If two things were swept, the first is on the x-axis and `second` holds the name of the other. A
    key of the space file changes the problem, so each of its values gets a panel. Each value of a
    rule's parameter gets a line. `has_rivals` says that there are several rules, whose labels the
    lines then need.
    """
    line, panel = m["label"], series_of(m)
    for name in second:
        value = f"{name.rpartition('.')[2]} {spelt(m[name])}"
        if is_of_file(name, m):
            panel = f"{panel}, {value}"
        else:
            line = f"{line}, {value}" if has_rivals else value
    return {"line": line, "panel": panel}


def _figures(m: Measurement) -> Row:
    """Return the values that are plotted of one measurement, and the ends of their error bars."""
    error, regret = common.error_of(m["accuracy"], m["runs"]), m.get("mean_regret") or 0
    return {
        "error": error,
        # A logarithmic axis cannot reach 0, so the bar ends at a hundredth of the error rate.
        "error_low": max(1 - m["accuracy_high"], error / 100),
        "error_high": 1 - m["accuracy_low"],
        "target": 1 - m["target"],
        "samples": m["mean_samples"],
        "samples_low": max(m["mean_samples"] - margin_of(m), 1),
        "samples_high": m["mean_samples"] + margin_of(m),
        "bound": m.get("lower_bound") or None,
        "regret": regret,
        "regret_low": max(regret - margin_of(m, "mean_regret_se"), 0),
        "regret_high": regret + margin_of(m, "mean_regret_se"),
        "words": f"{percent(m['accuracy'])} right, {amount(m['mean_samples'])} samples",
    }


def _x_axis(name: str, values: list[Any]) -> tuple[list[Any], alt.X]:
    """Return the position of each swept value, and the axis. δ is drawn as ln(1/δ)."""
    title = name.removeprefix("problem.")
    if not all(type(value) in (int, float) for value in values):
        words = list(map(spelt, values))
        # Labels are slanted if they would need more than 40 characters side by side.
        angle = -30 if len(set(words)) * max(map(len, words)) > 40 else 0
        return words, alt.X("x:N", title=title, sort=None).axis(labelAngle=angle)
    if name == "delta":
        title, values = "ln(1/δ)", [-math.log(value) for value in values]
    is_log = name != "delta" and max(values) > _WIDE * min(values) > 0
    scale = alt.Scale(type="log" if is_log else "linear", zero=False, padding=10, nice=False)
    whole = all(type(value) is int for value in values)
    axis = alt.Axis(tickCount=5, tickMinStep=1 if whole else alt.Undefined)
    return values, alt.X("x:Q", title=title, scale=scale, axis=axis)


def _samples_axis(rows: Sequence[Row], is_against_delta: bool) -> dict[str, Any]:
    """Return the keywords of the y-axis for mean samples.

    Theory says that samples grow in proportion to ln(1/δ). When ln(1/δ) is on the x-axis, this axis
    is therefore linear, so that the reader can compare slopes.
    """
    if is_against_delta:
        return {"title": "Mean samples", "axis": alt.Axis(tickCount=5)}
    ends = [row[x] for row in rows for x in ("samples_low", "samples_high", "bound") if row[x]]
    return common.samples_axis(ends, "Mean samples")


def _plot(rows: list[Row], x: alt.X, field: str, axis: dict[str, Any], names: list[str]) -> Any:
    """Draw `field` against x for the lines with these `names`, with its bound or its target.

    A plot of samples also shows the lower bound, and a plot of errors the target error rate.
    """
    guides = []
    if field == "samples" and any(row["bound"] for row in rows):
        bound = table({row["x"]: row for row in rows}.values()).encode(x, y="bound:Q")
        is_one_point = len({row["x"] for row in rows if row["bound"]}) == 1
        guides = [bound.mark_tick(size=20, **_BOUND) if is_one_point else bound.mark_line(**_BOUND)]
    if field == "error":
        shown = {row["x"]: row for row in rows if row["target"] >= min(axis["scale"]["domain"])}
        target = table(shown.values()).encode(y="target:Q")
        is_constant = len({row["target"] for row in rows}) == 1
        guides = [
            target.mark_rule(**_TARGET) if is_constant else target.mark_line(**_TARGET).encode(x)
        ]
    y = alt.Y(f"{field}:Q", **axis)
    layers = lines.marks(names, table(rows).encode(x), y, f"{field}_low:Q", f"{field}_high:Q")
    return alt.layer(*guides, *layers).properties(width=WIDTH, height=_HEIGHTS[field])
