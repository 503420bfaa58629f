"""The tables of a sweep."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from tuner.views.measurements import Measurement, by_scenario, comparison, heading, interval_note
from tuner.views.terminal import settings, spelt, text


def sweep_tables(measurements: Sequence[Measurement]) -> Iterator[RenderableType]:
    names = swept_names(measurements[0])
    headers = [name.rpartition(".")[2] for name in names]
    fixed = {key: x for key, x in measurements[0]["parameters"].items() if key not in headers}
    yield text(measurements[0]["label"], "bold") + text(f"  {settings(fixed)}", "not bold cyan")
    for own in by_scenario(measurements):
        yield ""
        yield heading(own[0])
        yield comparison(headers, [([spelt(m[name]) for name in names], m) for m in own])
    yield ""
    yield text(interval_note(measurements[0]), "dim")


def swept_names(measurement: Measurement) -> list[str]:
    return [key for key in measurement if "." in key]
