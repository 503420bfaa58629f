"""Reads named columns from a CSV file, as people and spreadsheets save it."""

import csv
import io
import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tuner.arrays import Floats
from tuner.errors import InputError, suggest
from tuner.files import read_text
from tuner.schema import shown

_MOST_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """Columns as stripped text. Nothing is converted until a caller says what it expects."""

    path: Path
    separator: str
    lines: list[int]  # where each row starts
    columns: dict[str, list[str]]

    def error(self, row: int, column: str, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}, column {column}: {message}")

    def names(self, column: str) -> list[str]:
        cells = self.columns[column]
        if "" in cells:
            raise self.error(cells.index(""), column, "is empty. Fill it in or delete the row.")
        return cells

    def numbers(self, column: str, whole: bool = False) -> Floats:
        """The column's values. With `whole`, they must be counts."""
        cells = self.columns[column]
        spellings = list(dict.fromkeys(cells))
        values = {}
        for cell in spellings:
            value = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
            if not abs(value) < 1e15:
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


def read_table(path: Path, wanted: Sequence[str]) -> Table:
    """The `wanted` columns, found under the first line that names them all."""
    text = read_text(path, _MOST_BYTES)
    separator, header_line, header = _find_header(path, text, wanted)
    positions = [header.index(_plain(name)) for name in wanted]
    table = Table(path, separator, [], {name: [] for name in wanted})
    stream = itertools.islice(io.StringIO(text), header_line, None)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for row in reader:
            if "".join(row).strip():
                if "".join(row[len(header) :]).strip():
                    raise csv.Error(f"more cells than the header's {len(header)}")
                table.lines.append(line)
                for cells, position in zip(table.columns.values(), positions, strict=True):
                    cells.append(row[position].strip() if position < len(row) else "")
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. Put quotes around any value that holds "
            f"{separator!r}, and close every quote."
        ) from None
    if not table.lines:
        raise InputError(f"{path} has no rows under its header.")
    return table


def _plain(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _find_header(path: Path, text: str, wanted: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, the header's line number, and its plain names."""
    candidates = [
        (separator, number, [_plain(cell) for cell in _cells(line, separator)])
        for number, line in enumerate(itertools.islice(io.StringIO(text), _HEADER_WITHIN), 1)
        for separator in _SEPARATORS
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")
    names = {_plain(name) for name in wanted}
    separator, number, header = max(
        candidates, key=lambda found: (len(names & {*found[2]}), len(found[2]) > 1)
    )
    for name in wanted:
        if _plain(name) not in header:
            raise InputError(f"{path} has no column {name!r}. {suggest(name, header)}")
        if header.count(_plain(name)) > 1:
            raise InputError(f"{path}, line {number}: two columns are called {name!r}. Rename one.")
    return separator, number, header


def _cells(line: str, separator: str) -> list[str]:
    return next(
        csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    )
