"""The command `tune --space FILE`, which runs a study and prints its summary."""

from typing import Annotated, Any

import typer

import tuner
from tuner.cli.options import SPACE, Json, passing_on, takes
from tuner.cli.output import NOT_CERTIFIED, print_json, print_json_error, say, show


@passing_on(
    "seed",
    "jobs",
    "dask",
    out=takes(str, "DIR", "The study's folder; studies/NAME by default."),
    trials=takes(int, "N", "The study's total; overrides the file's."),
    sampler=takes(str, "NAME", "surrogate, tpe, random, qmc or nsga2."),
    warm_start=takes(str, "DIR", "Begin with an old study's best."),
    timeout=takes(str, "TIME", "Search and certify within this, such as 10m."),
)
def tune(
    context: typer.Context,
    space: Annotated[str | None, SPACE] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file, and estimate pulls and time.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Add each scenario, rival and limit.")
    ] = False,
    as_json: Json = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    **given: Any,
) -> None:
    """Find the cheapest best-arm rule that is accurate enough, and certify it on fresh seeds.

    Running the same command again resumes. An A/B/n test needs no study: see `decide`.
    """
    if version:
        import importlib.metadata

        print(importlib.metadata.version("best-arm-tuner"))
        raise typer.Exit
    # Typer calls this function before any subcommand too, and there is then no study to run.
    if command := context.invoked_subcommand:
        if any(value is not None and value is not False for value in context.params.values()):
            raise typer.TyperException(f"Put the options after `{command}`.")
        return
    if space is None:
        raise typer.TyperException("Missing option '--space'. Try `tune --space heuristic.yaml`.")
    if dry_run:
        _estimate(space, given, as_json)
        return

    from tuner.api.study import describe
    from tuner.views.simulator import wording_of
    from tuner.views.summary import summary

    study = tuner.tune(space, **given, progress=True)
    verdict = describe(study)
    if not as_json:
        again = {key: given.get(key) for key in ("out", "seed", "jobs", "dask", "sampler")}
        show(summary(verdict, {"space": space, **again}, verbose))
    elif study.certified:
        print_json(study.best)
    else:
        print_json_error("not_certified", wording_of(verdict).refusal)
    if not study.certified:
        raise typer.Exit(NOT_CERTIFIED)


def _estimate(space: str, given: dict[str, Any], as_json: bool) -> None:
    """Print how much work the study would be, for --dry-run."""
    from tuner.views.terminal import counted, duration

    guess = tuner.estimate(space, **{key: given.get(key) for key in ("trials", "seed", "jobs")})
    if as_json:
        print_json(guess)
        return
    scenarios, total = counted(guess["scenarios"], "scenario"), counted(guess["trials"], "trial")
    time, probed = duration(guess["seconds"]), counted(guess["probed_trials"], "trial")
    say(f"{space} is valid: {scenarios}, {total}.")
    unit = "pulls" if "pulls" in guess else "runs"
    say(f"A new study would simulate about {guess[unit]:.0e} {unit}, in about {time} here.")
    say(f"That is judged by {probed}, and may be off severalfold.")
