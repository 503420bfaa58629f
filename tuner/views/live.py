"""Lays out what is said of a real experiment, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from tuner.views.terminal import copyable, table, text


def decision(
    lines: list[str], tables: list[list[list[str]]], caption: str, footnotes: list[str]
) -> Iterator[RenderableType]:
    """Each of the `tables` begins with its header."""
    yield from map(copyable, lines)
    for header, *rows in (cells for cells in tables if cells[1:]):
        result = table(*(text(cell).plain for cell in header), words=(0, 5))
        for row in rows:
            result.add_row(*map(text, row))
        yield from ("", result)
    if caption:
        yield from ("", text(caption))
    yield from map(copyable, footnotes)
