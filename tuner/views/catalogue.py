"""The list of algorithms."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table

from tuner.views.terminal import spelt, text


def catalogue(algorithms: Sequence[Mapping[str, Any]]) -> Iterator[RenderableType]:
    for algorithm in algorithms:
        yield text(algorithm["algorithm"], "bold") + text(f"  {algorithm['source']}", "not bold")
        if algorithm["proven"]:
            yield text(f"  Defaults proven: {algorithm['guarantee']}.", "green")
        else:
            yield text("  Defaults not proven.", "yellow")
        rows = Table.grid(padding=(0, 2))
        rows.add_column(style="cyan", min_width=15)
        rows.add_column(min_width=14, max_width=14)
        rows.add_column()
        for p in algorithm["parameters"]:
            options = f": {', '.join(p['options'])}" if p["options"] else ""
            rows.add_row(p["name"], spelt(p["default"]), p["meaning"] + options)
        yield Padding(rows, (0, 0, 1, 2), expand=False)
        if "steps" in algorithm:
            yield from _in_full(algorithm)
    yield text(
        "A proof holds with chance 1 − delta, for noise up to sigma, and without a cap.", "dim"
    )


def _in_full(algorithm: Mapping[str, Any]) -> Iterator[RenderableType]:
    rows = Table.grid(padding=(0, 1))
    rows.add_column(justify="right")
    rows.add_column(overflow="fold")
    for number, step in enumerate(algorithm["steps"], 1):
        rows.add_row(f"{number}.", text(step))
    for variant in algorithm["variants"]:
        rows.add_row("-", text(variant))
    yield from (text(algorithm["notation"]), "", rows, "")
