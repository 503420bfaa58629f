"""Draws the charts on the page of an experiment in rounds.

The page's template calls each public function by its name, always with the same three arguments.
`words` holds the experiment's results with their wording, and `course` each arm's figures after
each round. Every chart is drawn twice, once `narrow` for a phone. Differences are from the
reference arm, which is the control, or the leader if there is no control.
"""

import math
from collections.abc import Sequence
from typing import Any

import altair as alt

from tuner.decision import Estimate
from tuner.naming import short
from tuner.views.charts.common import COLOURS, INK, MUTED, Chart, styled, table
from tuner.views.live.wording import DecisionWording

Course = Sequence[dict[str, Any]]  # A course has each arm's figures after each round.

_MOST_POINTS = 300  # A line with more points than this is thinned out.
# An axis cuts off an interval that is over this many times as wide as the narrowest one, or as
# twice the tolerance if that is more. Otherwise the wide interval of an arm that left early would
# squeeze all the others.
_WIDEST = 4
_FATES = {"chosen": COLOURS[2], "control": INK, "running": COLOURS[0], "dropped": MUTED}
_FATE = alt.Color(
    "fate:N", scale=alt.Scale(domain=[*_FATES], range=[*_FATES.values()]), legend=None
)
_ARM = alt.Y("arm:N", title=None, sort=None, axis=alt.Axis(labelLimit=130, ticks=False))


def differences(words: DecisionWording, course: Course, narrow: bool) -> Chart:
    """Draw each arm's difference from the reference as a dot, on the bar of its interval."""
    rows = [_point(words, row, row) for row in words.compared]
    base, x = table(rows).encode(_ARM, _FATE), alt.X("low:Q", **_gap_axis(words, []))
    chart = alt.layer(
        table([{"low": 0}]).mark_rule(color=INK).encode(x),
        base.mark_rule(strokeWidth=4, clip=True).encode(x, x2="high:Q"),
        base.mark_circle(size=130, opacity=1).encode(x="gap:Q"),
    )
    return styled(chart.properties(width=210 if narrow else 600, height=32 * len(rows)))


def courses(words: DecisionWording, course: Course, narrow: bool) -> Chart:
    """Draw each arm's difference round by round, for as long as both it and the reference ran."""
    ends = {point["arm"]: point["round"] for point in course}
    shared = [point for point in course if point["round"] <= ends[words.reference]]
    own = [[_point(words, row, x) for x in _thinned(shared, row)] for row in words.compared]
    rounds = alt.Scale(domain=[course[0]["round"] - 0.25, course[-1]["round"] + 0.25], nice=False)
    ticks = alt.Axis(format="d", tickMinStep=1, tickCount=min(max(course[-1]["round"] - 1, 1), 6))
    x = alt.X("round:Q", title=words.unit.capitalize(), scale=rounds, axis=ticks)
    # The shaded band around a line is a confidence sequence, and so may be wider than the arm's
    # final interval. So the axis also makes room for the last point of the narrowest band.
    lasts = sorted((line[-1] for line in own if line), key=lambda x: x["high"] - x["low"])
    shown = [point["gap"] for line in own for point in line]
    y = alt.Y(
        "gap:Q", **_gap_axis(words, shown + [x[k] for x in lasts[:1] for k in ("low", "high")])
    )
    points = table(point for line in own for point in line)
    base = points.encode(x, _FATE)
    panel = alt.layer(
        base.mark_area(opacity=0.2, clip=True).encode(y="low:Q", y2="high:Q"),
        points.mark_rule(color=INK).encode(y=alt.datum(0)),
        base.mark_line(point=len(shared) < 40).encode(y),
    ).properties(width=270 if narrow else 320, height=130)
    by_arm = alt.Facet("arm:N", title=None, sort=[short(row.arm) for row in words.compared])
    return styled(panel.facet(by_arm, columns=1 if narrow else 2).resolve_axis(x="independent"))


def race(words: DecisionWording, course: Course, narrow: bool) -> Chart:
    """Draw each arm's mean score so far, against the number of items that it has been scored on."""
    rows = [_point(words, row, x) for row in words.lanes[::-1] for x in _thinned(course, row)]
    # Means of a few items swing wildly, so the axis need not show a mean that rests on less than a
    # sixth as many items as the most scored arm has.
    furthest = max(row.samples for row in words.lanes)
    settled = [row["mean"] for row in rows if row["samples"] >= furthest / 6]
    scale = alt.Scale(domain=[min(settled), max(settled)], zero=False, padding=8)
    y = alt.Y("mean:Q", title=f"Mean score{' (%)' if words.points else ''}", scale=scale)
    lines = table(rows).mark_line(clip=True, point=len(rows) < 40)
    chart = lines.encode(alt.X("samples:Q", title="Items"), y, _FATE, detail="arm:N")
    return styled(chart.properties(width=270 if narrow else 660, height=240))


def items_scored(words: DecisionWording, course: Course, narrow: bool) -> Chart:
    """Draw a bar for the number of items that each arm has been scored on."""
    scale = alt.Scale(domain=[0, words.decision.item_count], nice=False)
    bars = table(_point(words, row, row) for row in words.lanes).mark_bar(size=10)
    chart = bars.encode(alt.X("samples:Q", title="Items", scale=scale), _ARM, _FATE)
    return styled(chart.properties(width=210 if narrow else 600, height=20 * len(words.lanes)))


def _point(words: DecisionWording, row: Estimate, figures: dict[str, Any]) -> dict[str, Any]:
    """Return the data of one point of a chart, with rates converted to percent.

    `figures` is either the arm's latest estimate, `row`, or its figures after an earlier round.
    """
    fate = "dropped" if row.dropped_in else "running"
    fate = "chosen" if row.arm in words.decision.chosen else fate
    gap = figures.get("measured_difference", figures["difference"])
    return {
        "arm": short(row.arm),
        "fate": "control" if row.arm == words.control else fate,
        **{key: figures.get(key) for key in ("round", "samples")},
        **{key: words.scale * (figures[key] or 0) for key in ("mean", "low", "high")},
        "gap": words.scale * (gap or 0),
    }


def _gap_axis(words: DecisionWording, more: list[float]) -> dict[str, Any]:
    """Return the keywords of an axis that shows 0, each arm's difference, and `more` values."""
    rows = [_point(words, row, row) for row in words.compared]
    narrowest = min(row["high"] - row["low"] for row in rows) / 2
    reach = _WIDEST * max(narrowest, words.scale * words.decision.tolerance) or math.inf
    ends = [0, *more, *(row["gap"] for row in rows)]
    ends += [max(row["low"], row["gap"] - reach) for row in rows]
    ends += [min(row["high"], row["gap"] + reach) for row in rows]
    scale = alt.Scale(domain=[min(ends), max(ends)], nice=False, padding=10)
    unit = "points" if words.points else short(words.decision.measure or "")
    title = f"Difference ({unit})" if unit else "Difference"
    return {"title": title, "scale": scale, "axis": alt.Axis(tickCount=5)}


def _thinned(course: Course, row: Estimate) -> Course:
    """Return evenly spaced points of the arm's course, at most `_MOST_POINTS`.

    The last point is always kept.
    """
    points = [point for point in course if point["arm"] == row.arm]
    return points[:: -math.ceil(len(points) / _MOST_POINTS)][::-1]
