"""The report: one HTML file that needs no network."""

import re
import shlex

import vl_convert
from markupsafe import Markup

from tuner.templates import render
from tuner.views import stress, terminal, verdict
from tuner.views.account import Account
from tuner.views.charts.study import CHARTS


def render_report(study: Account, why_no_ablation: str | None) -> str:
    charts = {name: chart.to_dict() for name, draw in CHARTS.items() if (chart := draw(study))}
    return render(
        "views/report.html.jinja",
        study=study,
        command_file=shlex.quote(study.space_file),
        why_no_ablation=why_no_ablation,
        charts=charts,
        library=_library() if charts else "",
        verdict=verdict,
        stress=stress,
        show=terminal,
    )


def _library() -> Markup:
    """Vega, with nothing in it that could end its script element."""
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    return Markup(re.sub(r"<(?=/script|!--)", r"\\x3c", bundle, flags=re.I))
