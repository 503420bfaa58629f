"""Finds a table's header and separator, under any title."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tuner.errors import InputError, suggest
from tuner.tables.cells import plain, read_number

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_TALLEST_HEADER = 20  # lines, where its quoted names hold line breaks


class Header(NamedTuple):
    separator: str
    last_line: int
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    def positions(self, path: Path, wanted: Sequence[str]) -> list[int]:
        names = [plain(cell) for cell in self.cells]
        times, places = Counter(names), {name: k for k, name in enumerate(names)}
        for name in wanted:
            if not times[plain(name)]:
                raise InputError(f"{path} has no column {name!r}. {suggest(name, names)}")
            if times[plain(name)] > 1:
                where = f"{path}, line {self.last_line}"
                raise InputError(f"{where}: two columns are called {name!r}. Rename one.")
        return [places[plain(name)] for name in wanted]


def header_with(path: Path, text: str, wanted: Sequence[str]) -> Header:
    """The first line that names most of the `wanted` columns."""
    return max(_candidates(path, text), key=lambda h: (_hits(h, wanted), len(h.cells) > 1))


def likely_header(
    path: Path, text: str, wanted: Sequence[str], is_usual: Callable[[str], object]
) -> Header:
    """The first line of words that is as wide as the rows, with any `wanted` names in it."""
    candidates = [header for header in _candidates(path, text) if header.names]
    widths = Counter((header.separator, len(header.cells)) for header in candidates)

    def score(header: Header) -> tuple[int, ...]:
        names, peers = header.names, widths[header.separator, len(header.cells)]
        is_full = 2 * len(names) > len(header.cells)
        usual = sum(bool(is_usual(name)) for name in names[:50])
        looks = len(names) > 1, _is_wordy(names), is_full, peers > 1, usual > 1, len(names), usual
        return _hits(header, wanted), *looks

    header = max(candidates, key=score)
    if not (_is_wordy(header.names) or _hits(header, wanted)):
        raise InputError(f"{path} seems to have no header. Add a line that names its columns.")
    return header


def _hits(header: Header, wanted: Sequence[str]) -> int:
    return len({*map(plain, wanted)} & {*map(plain, header.cells)})


def _is_wordy(names: list[str]) -> bool:
    """Whether it has no numbers, but for a scale such as 1 to 5, yes and no, or percentiles."""
    numbers = [name for name in names if read_number(name) and not name.endswith("%")]
    scales = ([str(k) for k in range(first, first + len(numbers))] for first in (0, 1))
    is_scale = len(numbers) > 2 and any(numbers in (scale, scale[::-1]) for scale in scales)
    return is_scale or all(name.isalpha() for name in numbers)


def _candidates(path: Path, text: str) -> list[Header]:
    """Each of the first lines, as each separator would split it."""
    first = itertools.islice(io.StringIO(text), _HEADER_WITHIN + _TALLEST_HEADER)
    lines = [line[: csv.field_size_limit()] for line in first]
    if not "".join(lines[:_HEADER_WITHIN]).strip():
        raise InputError(f"{path} is empty.")
    return [
        _split(lines, start, separator)
        for start in range(min(len(lines), _HEADER_WITHIN))
        for separator in _SEPARATORS
    ]


def _split(lines: list[str], start: int, separator: str) -> Header:
    rest = lines[start : start + _TALLEST_HEADER]
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:  # a stray quote, as in a title
        cells = next(csv.reader(rest[:1], delimiter=separator, skipinitialspace=True))
        return Header(separator, start + 1, cells)
    return Header(separator, start + reader.line_num, cells)
