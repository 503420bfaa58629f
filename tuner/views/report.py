"""The report: one HTML file that needs no network."""

import dataclasses
import functools
import re
import shlex
from typing import Any

import vl_convert
from markupsafe import Markup

from tuner.templates import render
from tuner.views import briefing, comparison, measurements, points, stress, terminal, verdict
from tuner.views.account import Account
from tuner.views.charts.study import CHARTS


def render_report(study: Account) -> str:
    charts = _charts(dataclasses.replace(study, importance=functools.cache(study.importance)))
    return render(
        "views/report.html.jinja",
        study=study,
        front=study.fronts or study.front,
        unit=comparison.unit_of(study),
        command_file=shlex.quote(study.space_file),
        charts=charts,
        library=_library() if charts else "",
        briefing=briefing,
        comparison=comparison,
        measurements=measurements,
        points=points,
        verdict=verdict,
        stress=stress,
        show=terminal,
    )


def _charts(study: Account) -> dict[str, dict[str, Any]]:
    """Each in both widths. The front is that of every entry, where they have been traced."""
    drawers = dict(CHARTS)
    every_front = drawers.pop("fronts")
    drawers |= {"front": every_front} if study.fronts else {}
    return {
        name: {"wide": wide.to_dict(validate=False), "narrow": narrow.to_dict(validate=False)}
        for name, draw in drawers.items()
        if (wide := draw(study, False)) and (narrow := draw(study, True))
    }


def _library() -> Markup:
    """Vega, with nothing in it that could end its script element."""
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    return Markup(re.sub(r"<(?=/script|!--)", r"\\x3c", bundle, flags=re.I))
