"""Accuracy and samples along a sweep."""

from typing import Any

import altair as alt
import pandas as pd

from tuner.errors import InputError
from tuner.views.charts import common
from tuner.views.charts.common import Chart, table
from tuner.views.error_axis import error_of
from tuner.views.frames import records
from tuner.views.measurements import margin_of
from tuner.views.sweep import swept_names
from tuner.views.terminal import amount, percent, spelt


def sweep_chart(frame: pd.DataFrame) -> Chart:
    """One parameter has a line for each scenario. A grid has a row of panels for each instead."""
    measurements = records(frame)
    names = swept_names(measurements[0]) if measurements else []
    if not names:
        raise InputError("These measurements do not come from a sweep.")
    is_numeric = all(type(m[names[0]]) in (int, float) for m in measurements)
    rows = [
        {
            "x": m[names[0]] if is_numeric else spelt(m[names[0]]),
            "line": spelt(m[names[1]]) if names[1:] else m["scenario"],
            "panel": m["scenario"] if names[1:] else "",
            "error": (error := error_of(m["accuracy"], m["runs"])),
            "error_low": max(1 - m["accuracy_high"], error / 100),
            "error_high": 1 - m["accuracy_low"],
            "samples": m["mean_samples"],
            "samples_low": max(m["mean_samples"] - margin_of(m), 1),
            "samples_high": m["mean_samples"] + margin_of(m),
            "regret": (regret := m.get("mean_regret") or 0),
            "regret_low": max(regret - margin_of(m, "mean_regret_se"), 0),
            "regret_high": regret + margin_of(m, "mean_regret_se"),
            "words": f"{percent(m['accuracy'])} right, {amount(m['mean_samples'])} samples",
        }
        for m in measurements
    ]
    x = alt.X("x:Q" if is_numeric else "x:N", title=names[0], sort=None)
    if is_numeric:
        values = [row["x"] for row in rows]
        x = x.scale(
            type="log" if max(values) > 20 * min(values) > 0 else "linear",
            zero=False,
            padding=10,
            nice=False,
        )
    target = measurements[0]["target"]
    axes = {
        "error": common.accuracy_axis([1 - target, *(row["error"] for row in rows)]),
        "samples": common.samples_axis([row["samples"] for row in rows], "Mean samples"),
    }
    if "mean_regret" in frame:
        axes["regret"] = {"title": "Mean simple regret"}

    def panel(own: list[dict[str, Any]], field: str) -> Any:
        base = table(own).encode(x, common.colour("line", names[1] if names[1:] else None))
        line = base.mark_line(point=True).encode(
            alt.Y(f"{field}:Q", **axes[field]), tooltip=["line:N", "words:N"]
        )
        bars = base.mark_rule(opacity=0.5).encode(y=f"{field}_low:Q", y2=f"{field}_high:Q")
        return alt.layer(line, bars, *[common.constraint(target)] * (field == "error")).properties(
            width=300, height=240
        )

    strips = [
        alt.hconcat(
            *(panel([r for r in rows if r["panel"] == title], field) for field in axes), title=title
        )
        for title in dict.fromkeys(row["panel"] for row in rows)
    ]
    return common.styled(alt.vconcat(*strips))
