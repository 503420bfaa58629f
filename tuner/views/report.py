"""The report: one HTML file that needs no network."""

import re
import shlex
from typing import Any

import vl_convert
from markupsafe import Markup

from tuner.algorithms import ALGORITHMS, configure
from tuner.algorithms.parameters import Context
from tuner.api.study import Study
from tuner.exporters.vectors import NOTATION
from tuner.search.record import Record
from tuner.search.result import Result
from tuner.templates import environment
from tuner.views import terminal, verdict
from tuner.views.charts.study import CHARTS
from tuner.views.frames import records
from tuner.views.stress import lines_to_add, stress_in_words


def render(study: Study, why_no_ablation: str | None) -> str:
    record, stress = study._record, records(study.stress)
    ending = record.ending
    subject = record.winner or (ending.closest_miss if ending else None)
    charts = {name: chart.to_dict() for name, draw in CHARTS.items() if (chart := draw(study))}
    return (
        environment()
        .get_template("report.html.jinja")
        .render(
            name=study.path.resolve().name,
            record=record,
            command_file=shlex.quote(record.space.name),
            trials=len(study._trials),
            is_finished=bool(ending and ending.trials == len(study._trials)),
            **_verdict(record, len(study._trials)),
            subject=subject,
            measurements=record.measurements(subject) if subject else [],
            baselines=[(b, verdict.baseline_mark(record, b)) for b in record.baselines],
            front=records(study.front),
            stress=stress and stress_in_words(stress, record.target),
            is_stress_quick=all(row["role"] == "winner" for row in stress),
            lines_to_add=lines_to_add(stress),
            why_no_ablation=why_no_ablation,
            steps=_steps(record, subject) if subject else [],
            notation=NOTATION,
            caveat=verdict.CAVEAT,
            charts=charts,
            library=_library() if charts else "",
            show=terminal,
        )
    )


def _verdict(record: Record, trials: int) -> dict[str, Any]:
    winner, ending = record.winner, record.ending
    notes = list(verdict.notes(record, ending)) if ending else []
    if winner:
        headline, *details = verdict.certified(record, winner)
        details += verdict.saving(record, winner) if record.baselines else []
    elif ending:
        headline, *details = verdict.not_certified(record, ending)
    else:
        headline = (
            f"UNFINISHED: nothing is certified yet, after {terminal.counted(trials, 'trial')}."
        )
        details = ["Run the same `tune` command again to go on."]
    return {"headline": headline, "details": details, "notes": notes}


def _steps(record: Record, result: Result) -> list[str]:
    """A user's rule has none, and showing it must not run its code."""
    candidate, given = result.candidate, record.definition
    if candidate.algorithm not in ALGORITHMS:
        return []
    context = Context(given["delta"], given["sigma"], given["tolerance"])
    return configure(ALGORITHMS[candidate.algorithm], candidate.parameters, context).steps()


def _library() -> Markup:
    """Vega, with nothing in it that could end its script element."""
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    return Markup(re.sub(r"<(?=/script|!--)", r"\\x3c", bundle, flags=re.I))
