"""The lines of a sweep's chart, and their legend.

A sweep measures rules at several values of a parameter. The lines differ in their dashes and in the
shape of their points as well as in colour, so that they can be told apart in a grey print. Each row
of data says in its field `line` which line it is on.
"""

from collections.abc import Mapping
from typing import Any

import altair as alt

from tuner.views.charts.common import COLOURS, DASHES, SHAPES, table

# This is the width of a plot in pixels. If it is scaled to a paper's column of 3.3 inches, together
# with its axis, its labels come out in type of 8 points.
WIDTH = 250

_LINE: dict[str, Any] = {"strokeWidth": 1.5}
_POINT: dict[str, Any] = {"filled": True, "size": 42, "opacity": 1}
_SWATCH = 36  # The legend shows a piece of each line that is this many pixels long.
_ROW = 15  # Each row of the legend is this many pixels high.


def marks(names: list[str], base: alt.Chart, y: alt.Y, low: str, high: str) -> list[alt.Chart]:
    """Return the layers of error bars (from field `low` to field `high`), lines and points."""
    colour, dash, shape = _channels(names)
    return [
        base.mark_rule().encode(colour, y=low, y2=high),
        base.mark_line(**_LINE).encode(y, colour, dash),
        base.mark_point(**_POINT).encode(y, colour, shape, tooltip=["line:N", "words:N"]),
    ]


def legend(names: list[str], guides: Mapping[str, Mapping[str, Any]], notes: list[str]) -> Any:
    """Draw a legend as a small chart, since Vega-Lite's own cannot show a dash with a shape.

    `guides` maps the name of each further line, such as the target accuracy, to its style. The
    `notes` are lines of text to put underneath.
    """
    colour, dash, shape = _channels(names)
    rows = [{"line": name, "y": (k + 0.5) * _ROW} for k, name in enumerate([*names, *guides])]
    y, ends = alt.Y("y:Q", scale=None), {"x": alt.value(0), "x2": alt.value(_SWATCH)}
    swatches = table(rows[: len(names)]).encode(y)
    footnote = alt.Title(
        notes or "", orient="bottom", frame="group", fontSize=10, fontWeight="normal"
    )
    return alt.layer(
        swatches.mark_rule(**_LINE).encode(colour, dash, **ends),
        swatches.mark_point(**_POINT).encode(colour, shape, x=alt.value(_SWATCH / 2)),
        *(
            table([row]).mark_rule(**style).encode(y, **ends)
            for row, style in zip(rows[len(names) :], guides.values(), strict=True)
        ),
        table(rows)
        .mark_text(align="left", fontSize=11, limit=WIDTH - _SWATCH)
        .encode(y, text="line:N", x=alt.value(_SWATCH + 6)),
    ).properties(width=WIDTH, height=len(rows) * _ROW, title=footnote)


def _channels(names: list[str]) -> tuple[alt.Color, alt.StrokeDash, alt.Shape]:
    """Assign a colour, a dash and a shape to each of the lines' names."""
    return (
        alt.Color("line:N", legend=None).scale(domain=names, range=COLOURS),
        alt.StrokeDash("line:N", legend=None).scale(domain=names, range=DASHES),
        alt.Shape("line:N", legend=None).scale(domain=names, range=SHAPES),
    )
