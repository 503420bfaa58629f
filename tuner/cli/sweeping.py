"""`tune sweep`."""

import contextlib
from typing import Annotated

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
