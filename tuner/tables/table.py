"""Reads named columns from a CSV file, as people and spreadsheets save it."""

import csv
import io
import itertools
import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError, InputWarning, suggest
from tuner.files import read_text
from tuner.schema import shown

_MOST_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_TRUTHS = {"true": "1", "false": "0"}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class Layout(NamedTuple):
    """What it takes to write a file back with some cells changed."""

    head: str  # up to and with the header
    separator: str
    width: int
    positions: list[int]  # of the wanted columns
    rows: list[list[str]]


@dataclass(frozen=True)
class Table:
    """Columns as stripped text. Nothing is converted until a caller says what it expects."""

    path: Path
    separator: str
    lines: list[int]  # where each row starts
    columns: dict[str, list[str]]
    layout: Layout | None = None

    def error(self, row: int, column: str, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}, column {column}: {message}")

    def names(self, column: str) -> list[str]:
        cells = self.columns[column]
        if "" in cells:
            raise self.error(cells.index(""), column, "is empty. Fill it in or delete the row.")
        return cells

    def labels(self, column: str, one_may_be_empty: bool = False) -> list[str]:
        """Names that group the rows. Two that look alike may be a slip, or meant to differ."""
        cells = self.columns[column]
        if one_may_be_empty and cells.count("") == 1:
            self._warn(cells.index(""), column, "is empty. The row counts as an arm of its own.")
        else:
            self.names(column)
        first_spelling: dict[str, str] = {}
        for cell in dict.fromkeys(cells):
            essence = " ".join(unicodedata.normalize("NFKC", cell).casefold().rstrip(".").split())
            if (other := first_spelling.setdefault(essence, cell)) != cell:
                self._warn(
                    cells.index(cell),
                    column,
                    f"{shown(cell)} counts as different from {shown(other)} in line "
                    f"{self.lines[cells.index(other)]}. If they are the same, spell them alike.",
                )
                break
        return cells

    def is_numeric(self, column: str) -> bool:
        """Whether most of it is."""
        cells = [cell for cell in self.columns[column][:1000] if cell]
        return 2 * sum(map(_is_number, cells)) > len(cells)

    def numbers(self, column: str, whole: bool = False, may_be_empty: bool = False) -> Floats:
        """The column's values. With `whole`, they must be counts. An empty cell gives NaN."""
        cells = self.columns[column]
        spellings = list(dict.fromkeys(cells))
        values = {}
        for cell in spellings:
            number = _TRUTHS.get(cell.casefold(), cell)
            value = float(number.replace(",", ".")) if _NUMBER.fullmatch(number) else math.nan
            if not abs(value) < 1e15 and (cell or not may_be_empty):
                advice = "Write a plain number, without units or thousands separators."
                problem = f"{shown(cell)} is not a number. {advice}" if cell else _EMPTY
                raise self.error(cells.index(cell), column, problem)
            values[cell] = value
        self._refuse_thousands(column, spellings, whole)
        for cell, value in values.items():
            if whole and (value < 0 or value != int(value)):
                problem = f"{cell} is not a count. Write a whole number, 0 or more."
                raise self.error(cells.index(cell), column, problem)
        return np.array([values[cell] for cell in cells])

    def _warn(self, row: int, column: str, message: str) -> None:
        warnings.warn(str(self.error(row, column, message)), InputWarning, stacklevel=2)

    def _refuse_thousands(self, column: str, spellings: list[str], whole: bool) -> None:
        """1,234 is a fraction only if the file shows elsewhere that its mark is the decimal one."""
        for mark in ",.":
            marked = [cell for cell in spellings if mark in cell]
            doubtful = [cell for cell in marked if _MAYBE_THOUSANDS.fullmatch(cell)]
            usual = mark == "." and self.separator != ";" and not whole
            if doubtful and len(doubtful) == len(marked) and not usual:
                cell = doubtful[0]
                raise self.error(
                    self.columns[column].index(cell),
                    column,
                    f"{cell} could be a fraction, or {cell.replace(mark, '')} with a thousands "
                    "separator. Save the file without thousands separators, or with another "
                    "number of decimals.",
                )


