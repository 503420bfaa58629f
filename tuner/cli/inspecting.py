"""`tune front`, `tune curve`, `tune stress`, `tune report` and `tune dashboard`."""

from typing import Annotated

import typer

import tuner
from tuner.cli.options import AllowCode, Dask, Folder, Jobs, Json, Outputs, number, option
from tuner.cli.output import print_json, say, show_rows
from tuner.shell import split_list


def front(
    folder: Folder,
    of_all: Annotated[
        bool, typer.Option("--all", help="A front for each entry; simulated the first time.")
    ] = False,
    output: Outputs = None,
    jobs: Jobs = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Show a study's Pareto front of cost against accuracy."""
    from tuner.api.study import describe
    from tuner.views.front import front_screen

    study = tuner.load_study(folder)
    frame = tuner.front(
        study, all=of_all, output=output or (), jobs=jobs, allow_code=allow_code, progress=True
    )
    show_rows(frame, lambda _: front_screen(describe(study), of_all), as_json)


def curve(
    folder: Folder,
    deltas: Annotated[str, option("A,B,C", "The error rates to tune for; five by default.")] = "",
    output: Outputs = None,
    jobs: Jobs = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Draw tuned rules' samples against delta, and the lower bound."""
    from tuner.views.sweep import sweep_tables

    frame = tuner.curve(
        folder,
        deltas=[number("--deltas", word) for word in split_list(deltas)] or None,
        output=output or (),
        jobs=jobs,
        allow_code=allow_code,
        progress=True,
    )
    show_rows(frame, sweep_tables, as_json)


def stress(
    folder: Folder,
    jobs: Jobs = None,
    dask: Dask = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Find where a study's winner stops holding."""
    from tuner.api.study import describe
    from tuner.views.summary import stress_screen

    study = tuner.load_study(folder)
    frame = tuner.stress(study, jobs=jobs, allow_code=allow_code, dask=dask, progress=True)
    show_rows(frame, lambda _: stress_screen(describe(study)), as_json)


def report(
    folder: Folder,
    output: Annotated[str | None, option("FILE", "DIR/report.html by default.")] = None,
    jobs: Jobs = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Write a study's report, as one offline HTML file."""
    path = tuner.report(folder, output=output, jobs=jobs, allow_code=allow_code, progress=True)
    if as_json:
        print_json({"path": str(path)})
    else:
        say(f"Wrote {path}.")


def dashboard(folder: Folder, port: Annotated[int, option("N", "On 127.0.0.1.")] = 8080) -> None:
    """Browse a study's trials in optuna-dashboard."""
    tuner.dashboard(folder, port=port)
