"""`tune algorithms`, `tune evaluate` and `tune sweep`."""

import contextlib
from typing import Annotated

import typer

import tuner
from tuner.cli.options import (
    AllowCode,
    Configs,
    Dask,
    Jobs,
    Json,
    Outputs,
    Runs,
    Seed,
    Space,
    option,
)
from tuner.cli.output import show_rows


def algorithms(
    name: Annotated[str | None, typer.Argument(help="Give this one whole, step by step.")] = None,
    as_json: Json = False,
) -> None:
    """List the algorithms, or give one in full."""
    from tuner.views.catalogue import catalogue

    show_rows(tuner.list_algorithms(name), catalogue, as_json)


def evaluate(
    space: Space,
    config: Configs = None,
    runs: Runs = None,
    seed: Seed = None,
    jobs: Jobs = None,
    batch: Annotated[int, option("N", "Request N pulls at a time, and count spare ones.")] = 1,
    dask: Dask = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Simulate a configuration, or compare the file's algorithms."""
    from tuner.views.measurements import evaluation

    frame = tuner.evaluate(
        space,
        config=config,
        runs=runs,
        seed=seed,
        jobs=jobs,
        batch=batch,
        allow_code=allow_code,
        dask=dask,
        progress=True,
    )
    show_rows(frame, evaluation, as_json)


def sweep(
    space: Space,
    parameter: Annotated[
        list[str],
        option("NAME", "ALGORITHM.NAME, delta, tolerance or problem.KEY. Two make a grid."),
    ],
    values: Annotated[list[str], option("A,B,C", "One list for each parameter.")],
    config: Configs = None,
    runs: Runs = None,
    seed: Seed = None,
    jobs: Jobs = None,
    output: Outputs = None,
    dask: Dask = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Measure accuracy and samples along one parameter, or two."""
    from tuner.views.sweep import sweep_tables

    lists = [[_value(word.strip()) for word in text.split(",") if word.strip()] for text in values]
    frame = tuner.sweep(
        space,
        parameter,
        lists,
        config=config,
        runs=runs,
        seed=seed,
        jobs=jobs,
        output=output or (),
        allow_code=allow_code,
        dask=dask,
        progress=True,
    )
    show_rows(frame, sweep_tables, as_json)


def _value(word: str) -> float | str | None:
    with contextlib.suppress(ValueError):
        return float(word)
    return None if word.casefold() == "null" else word
