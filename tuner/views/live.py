"""Lays out what is said of a real experiment, for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from tuner.views.terminal import table, text


def estimates(cells: Sequence[Sequence[str]], caption: str) -> Iterator[RenderableType]:
    """`cells` begin with the header."""
    header, *rows = cells
    if not rows:
        return
    result = table(*header, words=(0, 5))
    for row in rows:
        result.add_row(*map(text, row))
    yield from ("", result)
    if caption:
        yield from ("", text(caption))
