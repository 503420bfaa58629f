"""Measurements along a parameter."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tuner.api.options import Options
from tuner.simulation.evaluation import evaluate_configurations
from tuner.space.config_file import ConfigSource, load_configuration
from tuner.space.grid import grid
from tuner.space.loading import SpaceSource
from tuner.views.saving import check_outputs, save

if TYPE_CHECKING:
    from tuner.views.charts.common import Chart


def sweep(
    space: SpaceSource,
    parameter: str | Sequence[str],
    values: Sequence[object],
    *,
    config: ConfigSource | None = None,
    runs: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    output: str | Path | Sequence[str | Path] = (),
    allow_code: bool = False,
    dask: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Measure each of the `values` of one `parameter`, such as "heuristic.gap_exponent".

    For a grid, give two parameters and two lists of values. The other parameters are those of
    `config`, or else the file's fixed ones and defaults. The result has a row for each point and
    scenario, and a column for each swept parameter. `output` names files to save it in, as CSV or
    as a chart.
    """
    options, files = Options.of(runs=runs, seed=seed, jobs=jobs), check_outputs(output)
    loaded = options.load(space)
    base = None if config is None else load_configuration(config, loaded, allow_code)
    if isinstance(parameter, str):
        parameter, values = [parameter], [values]
    points = grid(loaded, base, parameter, values)
    configurations = [(point.label, point.configuration) for point in points]
    with options.simulating(loaded, progress, dask) as (simulator, report):
        rows = evaluate_configurations(
            simulator, configurations, loaded.scenarios, options.runs, loaded.confidence, report
        )
    swept = [point.values for point in points for _ in loaded.scenarios]
    frame = pd.DataFrame(
        [own | row | {"target": loaded.target} for own, row in zip(swept, rows, strict=True)]
    )
    save(frame, lambda: sweep_chart(frame), files)
    return frame


def sweep_chart(measurements: pd.DataFrame) -> "Chart":
    """The Altair chart of what `sweep` returned."""
    from tuner.views.charts.sweep import sweep_chart

    return sweep_chart(measurements)
