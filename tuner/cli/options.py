"""The options that several commands share."""

import csv
from typing import Annotated, Any

import typer

from tuner.errors import InputError


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


SPACE = option("FILE", "A space file, or a bundled one such as heuristic.yaml.")

Space = Annotated[str, SPACE]
Folder = Annotated[str, typer.Argument(metavar="DIR", help="A study's folder.")]
Config = Annotated[str | None, option("FILE", "A configuration, such as best.json.")]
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

# The options that name a table's columns.
ArmColumn = Annotated[str | None, option("COLUMN", "The arms' names.")]
RewardColumn = Annotated[str | None, option("COLUMN", "With a row per observation.")]
SuccessesColumn = Annotated[str | None, option("COLUMN", "With totals.")]
RateColumn = Annotated[str | None, option("COLUMN", "Instead of --successes: 0.045 or 4.5%.")]
TrialsColumn = Annotated[str | None, option("COLUMN", "Goes with --successes or --success-rate.")]
CountColumn = Annotated[str | None, option("COLUMN", "With summaries: their observations.")]
MeanColumn = Annotated[str | None, option("COLUMN", "Goes with --count.")]
SdColumn = Annotated[str | None, option("COLUMN", "Goes with --mean.")]
VarianceColumn = Annotated[str | None, option("COLUMN", "Instead of --sd.")]
ArmColumns = Annotated[str | None, option("COLUMN,…", "With a column per arm.")]
RatingColumns = Annotated[str | None, option("COLUMN=REWARD,…", "With a column per rating.")]
Cumulative = Annotated[
    bool | None, typer.Option("--cumulative/--no-cumulative", help="Rows are running totals.")
]


def cells(text: str) -> list[str]:
    return next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])


def names(text: str | None) -> list[str] | None:
    return [cell.strip() for cell in cells(text)] if text else None


def ratings(counts: str | None) -> dict[str, float] | None:
    pairs = [cell.rpartition("=") for cell in cells(counts or "")]
    if not all(name for name, _, _ in pairs):
        raise typer.TyperException("Write --counts like bad=1,good=2.")
    return {name.strip(): number("--counts", value) for name, _, value in pairs} or None


def number(option_name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option_name} needs numbers, and {text!r} is not one.") from None
