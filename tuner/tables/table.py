"""Reads named columns from a CSV file, as people and spreadsheets save it."""

import csv
import io
import itertools
import math
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError, InputWarning
from tuner.files import read_text
from tuner.schema import shown
from tuner.tables.cells import MAYBE_THOUSANDS, Number, essence, plain, read_number
from tuner.tables.header import Header, header_with, likely_header

_MOST_BYTES = 200_000_000
_MOST_PADDING = 20_000_000  # cells that short rows lack
_EMPTY = "is empty. Fill it in or delete the row: a missing value is not a zero."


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
            self.warn(cells.index(""), column, "is empty. The row counts as an arm of its own.")
        else:
            self.names(column)
        first_spelling: dict[str, str] = {}
        for cell in dict.fromkeys(cells):
            if (other := first_spelling.setdefault(essence(cell), cell)) != cell:
                self.warn(
                    cells.index(cell),
                    column,
                    f"{shown(cell)} counts as different from {shown(other)} in line "
                    f"{self.lines[cells.index(other)]}. If they are the same, spell them alike.",
                )
                break
        return cells

    def only(self, rows: Sequence[int]) -> "Table":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return Table(self.path, self.separator, [self.lines[row] for row in rows], columns)

    def numbers(self, column: str, whole: bool = False, may_be_empty: bool = False) -> Floats:
        """The column's values. With `whole`, they must be counts. An empty cell gives NaN."""
        cells = self.columns[column]
        spelt = {}
        for cell in dict.fromkeys(cells):
            if (number := read_number(cell)) and abs(float(number.text)) < 1e15:
                spelt[cell] = number
            elif cell or not may_be_empty:
                problem = f"{shown(cell)} is not a number. Write a plain one, without a unit."
                raise self.error(cells.index(cell), column, problem if cell else _EMPTY)
        self._refuse_mixed_units(column, spelt)
        grouping = "".join(m for m in ",." if self._separates_thousands(m, column, spelt, whole))
        values = {cell: number.value(grouping) for cell, number in spelt.items()}
        for cell, value in values.items():
            if whole and (value < 0 or value != int(value) or spelt[cell].unit):
                problem = f"{cell} is not a count. Write a whole number, 0 or more."
                raise self.error(cells.index(cell), column, problem)
        return np.fromiter(map((values | {"": math.nan}).__getitem__, cells), float, len(cells))

    def warn(self, row: int, column: str, message: str) -> None:
        warnings.warn(str(self.error(row, column, message)), InputWarning, stacklevel=2)

    def _refuse_mixed_units(self, column: str, spelt: dict[str, Number]) -> None:
        examples = {number.unit: cell for cell, number in spelt.items() if float(number.text)}
        if "%" not in examples:
            examples.pop("", None)  # a currency sign is often left off
        if len(examples) > 1:
            one, other, *_ = examples.values()
            problem = f"{other} is in another unit than {one}. Write them alike."
            raise self.error(self.columns[column].index(other), column, problem)

    def _separates_thousands(
        self, mark: str, column: str, spelt: dict[str, Number], whole: bool
    ) -> bool:
        """Whether `mark` does in cells such as 1,234. The rest of the column has to show it."""
        cell = next((cell for cell, x in spelt.items() if x.doubtful_mark == mark), None)
        decimal_marks = {number.decimal_mark for number in spelt.values()} - {""}
        if cell is None or mark in decimal_marks:
            return False
        unit = spelt[cell].unit
        is_money = unit not in ("", "%")
        if (
            any(number.thousands_mark == mark for number in spelt.values())
            or (whole and (mark, self.separator) != (".", ","))
            or (is_money and (decimal_marks or (mark == "," and unit in "$£¥")))
        ):
            return True
        if mark == "." and self.separator != ";" and not (whole or decimal_marks or unit == "€"):
            return False
        raise self.error(
            self.columns[column].index(cell),
            column,
            f"{cell} could be a fraction, or {cell.replace(mark, '')} with a thousands separator. "
            "Save the file without thousands separators, or with another number of decimals.",
        )


def unambiguous(value: float) -> str:
    """`value` in full, and so that no reader takes its point for a thousands separator."""
    text = repr(float(value)).removesuffix(".0")
    return text + "0" * bool(MAYBE_THOUSANDS.fullmatch(text))


def read_table(path: Path, wanted: Sequence[str], as_log: bool = False) -> Table:
    """The `wanted` columns, found under the first line that names them all.

    A log may be empty, and keeps its `layout`.
    """
    text = read_text(path, _MOST_BYTES)
    if as_log and not text.strip():
        return Table(path, ",", [], {name: [] for name in wanted})
    return _parse(path, text, header_with(path, text, wanted), wanted, as_log)


def read_whole_table(path: Path, named: Sequence[str], is_usual: Callable[[str], object]) -> Table:
    """All columns, of which the `named` ones keep that spelling. Usual names mark the header."""
    text = read_text(path, _MOST_BYTES)
    header = likely_header(path, text, named, is_usual)
    times = Counter(map(plain, header.names))
    others = times.keys() - {*map(plain, named)}
    # Two columns of one name are in the way only if they may matter.
    rest = [x for x in header.names if plain(x) in others and (times[plain(x)] == 1 or is_usual(x))]
    return _parse(path, text, header, list(dict.fromkeys([*named, *rest])), as_log=False)


def _parse(path: Path, text: str, found: Header, wanted: Sequence[str], as_log: bool) -> Table:
    separator, header_line, header = found
    positions = found.positions(path, wanted)
    stream = io.StringIO(text)
    head = "".join(itertools.islice(stream, header_line)).removesuffix("\n") + "\n"
    layout = Layout(head, separator, len(header), positions, []) if as_log else None
    table = Table(path, separator, [], {name: [] for name in wanted}, layout)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    line, targets = header_line + 1, list(zip(table.columns.values(), positions, strict=True))
    padding = 0
    try:
        for row in reader:
            if "".join(row).strip():
                if len(row) != len(header):
                    padding += _fit(row, len(header))
                    if padding > _MOST_PADDING:
                        raise InputError(f"{path} has far more columns than its rows have cells.")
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


def _fit(row: list[str], width: int) -> int:
    """Returns how many cells it added."""
    if "".join(row[width:]).strip():
        raise csv.Error(f"more cells than the header's {width}")
    lacking = max(width - len(row), 0)
    row += [""] * lacking
    return lacking
