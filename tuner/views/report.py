"""Builds the report on a study, for `tune report`.

The report is one HTML file that needs no network, because it embeds Vega, the JavaScript library
that draws its charts. The layout is in report.html.jinja, and this file gathers what that needs.
"""

import contextlib
import importlib.metadata
import re
from typing import Any

import platformdirs
import vl_convert
from markupsafe import Markup

from tuner.errors import InputError
from tuner.files import write_text
from tuner.shell import command
from tuner.templates import render
from tuner.verdict import Verdict
from tuner.views import points, tables, terminal
from tuner.views.charts.study import CHARTS
from tuner.views.simulator import wording_of
from tuner.views.widening import wider_space


def render_report(verdict: Verdict) -> str:
    """Return the HTML of the whole page."""
    charts = _charts(verdict)
    return render(
        "views/report.html.jinja",
        verdict=verdict,
        wording=wording_of(verdict),
        name=verdict.path.resolve().name,
        front=verdict.fronts or verdict.front,
        prices=list(points.prices(verdict)),
        wider=wider_space(verdict),
        again=_how_to_repeat(verdict),
        charts=charts,
        library=_for_a_script_element(_vega()) if charts else "",
        points=points,
        tables=tables,
        show=terminal,
    )


def _how_to_repeat(verdict: Verdict) -> str:
    """Say how to run the study again. The command names a new folder.

    In the study's own folder, the same command would only resume it.
    """
    seed, trials, name = verdict.origin.seed, verdict.trials, verdict.path.resolve().name
    if verdict.origin.file:
        return command(
            space=verdict.origin.file, seed=seed, trials=trials, out=f"studies/{name}-again"
        )
    return f"Repeat the call in Python, with seed={seed}, trials={trials} and a new out."


def _charts(verdict: Verdict) -> dict[str, dict[str, Any]]:
    """Return the page's charts by name, each in a wide version and a narrow one for phones."""
    # The page shows a Pareto front for each searched rule if those have been measured, and
    # otherwise the one front of all rules together.
    drawers = {"front": CHARTS["fronts" if verdict.fronts else "front"]} | {
        name: CHARTS[name] for name in ("history", "stopping_times", "importance", "ablation")
    }
    return {
        name: {"wide": wide.to_dict(validate=False), "narrow": narrow.to_dict(validate=False)}
        for name, draw in drawers.items()
        if (wide := draw(verdict, False)) and (narrow := draw(verdict, True))
    }


def _for_a_script_element(code: str) -> Markup:
    """Escape "</script" and "<!--" in JavaScript, since a browser would read them as HTML."""
    return Markup(re.sub(r"<(?=/script|!--)", r"\\x3c", code, flags=re.I))


def _vega() -> str:
    """Return Vega's code. Bundling it takes seconds, so it is cached on disk where possible."""
    cached = None
    # RuntimeError means that the user has no home folder.
    with contextlib.suppress(OSError, RuntimeError):
        folder = platformdirs.user_cache_path("best-arm-tuner", False, ensure_exists=True)
        cached = folder / f"vega-{importlib.metadata.version('vl-convert-python')}.js"
        return cached.read_bytes().decode()
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    if cached:
        with contextlib.suppress(InputError):
            write_text(cached, bundle)
    return bundle
