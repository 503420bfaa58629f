"""The screen of `tune algorithms`, which lists the built-in algorithms and their parameters."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table

from tuner.views.terminal import spelt, text


def catalogue(algorithms: Sequence[Mapping[str, Any]]) -> Iterator[RenderableType]:
    """Yield the parts of the screen, given the rows of `tuner.list_algorithms`."""
    for algorithm in algorithms:
        yield text(algorithm["algorithm"], "bold") + text(f"  {algorithm['source']}", "not bold")
        if algorithm["proven"]:
            yield text(f"  Defaults proven: {algorithm['guarantee']}.", "green")
        else:
            yield text("  Defaults not proven.", "yellow")
        rows = Table.grid(
            Column(style="cyan", min_width=15),  # the name
            Column(min_width=14, max_width=14),  # the default
            Column(),  # the meaning
            padding=(0, 2),
        )
        for p in algorithm["parameters"]:
            options = f": {', '.join(p['options'])}" if p["options"] else ""
            rows.add_row(p["name"], spelt(p["default"]), p["meaning"] + options)
        yield Padding(rows, (0, 0, 1, 2), expand=False)
        if "steps" in algorithm:  # The user asked for this one algorithm by name.
            yield from (text(algorithm["notation"]), "", _steps(algorithm), "")
    yield text(
        "A proof holds with a chance of 1 − delta, if the noise is at most sigma and no run is "
        "cut short by max_samples.",
        "dim",
    )


def _steps(algorithm: Mapping[str, Any]) -> Table:
    """Return the algorithm's numbered steps, and then what other parameter values would change."""
    rows = Table.grid(Column(justify="right"), Column(overflow="fold"), padding=(0, 1))
    for number, step in enumerate(algorithm["steps"], 1):
        rows.add_row(f"{number}.", text(step))
    for variant in algorithm["variants"]:
        rows.add_row("-", text(variant))
    return rows
