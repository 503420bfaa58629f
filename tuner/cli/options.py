"""The options that several commands share, and helpers with which to declare options for Typer.

Most options are only handed on to a function of the package `tuner`, as keywords of the same name.
A command lists those in the decorator `passing_on`, and does not repeat their defaults.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tuner.errors import InputError
from tuner.shell import split_list

Command = Callable[..., None]


def option(metavar: str, help: str, *names: str) -> Any:
    """Return an option for use in `Annotated`. `metavar` stands for its value in the help."""
    return typer.Option(*names, metavar=metavar, help=help)


def takes(kind: Any, metavar: str, help: str, parse: Callable[[Any], Any] | None = None) -> Any:
    """Return the annotation of an option whose value has the type `kind`, for `passing_on`.

    `parse`, if given, converts the value that the user typed before the command receives it.
    """
    return Annotated[kind | None, typer.Option(metavar=metavar, help=help, callback=parse)]


def switch(name: str, help: str) -> Any:
    """Return the annotation of an option without a value, such as --all, for `passing_on`."""
    return Annotated[bool | None, typer.Option(name, help=help)]


SPACE = option("FILE", "A space file, or a bundled one such as heuristic.yaml.")

Space = Annotated[str, SPACE]
Folder = Annotated[str, typer.Argument(metavar="DIR", help="A study's folder.")]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Run the source file that a stored rule names.")
]
FixedScores = Annotated[
    bool, typer.Option("--fixed-scores", help="Scores never vary, and only these items matter.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]

# A command takes any of these by giving its name to `passing_on`.
_SHARED = {
    "config": takes(list[str], "FILE", "Such as best.json. May be repeated."),
    "runs": takes(int, "N", "Runs for each scenario; 2,000 by default."),
    "seed": takes(int, "S", "Overrides the file's seed."),
    "output": takes(list[str], "FILE", "Save as .csv, .png, .svg or .pdf. May be repeated."),
    "jobs": takes(int, "N", "Cores to use; all by default."),
    "dask": takes(str, "ADDRESS", "Simulate on a cluster: tcp://HOST:PORT."),
    "allow_code": AllowCode,
}


def passing_on(*shared: str, **own: Any) -> Callable[[Command], Command]:
    """Return a decorator that adds options to a command, which receives them as `**given`.

    `shared` has names from `_SHARED`, and `own` has further options, made by `takes` or `switch`.
    Only the options that the user typed are passed, so the defaults of the Python function hold for
    the rest.
    """
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in (own | {name: _SHARED[name] for name in shared}).items()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            absent = {each.name for each in added if values[each.name] is None}
            command(**{name: value for name, value in values.items() if name not in absent})

        # Typer reads the options from the signature. So give `run` that of the command, with the
        # added options in place of `**given`, and with --json last in the help.
        declared = [
            each.replace(kind=each.KEYWORD_ONLY)
            for each in inspect.signature(command).parameters.values()
            if each.kind != each.VAR_KEYWORD
        ]
        parameters = sorted([*declared, *added], key=lambda each: each.name == "as_json")
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def named_numbers(option_name: str, text: str | None, example: str) -> dict[str, float] | None:
    """Read a value such as "A=90,B=10" as a dict. `example` is shown if it has another form."""
    pairs = [cell.rpartition("=") for cell in split_list(text or "")]
    if not all(name for name, _, _ in pairs):
        raise typer.TyperException(f"Write {option_name} like {example}.")
    return {name.strip(): number(option_name, value) for name, _, value in pairs} or None


def number(option_name: str, text: str) -> float:
    """Read a number, or raise an error that names the option in which it was typed."""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option_name} needs numbers, and {text!r} is not one.") from None


def _column(help: str) -> Any:
    return takes(str, "COLUMN", help)


def _names(text: str | None) -> list[str] | None:
    return [cell.strip() for cell in split_list(text)] if text else None


def _ratings(text: str | None) -> dict[str, float] | None:
    return named_numbers("--counts", text, "bad=1,good=2")


# Every command that reads a user's table takes these options, which say what its columns mean.
COLUMNS = dict(  # noqa: C408
    arm=_column("The arms' names."),
    round=_column("The days, or other rounds."),
    item=_column("The shared items of scores, or - if they have no names."),
    unit=_column("What was randomised, such as the user, or - if each row was."),
    combine=takes(str, "max|sum|mean", "How a unit's rows become one observation."),
    group=_column("Tells past experiments or groups of items apart, or - if none does."),
    reward=_column("The reward, if each row is one observation."),
    successes=_column("The number of successes, if rows are totals."),
    success_rate=_column("Instead of --successes: 0.045 or 4.5%."),
    trials=_column("The number of tries, for --successes or --success-rate."),
    count=_column("The number of observations, if rows are summaries."),
    mean=_column("The mean of those observations, with --count."),
    sd=_column("Their standard deviation, with --mean."),
    variance=_column("Their variance, instead of --sd."),
    rewards=takes(str, "COLUMN,…", "The rewards, if each arm has a column.", _names),
    counts=takes(str, "COLUMN=REWARD,…", "The counts, if each rating has a column.", _ratings),
    epoch=_column("Numbers the tries on an item, which are averaged."),
    error=_column("Says which calls failed, or - to count them all."),
    sheet=takes(str, "NAME", "In a workbook with several."),
    cumulative=switch("--cumulative/--no-cumulative", "Rows are running totals."),
    maximize=switch("--maximize", "Larger is better, whatever the column is called."),
)
with_columns = passing_on(**COLUMNS)
