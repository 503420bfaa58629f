"""The commands and their options. Heavy modules load inside each, to keep --help quick."""

import importlib.metadata
from typing import Annotated

import typer

import tuner
from tuner.cli.output import print_json, print_json_error, records, show

BAD_INPUT, NOT_CERTIFIED, INTERRUPTED = 2, 3, 130

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_SPACE = typer.Option(metavar="FILE", help="A space file, or a bundled one: heuristic.yaml.")
Seed = Annotated[int | None, typer.Option(metavar="S", help="Overrides the file's seed.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Cores to use; all by default.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


@app.callback(invoke_without_command=True)
def tune(
    context: typer.Context,
    space: Annotated[str | None, _SPACE] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The study's folder; studies/NAME by default.")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="The study's total; overrides the file's.")
    ] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    as_json: Json = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find the cheapest best-arm rule that is accurate enough, and certify it on fresh seeds.

    Start with `tune --space heuristic.yaml`. Running the same command again resumes.
    """
    if version:
        print(importlib.metadata.version("best-arm-tuner"))
        raise typer.Exit
    if command := context.invoked_subcommand:
        if as_json or any(option is not None for option in (space, out, trials, seed, jobs)):
            raise typer.TyperException(f"Put the options after `{command}`.")
        return
    if space is None:
        raise typer.TyperException("Missing option '--space'. Try `tune --space heuristic.yaml`.")

    from tuner.views.summary import miss_in_words, next_steps, summary

    study = tuner.tune(space, out=out, trials=trials, seed=seed, jobs=jobs, progress=True)
    if not as_json:
        given = {"--space": space, "--out": out, "--seed": seed, "--jobs": jobs}
        again = [
            word for key, value in given.items() if value is not None for word in (key, str(value))
        ]
        show(summary(study))
        show(next_steps(study, space, ["tune", *again]), wrap=False)
    elif study.certified:
        print_json(study.best)
    else:
        print_json_error("not_certified", miss_in_words(study))
    if not study.certified:
        raise typer.Exit(NOT_CERTIFIED)


@app.command()
def evaluate(
    space: Annotated[str, _SPACE],
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="A configuration, such as best.json.")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(metavar="N", help="Runs for each scenario; 2,000 by default.")
    ] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Simulate a configuration, or each algorithm of the file with its fixed parameters."""
    from tuner.views.measurements import evaluation

    frame = tuner.evaluate(space, config=config, runs=runs, seed=seed, jobs=jobs, progress=True)
    if as_json:
        print_json(records(frame))
    else:
        show(evaluation(records(frame)))


@app.command()
def front(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A study's folder.")],
    as_json: Json = False,
) -> None:
    """Show a study's Pareto front of samples against accuracy."""
    from tuner.views.front import front_table

    study = tuner.load_study(folder)
    if as_json:
        print_json(records(study.front))
    else:
        show(front_table(records(study.front), study.best))
