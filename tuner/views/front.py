"""Pareto fronts in the terminal."""

import itertools
import math
import re
from collections.abc import Callable, Iterator

from rich.console import RenderableType
from rich.text import Text

from tuner.study.result import Result
from tuner.views import tables
from tuner.views.axes import cost_ticks, error_of, ticks_around
from tuner.views.points import by_label, cheapest_at_levels
from tuner.views.terminal import console, copyable, level, text
from tuner.views.verdict import Verdict
from tuner.views.wording import Wording

# Most are letters and signs, which survive an encoding without shapes.
_MARKERS = {"●": "cyan", "x": "yellow", "o": "magenta", "+": "blue", "#": "red", "@": "", "&": ""}


def front_screen(verdict: Verdict, of_all: bool = False) -> Iterator[RenderableType]:
    points = verdict.fronts if of_all else verdict.front
    if not points:
        yield "No trial has been measured on every scenario yet."
        return
    curves = by_label(points) if of_all else {"tuned": points}
    series = list(zip(itertools.cycle(_MARKERS), curves, curves.values(), strict=False))
    untuned = "□", "untuned", [point for point in verdict.baselines if point.accuracy]
    winner = "★", "certified", [point for point in points if verdict.is_winner(point)]
    yield _plot(verdict, [(marker, own) for marker, _, own in (untuned, *reversed(series), winner)])
    key = [f"{marker} {name}" for marker, name, own in (*series, winner, untuned) if own]
    yield text(f"{'   '.join(key)}   ─ {level(verdict.target)} required\n", "dim")
    yield from (tables.front(verdict, points), "")
    yield text(Wording(verdict).front_method, "dim")
    if cheapest := list(cheapest_at_levels(verdict, points)):
        yield text("\nThe cheapest point to certify at each accuracy, and its command:", "bold")
        for accuracy, words, command in cheapest:
            yield text(f"  {level(accuracy)}: {words}")
            yield copyable(f"    {command}", "cyan")


def _plot(verdict: Verdict, series: list[tuple[str, list[Result]]]) -> Text:
    """Later markers cover earlier ones."""
    import plotext

    scale: Callable[[float], float] = math.log10 if verdict.words.has_arms else float

    def place(point: Result) -> tuple[float, float]:
        error = error_of(point.accuracy, point.runs)
        return scale(point.cost / verdict.words.samples_in_a_unit), -math.log10(error)

    points = [point for _, own in series for point in own]
    xs, ys = zip(*map(place, points), strict=True)
    left, right, costs = (_log_axis if verdict.words.has_arms else _linear_axis)(min(xs), max(xs))
    errors = ticks_around([1 - verdict.target, *(10**-y for y in ys)])

    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.theme("colorless")
    figure.plot_size(min(console().width, 100) - 1, 21)
    figure.ruler("x").lim(left, right)
    figure.ruler("x").ticks([scale(c) for c in costs], [_brief(c) for c in costs])
    figure.ruler("y").lim(-math.log10(errors[0]), -math.log10(errors[-1]))
    figure.ruler("y").ticks([-math.log10(e) for e in errors], [level(1 - e) for e in errors])
    figure.label(text(verdict.words.units).plain)
    required = -math.log10(1 - verdict.target)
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


def _log_axis(least: float, most: float) -> tuple[float, float, list[float]]:
    """Its ends, and the costs at its ticks."""
    left, right = least - 0.05, most + 0.05
    return left, right, cost_ticks(10**left, 10**right) or [10**least]


def _linear_axis(least: float, most: float) -> tuple[float, float, list[float]]:
    span = most - least or abs(most) or 1
    return least - span / 20, most + span / 20, sorted({least, (least + most) / 2, most})


def _brief(samples: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if samples >= max(size, 1e4):
            return f"{samples / size:.3g}{suffix}"
    return f"{samples:,.0f}" if abs(samples) >= 100 else f"{samples:.3g}"
