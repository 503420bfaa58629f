"""Lays out the words and tables that say where a real experiment stands, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from tuner.views.live.wording import DecisionWording
from tuner.views.terminal import copyable, table, text


def laid_out(words: DecisionWording) -> Iterator[RenderableType]:
    """Yield the lines, each table that has more than its header, the caption and the footnotes."""
    yield from map(copyable, words.lines)
    for header, *rows in (cells for cells in words.tables if cells[1:]):
        result = table(
            *(text(cell).plain for cell in header), words=(0, 5)
        )  # Columns 0 and 5 hold text, and the rest are aligned as numbers.
        for row in rows:
            result.add_row(*map(text, row))
        yield from ("", result)
    if caption := words.caption:
        yield from ("", text(caption))
    yield from map(copyable, words.footnotes)
