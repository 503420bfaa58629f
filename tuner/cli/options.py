"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tuner.errors import InputError
from tuner.shell import split_list


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


SPACE = option("FILE", "A space file, or a bundled one such as heuristic.yaml.")

Space = Annotated[str, SPACE]
Folder = Annotated[str, typer.Argument(metavar="DIR", help="A study's folder.")]
Configs = Annotated[list[str] | None, option("FILE", "Such as best.json. May be repeated.")]
Runs = Annotated[int | None, option("N", "Runs for each scenario; 2,000 by default.")]
Seed = Annotated[int | None, option("S", "Overrides the file's seed.")]
Jobs = Annotated[int | None, option("N", "Cores to use; all by default.")]
Dask = Annotated[str | None, option("ADDRESS", "Simulate on a cluster: tcp://HOST:PORT.")]
Outputs = Annotated[
    list[str] | None, option("FILE", "Save as .csv, .png, .svg or .pdf. May be repeated.")
]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Run the source file that a stored rule names.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


def _column(help: str, metavar: str = "COLUMN") -> Any:
    return Annotated[str | None, option(metavar, help)]


def _switch(name: str, help: str) -> Any:
    return Annotated[bool | None, typer.Option(name, help=help)]


_COLUMN_OPTIONS = {
    "arm": _column("The arms' names."),
    "round": _column("The days, or other rounds."),
    "item": _column("The shared items of scores, or - if they have no names."),
    "unit": _column("What was randomised, such as the user, or - if each row was."),
    "combine": _column("How a unit's rows become one observation.", "max|sum|mean"),
    "group": _column("Tells past experiments apart, or - if all rows are of one."),
    "reward": _column("With a row per observation."),
    "successes": _column("With totals."),
    "success_rate": _column("Instead of --successes: 0.045 or 4.5%."),
    "trials": _column("Goes with --successes or --success-rate."),
    "count": _column("With summaries: their observations."),
    "mean": _column("Goes with --count."),
    "sd": _column("Goes with --mean."),
    "variance": _column("Instead of --sd."),
    "rewards": _column("With a column per arm.", "COLUMN,…"),
    "counts": _column("With a column per rating.", "COLUMN=REWARD,…"),
    "epoch": _column("Numbers the tries on an item, which are averaged."),
    "error": _column("Says which calls failed, or - to count them all."),
    "sheet": _column("In a workbook with several.", "NAME"),
    "cumulative": _switch("--cumulative/--no-cumulative", "Rows are running totals."),
    "maximize": _switch("--maximize", "Larger is better, whatever the column is called."),
}


def with_columns(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options that describe a table, which it takes as `**columns`."""

    @functools.wraps(command)
    def parsing(**values: Any) -> None:
        counts = named_numbers("--counts", values["counts"], "bad=1,good=2")
        lists = {"rewards": _names(values["rewards"]), "counts": counts}
        command(**values | lists)

    *own, _ = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _COLUMN_OPTIONS.items()
    ]
    parsing.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    parsing.__annotations__ = {each.name: each.annotation for each in [*own, *shared]}
    return parsing


def _names(text: str | None) -> list[str] | None:
    return [cell.strip() for cell in split_list(text)] if text else None


def named_numbers(option_name: str, text: str | None, example: str) -> dict[str, float] | None:
    pairs = [cell.rpartition("=") for cell in split_list(text or "")]
    if not all(name for name, _, _ in pairs):
        raise typer.TyperException(f"Write {option_name} like {example}.")
    return {name.strip(): number(option_name, value) for name, _, value in pairs} or None


def number(option_name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option_name} needs numbers, and {text!r} is not one.") from None
