"""The screen of `tune evaluate`, and the tables that `tune sweep` shares with it.

A measurement is one row of the frame that `tuner.evaluate` returns. It says how one configuration
(a rule with its parameters) did in many simulated runs of one scenario (a kind of problem). The
docstring of `tuner.evaluate` lists its keys.
"""

from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any

from rich.console import RenderableType
from rich.table import Table

from tuner.verdict import Check
from tuner.views.checks import bound, demand, measure
from tuner.views.terminal import amount, level, percent, settings, table, text

Measurement = Mapping[str, Any]

# The optimal weights are the shares of the pulls that theory says each arm should get. With more
# arms than this, they are not printed.
_MOST_WEIGHTS = 12


def evaluation(measurements: Sequence[Measurement]) -> Iterator[RenderableType]:
    """Yield each configuration's parameters, and then a table for each scenario."""
    for label, parameters in {m["label"]: m["parameters"] for m in measurements}.items():
        yield rule_line(label, parameters)
    for own in grouped(measurements, "scenario").values():
        yield from ("", heading(own[0]), comparison([""], [([m["label"]], m) for m in own]))
        if least := own[0]["lower_bound"]:
            yield text(
                f"Lower bound: {amount(least)} samples (T* = {own[0]['characteristic_time']:,.1f})."
            )
        if 0 < len(weights := own[0]["optimal_weights"] or []) <= _MOST_WEIGHTS:
            yield text(f"Optimal weights: {' '.join(f'{weight:.3f}' for weight in weights)}")
    notes = footnotes(measurements)
    if (batch := measurements[0]["batch"]) > 1:
        notes.append(f"Samples include the spare pulls of batches of {batch:,}.")
    yield from ("", text(" ".join(notes), "dim"))


def margin_of(measurement: Measurement, error: str = "mean_samples_se") -> float:
    """Return half the width of a mean's interval. `error` is the key of its standard error."""
    return NormalDist().inv_cdf(measurement["confidence"]) * float(measurement.get(error) or 0)


def grouped(measurements: Sequence[Measurement], key: str) -> dict[str, list[Measurement]]:
    """Group the measurements by their value of `key`, keeping their order."""
    values = dict.fromkeys(m[key] for m in measurements)
    return {value: [m for m in measurements if m[key] == value] for value in values}


def rule_line(label: str, parameters: Mapping[str, object]) -> RenderableType:
    """Return the line that names a configuration and gives its parameters."""
    return text(label, "bold") + text(f"  {settings(parameters)}", "not bold cyan")


def heading(m: Measurement) -> RenderableType:
    """Return the line above a scenario's table, with its name and its number of runs."""
    return text(m["scenario"], "bold") + text(f"  ({m['runs']:,} runs)", "not bold")


def comparison(headers: list[str], rows: list[tuple[list[str], Measurement]]) -> Table:
    """Return a table with a row for each measurement.

    Each of `rows` pairs a measurement with the cells that identify it, such as the rule's label and
    the swept value. Those cells come first, under the `headers`.
    """
    any_capped = any(m["capped"] for _, m in rows)
    cells = [_check_cells(m) if "constraint" in m else _rule_cells(m, any_capped) for _, m in rows]
    text_columns = len(headers) + ("Constraint" in cells[0])
    result = table(*headers, *cells[0], words=tuple(range(text_columns)))
    for (names, _), own in zip(rows, cells, strict=True):
        result.add_row(*map(text, names), *own.values())
    return result


def _rule_cells(m: Measurement, any_capped: bool) -> dict[str, RenderableType]:
    """Return the cells of a measurement that has an accuracy, by their headers.

    A run is capped if it reached `max_samples` without an answer. If any run in the table was,
    their number takes the place of the 95th percentile of the samples in a run.
    """
    # Both ends are rounded outwards: `percent` rounds the lower end down, and adding 0.05% before
    # ordinary rounding rounds the upper end up.
    interval = f"{percent(m['accuracy_low'], 1)[:-1]}–{min(m['accuracy_high'] + 0.0005, 1):.1%}"
    has_finished = m["capped"] < m["runs"]
    colour = "green" if m["accuracy"] >= m["target"] else "red"
    mean = "Mean cost" if m["problem"]["family"] == "simulator" else "Mean samples"
    cells: dict[str, RenderableType] = {
        "Accuracy": text(percent(m["accuracy"]) if has_finished else "did not finish", colour),
        "Interval": interval if has_finished else "",
        mean: _mean_cost(m),
    }
    if "mean_regret" in m:  # Rules with contexts take a fixed number of samples.
        cells[mean] = amount(m["mean_samples"])
        cells["Mean regret"] = f"{m['mean_regret']:.4f} ± {margin_of(m, 'mean_regret_se'):.4f}"
    elif any_capped:
        cells["Capped"] = f"{m['capped']:,}"
    else:
        cells["95th pct"] = amount(m["p95_samples"])
    if "mean_rounds" in m:
        cells["Rounds"] = amount(m["mean_rounds"])
    return cells


def _check_cells(m: Measurement) -> dict[str, RenderableType]:
    """Return the cells of a measurement of a user's own simulator.

    It has a constraint on one of the simulator's results, in place of an accuracy.
    """
    # A scenario may have no constraint, and only add to the cost.
    check = Check.of(m) if m["constraint"] else None
    return {
        "Constraint": text(demand(check)) if check else "",
        "Measured": measure(check, check.value) if check else "",
        "Bound": bound(check) if check else "",
        "Mean cost": _mean_cost(m),
    }


def _mean_cost(m: Measurement) -> str:
    return f"{amount(m['mean_samples'])} ± {amount(margin_of(m))}"


def footnotes(measurements: Sequence[Measurement]) -> list[str]:
    """Return the sentences that say how far the tables' intervals and bounds can be trusted."""
    confidence = level(measurements[0]["confidence"])
    notes = [f"Each end of an interval holds with {confidence} confidence, for its row alone."]
    if any(m.get("lower_bound") for m in measurements):
        notes.append("The lower bound binds only rules that are this accurate on every problem.")
    return notes
