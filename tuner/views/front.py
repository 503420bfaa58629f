"""Pareto fronts in the terminal."""

import itertools
import math
import re
from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tuner.views.account import Account, Row
from tuner.views.error_axis import error_of, ticks_around
from tuner.views.points import NO_POINT, by_label, cheapest_at_levels, is_winner, telling
from tuner.views.terminal import amount, console, level, percent, settings, table, text

_MOST_IN_A_STRIP = 7
# Most are letters and signs, which survive an encoding without shapes.
_MARKERS = {"●": "cyan", "x": "yellow", "o": "magenta", "+": "blue", "#": "red", "@": "", "&": ""}


def front_screen(study: Account, of_all: bool = False) -> Iterator[RenderableType]:
    points = study.fronts if of_all else study.front
    if not points:
        yield "No trial has been measured on every scenario yet."
        return
    curves = by_label(points) if of_all else {"tuned": points}
    markers = dict(zip(curves, itertools.cycle(_MARKERS), strict=False))
    series = [(markers[name], own) for name, own in curves.items()]
    untuned = [b.point for b in study.baselines if b.point["accuracy"]]
    winner = [point for point in points if is_winner(study, point)]
    yield _plot([("□", untuned), *reversed(series), ("★", winner)], study.target)
    key = [f"{marker} {name}" for name, marker in markers.items()]
    key += [*["★ certified"] * bool(winner), *["□ untuned"] * bool(untuned)]
    yield text(f"{'   '.join(key)}   ─ {level(study.target)} required\n", "dim")
    yield _table(study, points)
    if points[0]["stage"] == "search":
        origin = "The study is unfinished: these are the search's own figures, which flatter."
    else:
        origin = "Each point was measured on seeds that the search never saw."
    yield text(
        f"\nAccuracy is that of the worst scenario. {origin} Parameters that all points of an "
        "algorithm share are left out; --json has them all.",
        "dim",
    )


def cheapest_points(study: Account, of_all: bool) -> Iterator[Text]:
    """With commands to copy."""
    if study.is_finished and (points := study.fronts if of_all else study.front):
        yield text("\nThe cheapest point to certify at each accuracy, and its command:", "bold")
        for accuracy, point, command in cheapest_at_levels(study, points):
            words = f"{point['label']}, {amount(point['cost'])} samples" if point else NO_POINT
            yield text(f"  {level(accuracy)}: {words}")
            yield text(f"    {command}", "cyan")
        yield text("`--accuracy A` in place of `--point` tunes a rule for exactly A.", "dim")


def front_strip(study: Account) -> Table:
    """The front in two lines, with a star on the winner."""
    points = study.front
    step = max((len(points) - 1) / (_MOST_IN_A_STRIP - 2), 1)
    spaced = {round(k * step) for k in range(len(points))}
    shown = [p for k, p in enumerate(points) if k in spaced or is_winner(study, p)]
    strip = Table.grid(padding=(0, 0, 0, 2))
    strip.add_column(style="bold")
    strip.add_column()
    for point in shown:
        strip.add_column(justify="right", style="bold green" if is_winner(study, point) else None)
    costs = ("*" * is_winner(study, p) + _brief(p["cost"]) for p in shown)
    strip.add_row("Pareto front", "Cost", *costs)
    strip.add_row("", "Accuracy", *(percent(p["accuracy"], 1) for p in shown))
    return strip


def _plot(series: list[tuple[str, list[Row]]], target: float) -> Text:
    """Later markers cover earlier ones."""
    import plotext

    def place(point: Row) -> tuple[float, float]:
        error = error_of(point["accuracy"], point["runs"])
        return math.log10(max(point["cost"], 1)), -math.log10(error)

    points = [point for _, own in series for point in own]
    xs, ys = zip(*map(place, points), strict=True)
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
    for marker, places in [("─", line), *((m, list(map(place, own))) for m, own in series)]:
        if places:
            figure.draw(
                figure.signal([x for x, _ in places], [y for _, y in places], marker=marker)
            )
    plot = Text(Text.from_ansi(str(figure.build())).plain.rstrip(), no_wrap=True)
    plot.highlight_words(["★"], "bold green")
    for marker, style in _MARKERS.items():
        plot.highlight_regex(rf"{re.escape(marker)}(?=.*│)", style)  # inside the frame
    return plot


def _table(study: Account, points: list[Row]) -> Table:
    has_regret = "mean_regret" in points[0]
    extra = "Regret" if has_regret else f"{study.round_name}s" if study.round_name else None
    headers = ["Cost", "Accuracy", "At least", "Runs"]
    headers += [*([text(extra).plain.capitalize()] if extra else []), "Configuration"]
    result = table(*headers, words=(len(headers) - 1,))
    for point in points:
        certified = is_winner(study, point)
        trial = f" {point['point']}" if study.is_finished else f" trial {point['trial']}"
        result.add_row(
            amount(point["cost"]),
            percent(point["accuracy"], 1),
            percent(point["accuracy_low"], 1),
            f"{point['runs']:,}",
            *([f"{point['mean_regret']:.4f}"] if has_regret else []),
            *([amount(point["mean_rounds"])] if study.round_name else []),
            text(point["label"] + trial + " (certified)" * certified, "bold")
            + text(f"  {settings(telling(point, points))}", "not bold cyan"),
            style="green" if certified else None,
        )
    return result


def _brief(samples: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if samples >= max(size, 1e4):
            return f"{samples / size:.3g}{suffix}"
    return f"{samples:,.0f}"
