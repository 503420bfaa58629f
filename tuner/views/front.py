"""The Pareto front in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.table import Table

from tuner.views.terminal import amount, percent, settings, table, text

Point = Mapping[str, Any]

_MOST_IN_A_STRIP = 9


def front_table(
    points: Sequence[Point], best: Mapping[str, Any] | None
) -> Iterator[RenderableType]:
    if not points:
        yield "No trial has been measured on every scenario yet."
        return
    headers = ("Cost", "Accuracy", "At least", "Runs", "Trial", "Configuration")
    result = table(*headers, words=(5,))
    for point in points:
        same = [other for other in points if other["label"] == point["label"]]
        telling = {
            name: value
            for name, value in point["parameters"].items()
            if len(same) == 1 or any(other["parameters"][name] != value for other in same)
        }
        certified = _is_best(point, best)
        result.add_row(
            amount(point["cost"]),
            percent(point["accuracy"], 1),
            percent(point["accuracy_low"], 1),
            f"{point['runs']:,}",
            "-" if point["trial"] is None else str(point["trial"]),
            text(point["label"] + " (certified)" * certified, "bold")
            + text(f"  {settings(telling)}", "not bold cyan"),
            style="green" if certified else None,
        )
    yield result
    yield ""
    if points[0]["stage"] == "search":
        origin = "The study is unfinished: these are the search's own figures, which flatter."
    else:
        origin = "Each point was measured on seeds that the search never saw."
    yield text(
        f"Accuracy is that of the worst scenario. {origin} Parameters that all points of an "
        "algorithm share are left out; --json has them all.",
        "dim",
    )


def front_strip(points: Sequence[Point], best: Mapping[str, Any] | None) -> Table:
    """The front in two lines, with a star on the winner."""
    spare = max(len(points) - _MOST_IN_A_STRIP, 0)
    shown = [point for k, point in enumerate(points) if k >= spare or _is_best(point, best)]
    strip = Table.grid(padding=(0, 0, 0, 2))
    strip.add_column()
    for point in shown:
        strip.add_column(justify="right", style="bold green" if _is_best(point, best) else None)
    strip.add_row("Cost", *("*" * _is_best(p, best) + amount(p["cost"]) for p in shown))
    strip.add_row("Accuracy", *(percent(p["accuracy"], 1) for p in shown))
    return strip


def _is_best(point: Point, best: Mapping[str, Any] | None) -> bool:
    return best is not None and all(point[key] == best[key] for key in ("algorithm", "parameters"))