_EMPTY = "is empty. Fill it in or delete the row: a missing value is not a zero."


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or cell.casefold() in _TRUTHS


def unambiguous(value: float) -> str:
    """`value` in full, and so that no reader takes its point for a thousands separator."""
    text = repr(float(value)).removesuffix(".0")
    return text + "0" * bool(_MAYBE_THOUSANDS.fullmatch(text))


def read_table(path: Path, wanted: Sequence[str], as_log: bool = False) -> Table:
    """The `wanted` columns, found under the first line that names them all.

    A log may be empty, and keeps its `layout`.
    """
    text = read_text(path, _MOST_BYTES)
    if as_log and not text.strip():
        return Table(path, ",", [], {name: [] for name in wanted})
    separator, header_line, header = _find_header(path, text, wanted)
    positions = [header.index(plain(name)) for name in wanted]
    stream = io.StringIO(text)
    head = "".join(itertools.islice(stream, header_line)).removesuffix("\n") + "\n"
    layout = Layout(head, separator, len(header), positions, []) if as_log else None
    table = Table(path, separator, [], {name: [] for name in wanted}, layout)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    line, targets = header_line + 1, list(zip(table.columns.values(), positions, strict=True))
    try:
        for row in reader:
            if "".join(row).strip():
                if len(row) != len(header):
                    _fit(row, len(header))
                table.lines.append(line)
                for cells, position in targets:
                    cells.append(row[position].strip())
                if layout:
                    layout.rows.append(row)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. Put quotes around any value that holds "
            f"{separator!r}, and close every quote."
        ) from None
    if not table.lines and not as_log:
        raise InputError(f"{path} has no rows under its header.")
    return table


def _fit(row: list[str], width: int) -> None:
    if "".join(row[width:]).strip():
        raise csv.Error(f"more cells than the header's {width}")
    row += [""] * (width - len(row))


def guess_header(path: Path, usual: Sequence[str]) -> list[str]:
    """The names in the line that has most of the `usual` ones, and is as wide as the rest."""
    lines = list(_first_lines(path, read_text(path, _MOST_BYTES)))
    known = {plain(name) for name in usual}
    widths = Counter((separator, len(cells)) for separator, _, cells in lines)

    def score(line: tuple[str, int, list[str]]) -> tuple[bool, bool, int, int]:
        separator, _, cells = line
        names = [plain(cell) for cell in cells if cell.strip()]
        is_wordy = not any(map(_is_number, names)) or not known.isdisjoint(names)
        return len(names) > 1, is_wordy, len(known & {*names}), widths[separator, len(cells)]

    names = [cell.strip() for cell in max(lines, key=score)[2] if cell.strip()]
    return [name for name in names if sum(plain(name) == plain(x) for x in names) == 1]


def plain(name: str) -> str:
    """A column's name, without what people vary in typing it."""
    return " ".join(name.casefold().replace("_", " ").split()).removeprefix("'")


def _first_lines(path: Path, text: str) -> Iterator[tuple[str, int, list[str]]]:
    """Each of them as each separator would split it: (separator, number, cells)."""
    if not text.strip():
        raise InputError(f"{path} is empty.")
    for number, line in enumerate(itertools.islice(io.StringIO(text), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            yield separator, number, _cells(line, separator)


def _find_header(path: Path, text: str, wanted: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, the header's line number, and its plain names."""
    candidates = [
        (separator, number, [plain(cell) for cell in cells])
        for separator, number, cells in _first_lines(path, text)
    ]
    names = {plain(name) for name in wanted}
    separator, number, header = max(
        candidates, key=lambda found: (len(names & {*found[2]}), len(found[2]) > 1)
    )
    for name in wanted:
        if plain(name) not in header:
            raise InputError(f"{path} has no column {name!r}. {suggest(name, header)}")
        if header.count(plain(name)) > 1:
            raise InputError(f"{path}, line {number}: two columns are called {name!r}. Rename one.")
    return separator, number, header


def _cells(line: str, separator: str) -> list[str]:
    return next(
        csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    )
