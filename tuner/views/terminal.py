"""Consoles, tables and number formats that all the views share.

The names of arms, rules and scenarios come from users' files, and may contain anything. So text
reaches the terminal through `text`, which escapes control characters, and through a `console` on
which square brackets are not markup.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from tuner.verdict import Vocabulary


def console(stderr: bool = False) -> Console:
    """Return a console that prints text such as "[b]" or ":smile:" as it stands."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def lay_out(parts: Iterable[RenderableType], stderr: bool = False) -> None:
    """Print the parts one below the other, without the spaces with which rich pads its lines."""
    output = console(stderr)
    for part in parts:
        if isinstance(part, Text) and part.no_wrap:
            lines = list(part.split(allow_blank=True))
        else:
            rendered = output.render_lines(part, pad=False)
            lines = [Text.assemble(*((x.text, x.style or "") for x in row)) for row in rendered]
        for line in lines:
            line.rstrip()
            output.print(line, soft_wrap=True)


def text(content: str, style: str = "") -> Text:
    """Return `content` with its control characters escaped, so that no terminal obeys them."""
    visible = (c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in content)
    return Text("".join(visible), style=style)


def copyable(content: str, style: str = "") -> Text:
    """Return text that `lay_out` never wraps, so that a command can be copied in one piece."""
    return Text(text(content).plain, style=style, no_wrap=True)


def table(*headers: str, words: tuple[int, ...] = (0,)) -> Table:
    """Return an empty, compact table.

    `words` has the positions of the columns that hold text, which may wrap. The other columns hold
    numbers, and are aligned to the right.
    """
    columns = (
        Column(header, overflow="fold")
        if position in words
        else Column(header, justify="right", no_wrap=True)
        for position, header in enumerate(headers)
    )
    return Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False
    )


@dataclass(frozen=True)
class Grid:
    """A table of formatted cells, which both the terminal and the HTML report can show."""

    rows: list[dict[str, str]]
    """Each row maps headers to cells. A cell that a row lacks is left blank."""
    words: tuple[str, ...]
    """The columns with these headers hold text. The others hold numbers."""

    @property
    def headers(self) -> list[str]:
        """Return the headers of all rows, in the order in which they first appear."""
        return list(dict.fromkeys(header for row in self.rows for header in row))

    def __rich__(self) -> Table:
        words = tuple(k for k, header in enumerate(self.headers) if header in self.words)
        result = table(*(text(header).plain for header in self.headers), words=words)
        for row in self.rows:
            result.add_row(*(text(row.get(header, "")) for header in self.headers))
        return result


def accuracy(share: float) -> str:
    """Format an accuracy with one decimal, or with more decimals if it is above 99.5%."""
    return percent(share).replace("0%", "%") if 0.995 < share < 1 else percent(share, 1)


def percent(share: float, decimals: int = 2) -> str:
    """Format a share as a percentage, rounded down so that it never looks better than it is."""
    if 0.9999 < share < 1:
        decimals = max(decimals, 4)
    scale = 10**decimals
    # The inner rounding removes floating-point error, which would turn 0.29 into 28.99%.
    return f"{math.floor(round(share * 100 * scale, 6)) / scale:.{decimals}f}%"


def level(share: float) -> str:
    """Format a target or a confidence with the digits that the user gave, such as "97.5%"."""
    return f"{share * 100:.10g}%"


def amount(samples: float) -> str:
    """Format a mean count, with fewer decimals the larger it is: 0.25, 70.3 or 5,050."""
    if 0 < abs(samples) < 1:
        return f"{samples:.2g}"
    return f"{samples:,.0f}" if abs(samples) >= 100 else f"{samples:.1f}"


def figure(cost: float, words: Vocabulary) -> str:
    """Format a cost without its unit.

    The cost of a user's simulator is not a count, and may be tiny, so it keeps four significant
    digits.
    """
    return amount(cost) if words.has_arms or abs(cost) >= 1000 else f"{cost:.4g}"


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 run" or "2,000 runs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Format a rough time in hours, minutes or seconds: the largest of which it has at least 2."""
    for unit, size in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"


def settings(parameters: Mapping[str, object]) -> str:
    """Format parameters as "beta=0.5  ls_stop=true", leaving out those whose value is None."""
    return "  ".join(f"{name}={spelt(x)}" for name, x in parameters.items() if x is not None)


def spelt(value: object) -> str:
    """Return a parameter's value as YAML writes it, such as 0.5, true or null."""
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else "null" if value is None else str(value).lower()
