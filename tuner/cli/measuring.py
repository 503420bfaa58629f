"""The commands that describe or measure rules, and tune nothing: algorithms, evaluate, sweep."""

import contextlib
from typing import Annotated, Any

import typer

import tuner
from tuner.cli.options import Json, Space, option, passing_on, takes
from tuner.cli.output import show_rows


def algorithms(
    name: Annotated[str | None, typer.Argument(help="Describe this one, step by step.")] = None,
    as_json: Json = False,
) -> None:
    """List the algorithms, or give one in full."""
    from tuner.views.catalogue import catalogue

    show_rows(tuner.list_algorithms(name), catalogue, as_json)


@passing_on(
    "config",
    "runs",
    "seed",
    "jobs",
    "dask",
    "allow_code",
    batch=takes(int, "N", "Request N pulls at a time, and count spare ones."),
)
def evaluate(space: Space, as_json: Json = False, **given: Any) -> None:
    """Simulate a configuration, or compare the file's algorithms."""
    from tuner.views.measurements import evaluation

    show_rows(tuner.evaluate(space, **given, progress=True), evaluation, as_json)


@passing_on("config", "runs", "seed", "output", "jobs", "dask", "allow_code")
def sweep(
    space: Space,
    parameter: Annotated[
        list[str],
        option("NAME", "ALGORITHM.NAME, delta, tolerance or problem.KEY. Two make a grid."),
    ],
    values: Annotated[list[str], option("A,B,C", "One list for each parameter.")],
    as_json: Json = False,
    **given: Any,
) -> None:
    """Measure accuracy and samples along one parameter, or two."""
    from tuner.views.sweep import sweep_tables

    lists = [[_value(word.strip()) for word in text.split(",") if word.strip()] for text in values]
    show_rows(tuner.sweep(space, parameter, lists, **given, progress=True), sweep_tables, as_json)


def _value(word: str) -> float | str | None:
    """Read one of the --values as a number or null if it is one, and otherwise as a text."""
    with contextlib.suppress(ValueError):
        return float(word)
    return None if word.casefold() == "null" else word
