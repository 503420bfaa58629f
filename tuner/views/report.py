"""The report: one HTML file that needs no network."""

import contextlib
import dataclasses
import functools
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
from tuner.views import points, tables, terminal
from tuner.views.account import Account
from tuner.views.charts.study import CHARTS
from tuner.views.verdict import verdict_of
from tuner.views.wording import Wording


def render_report(study: Account) -> str:
    charts = _charts(dataclasses.replace(study, importance=functools.cache(study.importance)))
    verdict = verdict_of(study)
    return render(
        "views/report.html.jinja",
        study=study,
        verdict=verdict,
        wording=Wording(verdict),
        front=study.fronts or study.front,
        again=command(space=study.space_file, seed=study.seed, trials=len(study.trials)),
        charts=charts,
        library=_library() if charts else "",
        points=points,
        tables=tables,
        show=terminal,
    )


def _charts(study: Account) -> dict[str, dict[str, Any]]:
    """Each in both widths. The front is that of every entry, where they have been traced."""
    drawers = {name: draw for name, draw in CHARTS.items() if name != "stress"}  # that has tables
    every_front = drawers.pop("fronts")
    drawers |= {"front": every_front} if study.fronts else {}
    return {
        name: {"wide": wide.to_dict(validate=False), "narrow": narrow.to_dict(validate=False)}
        for name, draw in drawers.items()
        if (wide := draw(study, False)) and (narrow := draw(study, True))
    }


def _library() -> Markup:
    """Vega, with nothing in it that could end its script element."""
    return Markup(re.sub(r"<(?=/script|!--)", r"\\x3c", _bundle(), flags=re.I))


def _bundle() -> str:
    """Bundling takes seconds, so the result is kept in the user's cache, where that is possible."""
    kept = None
    with contextlib.suppress(OSError, RuntimeError):  # the latter where there is no home at all
        folder = platformdirs.user_cache_path("best-arm-tuner", False, ensure_exists=True)
        kept = folder / f"vega-{importlib.metadata.version('vl-convert-python')}.js"
        return kept.read_bytes().decode()
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    if kept:
        with contextlib.suppress(InputError):
            write_text(kept, bundle)
    return bundle
