"""The commands that look at a stored study: front, curve, stress, report and dashboard."""

from typing import Annotated, Any

import tuner
from tuner.cli.options import Folder, Json, number, option, passing_on, switch, takes
from tuner.cli.output import print_json, say, show_rows
from tuner.shell import split_list


@passing_on(
    "output",
    "jobs",
    "allow_code",
    all=switch("--all", "A front for each rule; simulated the first time."),
)
def front(folder: Folder, as_json: Json = False, **given: Any) -> None:
    """Show a study's Pareto front of cost against accuracy."""
    from tuner.api.study import describe
    from tuner.views.summary import front_screen

    study = tuner.load_study(folder)
    frame = tuner.front(study, **given, progress=True)
    show_rows(frame, lambda _: front_screen(describe(study), given.get("all", False)), as_json)


@passing_on("output", "jobs", "allow_code")
def curve(
    folder: Folder,
    deltas: Annotated[str, option("A,B,C", "The error rates to tune for; five by default.")] = "",
    as_json: Json = False,
    **given: Any,
) -> None:
    """Draw tuned rules' samples against delta, and the lower bound."""
    from tuner.views.sweep import sweep_tables

    listed = [number("--deltas", word) for word in split_list(deltas)] or None
    show_rows(tuner.curve(folder, deltas=listed, **given, progress=True), sweep_tables, as_json)


@passing_on("jobs", "dask", "allow_code")
def stress(folder: Folder, as_json: Json = False, **given: Any) -> None:
    """Find problems on which a study's winner falls short."""
    from tuner.api.study import describe
    from tuner.views.summary import stress_screen

    study = tuner.load_study(folder)
    frame = tuner.stress(study, **given, progress=True)
    show_rows(frame, lambda _: stress_screen(describe(study)), as_json)


@passing_on("jobs", "allow_code", output=takes(str, "FILE", "DIR/report.html by default."))
def report(folder: Folder, as_json: Json = False, **given: Any) -> None:
    """Write a study's report, as one offline HTML file."""
    path = tuner.report(folder, **given, progress=True)
    if as_json:
        print_json({"path": str(path)})
    else:
        say(f"Wrote {path}.")


def dashboard(folder: Folder, port: Annotated[int, option("N", "On 127.0.0.1.")] = 8080) -> None:
    """Browse a study's trials in optuna-dashboard."""
    tuner.dashboard(folder, port=port)
