"""Provides `tuner.sweep`, which measures rules at each value of one or two parameters.

A swept name is either a rule's parameter or a key of the space file, such as `delta`. Each value of
a key gives an `Edition`, which is the space as if that value were written in the file. Each value
of a rule's parameter gives a `GridPoint`, which is one configuration to measure in every edition.
"""

import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tuner.api.measuring import remark_on_hard_cases
from tuner.api.options import SharedOptions
from tuner.errors import InputError, InputWarning
from tuner.progress import Advance
from tuner.simulation.evaluation import evaluate_configurations
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.space.contenders import ConfigSources, contenders, given_contenders
from tuner.space.editions import Edition, editions, is_in_file, series_names
from tuner.space.grid import GridPoint, check_size, grid, read_axes
from tuner.space.loading import SpaceSource
from tuner.views.saving import check_outputs, save

if TYPE_CHECKING:
    from tuner.views.charts.common import Chart


def sweep(
    space: SpaceSource,
    parameter: str | Sequence[str],
    values: Sequence[object],
    *,
    config: ConfigSources = None,
    runs: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    output: str | Path | Sequence[str | Path] = (),
    allow_code: bool = False,
    dask: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Measure rules at each value of one parameter, or on a grid of two. Nothing is tuned.

    Each point is what `evaluate` gives with that value written into the space file. So a default
    that depends on `delta` changes with it. A sweep may have 2,500 points, and 200 values for a key
    of the space file.

    Args:
        space: A space file, the name of one that comes with the package, or a file's content as a
            dict.
        parameter: A rule's parameter, such as "heuristic.gap_exponent", or a list of two for a
            grid. "delta", "tolerance" and "problem.KEY" (a key of the file's problems, as in
            "problem.arms") change the space instead. Every rule under `search` is then measured.
        values: The values to measure. For a grid, give a list for each parameter.
        config: The rules to measure: a file such as a study's best.json, a dict with `algorithm`
            and `parameters`, or a list of these. It supplies the parameters that are not swept.
            Without it, they are the space's fixed values, and defaults for the rest.
        runs: The number of runs for each scenario. The default is at most 2,000.
        seed: Replaces the space's seed.
        jobs: The number of cores to use, all by default. It never changes the result.
        output: One file or several to save the result in, as .csv, .png, .svg or .pdf.
        allow_code: Whether to run the Python file that a stored custom rule or simulator names.
            Allow this only for files that you trust.
        dask: The address of a Dask scheduler to simulate on, such as "tcp://HOST:8786".
        progress: Whether to show progress on standard error.

    Returns:
        A row for each rule, value and scenario, as in `evaluate`, with a column for each swept
        parameter. `tuning` says whether the rule's parameters are "tuned", "defaults" or "given",
        and `tuned_for_delta` for which error rate they were tuned. If a key of the file is swept,
        `series` names the line of the figure that the row belongs to.

    Raises:
        InputError: The space, a parameter or a value cannot be used, or the space is a simulator's.

    Examples:
        >>> rows = tuner.sweep(space, "lil_ucb.lambda", [1, 3, 9], runs=200)
        >>> rows["mean_samples"].is_monotonic_increasing
        True
    """
    options, files = SharedOptions.of(runs=runs, seed=seed, jobs=jobs), check_outputs(output)
    loaded = options.load(space)
    if loaded.simulator:
        raise InputError("A sweep is for rules. Give `tune evaluate` a --config for each point.")
    if isinstance(parameter, str):
        parameter, values = [parameter], [values]
    axes = read_axes(parameter, values)
    of_file = {name: axis for name, axis in axes.items() if is_in_file(name, loaded)}
    of_rule = {name: axis for name, axis in axes.items() if name not in of_file}
    spaces = editions(loaded, of_file)
    _warn_of_changes(loaded, spaces)
    points = []
    for edition in spaces:
        points.append(_points(edition.space, of_rule, config, allow_code))
        check_size(len(points[0]) * len(spaces))  # This refuses a huge grid before it is built.

    series = series_names(spaces) if of_file else None
    rows = []
    remark_on_hard_cases(loaded, progress)
    with options.simulating(loaded, progress, dask) as (simulator, report):
        advance = report("Simulating", sum(map(len, points)))
        for edition, own in zip(spaces, points, strict=True):
            rows += _measure(simulator, edition, own, series, options.runs, advance)
    labels = list(dict.fromkeys(row["label"] for row in rows))
    rows.sort(key=lambda row: labels.index(row["label"]))
    frame = pd.DataFrame([{name: row[name] for name in axes} | row for row in rows])
    save(frame, lambda: sweep_chart(frame), files)
    return frame


def sweep_chart(measurements: pd.DataFrame) -> "Chart":
    """Draw the result of a sweep.

    Args:
        measurements: The frame that `sweep` or `curve` returned.

    Returns:
        An Altair chart.

    Raises:
        InputError: The frame has no column of swept values.

    Examples:
        >>> rows = tuner.sweep(space, "lil_ucb.lambda", [1, 3, 9], runs=200)
        >>> tuner.sweep_chart(rows).save("sweep.json")
    """
    from tuner.views.charts.sweep import sweep_chart

    return sweep_chart(measurements)


def _points(
    space: Space, axes: dict[str, list[object]], config: ConfigSources, allow_code: bool
) -> list[GridPoint]:
    """Return the configurations to measure. `axes` has the values of each swept rule parameter."""
    if not axes:
        return [GridPoint(contender, {}) for contender in contenders(space, config, allow_code)]
    if bases := given_contenders(space, config, allow_code):
        return [point for base in bases for point in grid(space, base, axes)]
    return grid(space, None, axes)


def _warn_of_changes(original: Space, spaces: Sequence[Edition]) -> None:
    """Warn of what the swept values do to the space, such as leaving out some of its problems."""
    new = [x for edition in spaces for x in edition.space.warnings if x not in original.warnings]
    # A warning starts with its place in the space file, and then ": ". Give it once, however many
    # values cause it.
    for warning in {x.partition(": ")[2]: x for x in new}.values():
        warnings.warn(warning, InputWarning, stacklevel=3)
    swept = {scenario.problem["family"] for scenario in spaces[0].space.scenarios}
    if others := {scenario.problem["family"] for scenario in original.scenarios} - swept:
        message = f"The problems of {', '.join(sorted(others))} lack that key, and are left out."
        warnings.warn(message, InputWarning, stacklevel=3)


def _measure(
    simulator: Simulator,
    edition: Edition,
    points: Sequence[GridPoint],
    series: Sequence[str] | None,
    runs: int | None,
    advance: Advance,
) -> list[dict[str, Any]]:
    """Return a row for each of the `points` in each scenario of one edition of the space.

    If a key of the file is swept, `series` gives each scenario a name that stays the same in all
    editions. The rows then also get the fewest samples that theory allows, since that changes along
    the sweep.
    """
    space = edition.space
    configurations = [(p.contender.label, p.contender.configuration) for p in points]
    rows = evaluate_configurations(
        simulator, configurations, space.scenarios, runs, space.confidence, lambda *_: advance
    )
    extras = [
        {"series": series[s], **space.setting.sample_bound(scenario, space.delta)} if series else {}
        for s, scenario in enumerate(space.scenarios)
    ]
    return [
        edition.values
        | point.values
        | row
        | {"target": space.target}
        | extra
        | {"tuning": point.contender.tuning, "tuned_for_delta": point.contender.tuned_for_delta}
        for row, (point, extra) in zip(rows, itertools.product(points, extras), strict=True)
    ]
