"""The Pareto front in the terminal."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tuner.views.account import Account
from tuner.views.error_axis import error_of, ticks_around
from tuner.views.terminal import amount, console, level, percent, settings, table, text

Point = Mapping[str, Any]

_MOST_IN_A_STRIP = 9


def front_screen(study: Account) -> Iterator[RenderableType]:
    points, best, target = study.front, study.best, study.target
    baselines = [baseline.point for baseline in study.baselines]
    if not points:
        yield "No trial has been measured on every scenario yet."
        return
    yield _plot(points, baselines, best, target)
    key = ["● tuned", *["★ certified"] * bool(best), *["□ untuned"] * bool(baselines)]
    yield text(f"       {'   '.join(key)}   ─ {level(target)} required\n", "dim")
    yield _table(points, best)
    if points[0]["stage"] == "search":
        origin = "The study is unfinished: these are the search's own figures, which flatter."
    else:
        origin = "Each point was measured on seeds that the search never saw."
    yield text(
        f"\nAccuracy is that of the worst scenario. {origin} Parameters that all points of an "
        "algorithm share are left out; --json has them all.",
        "dim",
    )


def front_strip(points: Sequence[Point], best: Point | None) -> Table:
    """The front in two lines, with a star on the winner."""
    step = max((len(points) - 1) / (_MOST_IN_A_STRIP - 2), 1)
    spaced = {round(k * step) for k in range(len(points))}
    shown = [point for k, point in enumerate(points) if k in spaced or _is_best(point, best)]
    strip = Table.grid(padding=(0, 0, 0, 2))
    strip.add_column()
    for point in shown:
        strip.add_column(justify="right", style="bold green" if _is_best(point, best) else None)
    strip.add_row("Cost", *("*" * _is_best(p, best) + _brief(p["cost"]) for p in shown))
    strip.add_row("Accuracy", *(percent(p["accuracy"], 1) for p in shown))
    return strip


def _plot(
    points: Sequence[Point], baselines: Sequence[Point], best: Point | None, target: float
) -> Text:
    import plotext

    def place(point: Point) -> tuple[float, float]:
        error = error_of(point["accuracy"], point["runs"])
        return math.log10(max(point["cost"], 1)), -math.log10(error)

    xs, ys = zip(*map(place, [*points, *baselines]), strict=True)
    left, right = min(xs) - 0.05, max(xs) + 0.05
    errors = ticks_around([1 - target, *(10**-y for y in ys)])
    steps = (1,) if right - left > 3 else (1, 2, 5) if right - left > 0.9 else (1, 1.5, 2, 3, 5, 7)
    costs = [c for k in range(13) for s in steps if left <= math.log10(c := s * 10**k) <= right]
    costs = costs or [points[0]["cost"]]

    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.theme("colorless")
    figure.plot_size(min(console().width, 100) - 1, 21)
    figure.ruler("x").lim(left, right)
    figure.ruler("x").ticks([math.log10(c) for c in costs], [_brief(c) for c in costs])
    figure.ruler("y").lim(-math.log10(errors[0]), -math.log10(errors[-1]))
    figure.ruler("y").ticks([-math.log10(e) for e in errors], [level(1 - e) for e in errors])
    figure.label("samples (cost)")
    required = -math.log10(1 - target)
    line = [(left + (right - left) * k / 300, required) for k in range(301)]
    winner = [point for point in points if _is_best(point, best)]
    marks = {"─": line} | {
        m: list(map(place, own)) for m, own in (("□", baselines), ("●", points), ("★", winner))
    }
    for marker, places in marks.items():
        if places:
            figure.draw(
                figure.signal([x for x, _ in places], [y for _, y in places], marker=marker)
            )
    plot = Text(Text.from_ansi(str(figure.build())).plain.rstrip(), no_wrap=True)
    plot.highlight_words(["★"], "bold green")
    plot.highlight_words(["●"], "cyan")
    return plot


def _table(points: Sequence[Point], best: Point | None) -> Table:
    has_regret = "mean_regret" in points[0]
    headers = ("Cost", "Accuracy", "At least", "Runs", *["Regret"] * has_regret, "Configuration")
    result = table(*headers, words=(len(headers) - 1,))
    for point in points:
        same = [other for other in points if other["label"] == point["label"]]
        telling = {
            name: value
            for name, value in point["parameters"].items()
            if len(same) == 1 or any(other["parameters"].get(name) != value for other in same)
        }
        certified = _is_best(point, best)
        trial = "" if point["trial"] is None else f" trial {point['trial']}"
        result.add_row(
            amount(point["cost"]),
            percent(point["accuracy"], 1),
            percent(point["accuracy_low"], 1),
            f"{point['runs']:,}",
            *([f"{point['mean_regret']:.4f}"] if has_regret else []),
            text(point["label"] + trial + " (certified)" * certified, "bold")
            + text(f"  {settings(telling)}", "not bold cyan"),
            style="green" if certified else None,
        )
    return result


def _brief(samples: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if samples >= max(size, 1e4):
            return f"{samples / size:.3g}{suffix}"
    return f"{samples:,.0f}"


def _is_best(point: Point, best: Point | None) -> bool:
    return best is not None and all(point[key] == best[key] for key in ("algorithm", "parameters"))
