"""The Pareto front, with the baselines and the constraint."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from tuner.views.account import Account
from tuner.views.charts import common
from tuner.views.charts.common import Chart, table
from tuner.views.error_axis import error_of
from tuner.views.terminal import amount, level, percent, settings

_SHAPES = {"tuned": "circle", "certified": "diamond", "untuned": "square"}
_TOOLTIP = ["Algorithm:N", "Cost:N", "Accuracy:N", "At least:N", "Runs:N", "Parameters:N"]


def front_chart(study: Account) -> Chart | None:
    best = study.best
    points = [
        _mark(p, "certified" if best and p["parameters"] == best["parameters"] else "tuned")
        for p in study.front
    ]
    if not points:
        return None
    untuned = [_mark(baseline.point, "untuned") for baseline in study.baselines]
    marks = [*points, *untuned]

    x = alt.X("cost:Q", **common.samples_axis([m["cost"] for m in marks], "Samples (cost)"))
    errors = [1 - study.target, *(mark["error"] for mark in marks)]
    y = alt.Y("error:Q", **common.accuracy_axis(errors, "Accuracy in the worst scenario"))
    colour = common.colour("algorithm", order=dict.fromkeys(m["algorithm"] for m in marks))
    kinds = [kind for kind in _SHAPES if any(mark["kind"] == kind for mark in marks)]
    shape = alt.Shape("kind:N", title=None).scale(domain=kinds, range=[_SHAPES[k] for k in kinds])
    size = alt.condition("datum.kind == 'certified'", alt.value(320), alt.value(80))
    layers = [
        common.constraint(study.target),
        _caption(f"required: {level(study.target)}", 1 - study.target),
        table(points).mark_line(color="#cbd2d9").encode(x, y),
        table(points).mark_rule(opacity=0.35).encode(x, y, colour, y2="most_error:Q"),
        table(marks)
        .mark_point(filled=True, opacity=1)
        .encode(x, y, colour, shape, size=size, tooltip=_TOOLTIP),
        _names([mark for mark in marks if mark["kind"] == "certified"]).encode(x, y),
    ]
    return common.styled(alt.layer(*layers).properties(width=600, height=360))


def _mark(point: Any, kind: str) -> dict[str, Any]:
    return {
        "kind": kind,
        "algorithm": point["algorithm"],
        "cost": point["cost"],
        "error": error_of(point["accuracy"], point["runs"]),
        "most_error": 1 - point["accuracy_low"],
        "Algorithm": f"{point['label']} ({kind})",
        "Cost": amount(point["cost"]),
        "Accuracy": percent(point["accuracy"]),
        "At least": percent(point["accuracy_low"]),
        "Runs": f"{point['runs']:,}",
        "Parameters": settings(point["parameters"]),
    }


def _caption(words: str, error: float) -> alt.Chart:
    mark = table([{"error": error, "words": words}]).mark_text(
        align="left", dy=-8, color=common.ALERT
    )
    caption: alt.Chart = mark.encode(x=alt.value(6), y="error:Q", text="words:N")
    return caption


def _names(marks: Sequence[dict[str, Any]]) -> alt.Chart:
    mark = table(marks).mark_text(align="right", dx=-12, dy=-12, fontWeight="bold")
    names: alt.Chart = mark.encode(text="Cost:N")
    return names
