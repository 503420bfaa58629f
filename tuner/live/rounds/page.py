"""One offline page on an experiment in rounds. Its charts are inline SVG, and need no script.

Positions are in percent, so that a chart stretches to a phone or to paper and its text does not.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.files import write_text
from tuner.live.decision import Decision, Estimate
from tuner.live.wording import Briefing, Wording
from tuner.templates import render

Row = dict[str, Any]  # an estimate, or a point of an arm's course

_MOST_LANES, _MOST_POINTS = 60, 300
_WIDEST = 4  # times the narrowest interval; an arm that left early must not squeeze the others


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @staticmethod
    def around(values: Sequence[float]) -> "Axis":
        low, high = min(values), max(values)
        room = 0.08 * (high - low) or 0.05 * abs(high) or 0.01
        return Axis(low - room, high + room)

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(k * power for k in (1, 2, 5, 10) if k * power >= rough)
        return [k * step for k in range(math.ceil(self.low / step), int(self.high // step) + 1)]


def check_page_name(path: Path) -> None:
    if path.suffix.casefold() not in (".html", ".htm"):  # and so not the log, by a slip
        raise InputError(f"Cannot write the report to {path}. End its name in .html.")


def write_page(path: Path, decision: Decision, course: Sequence[Row]) -> None:
    check_page_name(path)
    words, by_arm = (Wording if decision.shared else Briefing)(decision), defaultdict(list)
    for point in course:
        by_arm[point["arm"]].append(point)
    compared = (row for row in words.leading_rows if row.low is not None and not words.is_proven)
    others = [row for row in compared if row.arm != words.reference]
    values: dict[str, object] = {"others": others, "lanes": words.rows[:_MOST_LANES]}
    if others:
        gaps = values["gaps"] = _axis_of_differences([*map(vars, others)], decision.tolerance)
    if others and course:
        values |= _race(words, by_arm) if words.shared else _courses(words, others, gaps, by_arm)
    write_text(
        path, render("live/rounds/page.html.jinja", decision=decision, words=words, **values)
    )


def _axis_of_differences(rows: Sequence[Row], tolerance: float) -> Axis:
    margins = [(row["high"] - row["low"]) / 2 for row in rows]
    widest = _WIDEST * max(min(margins), tolerance) or max(margins)
    ends = [
        row["difference"] + side * min(margin, widest)
        for row, margin in zip(rows, margins, strict=True)
        for side in (-1, 1)
    ]
    return Axis.around([0, *ends])


def _courses(
    words: Wording, rows: Sequence[Estimate], gaps: Axis, by_arm: dict[str, list[Row]]
) -> dict[str, object]:
    """A panel for each arm, for as long as both it and the reference ran."""
    longest = max(by_arm.values(), key=len)
    across = Axis(longest[0]["round"] - 0.25, longest[-1]["round"] + 0.25)
    shared = {row.arm: by_arm[row.arm][: len(by_arm[str(words.reference)])] for row in rows}
    seen = [point["difference"] for points in shared.values() for point in points]
    up, panels = Axis.around([gaps.low, gaps.high, *seen]), []
    for row in rows:
        points = shared[row.arm]
        line, low, high = (
            _path(points, "round", across, key, up) for key in ("difference", "low", "high")
        )
        panels.append({"row": row, "line": line, "band": low + high[::-1]})
    return {"panels": panels, "up": up, "first": longest[0]["label"], "last": longest[-1]["label"]}


def _race(words: Wording, by_arm: dict[str, list[Row]]) -> dict[str, object]:
    rows = words.rows[:_MOST_LANES]
    across = Axis(0, max(row.samples for row in rows))
    # The first few items swing wildly, and would squeeze the finish.
    settled = [
        p["mean"] for row in rows for p in by_arm[row.arm] if p["samples"] >= across.high / 6
    ]
    up = Axis.around(settled)
    lines = [
        {"row": row, "line": _path(by_arm[row.arm], "samples", across, "mean", up)}
        for row in reversed(rows)
    ]
    return {"lines": lines, "up": up, "furthest": across.high}


def _path(
    points: Sequence[Row], x: str, across: Axis, y: str, up: Axis
) -> list[tuple[float, float]]:
    stride = math.ceil(len(points) / _MOST_POINTS)
    return [(across.at(p[x]), round(100 - up.at(p[y]), 2)) for p in points[::-stride][::-1]]
