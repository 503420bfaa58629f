"""Tables of measurements."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.table import Table

from tuner.views.terminal import amount, level, percent, settings, table, text

Measurement = Mapping[str, Any]


def scenario_table(measurements: Sequence[Measurement]) -> Table:
    """One configuration, a row for each scenario."""
    any_capped = any(m["capped"] for m in measurements)
    headers = ["Scenario", "Runs", "Accuracy", "At least", "Mean samples", "95th pct"]
    result = table(*headers, *["Capped"] * any_capped)
    for m in measurements:
        result.add_row(
            text(m["scenario"]),
            f"{m['runs']:,}",
            percent(m["accuracy"]),
            percent(m["accuracy_low"]),
            amount(m["mean_samples"]),
            amount(m["p95_samples"]),
            *[f"{m['capped']:,}"] * any_capped,
        )
    return result


def evaluation(measurements: Sequence[Measurement]) -> Iterator[RenderableType]:
    for label, group in itertools.groupby(measurements, key=lambda m: m["label"]):
        rows = list(group)
        algorithm = rows[0]["algorithm"]
        yield text(label if label == algorithm else f"{label} ({algorithm})", "bold")
        yield text(settings(rows[0]["parameters"]), "cyan")
        yield scenario_table(rows)
        yield ""
    confidence = level(measurements[0]["confidence"])
    yield text(f'"At least" holds with {confidence} confidence, for each row alone.', "dim")
