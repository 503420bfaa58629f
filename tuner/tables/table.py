"""`Table` holds a user's table as columns of text, and remembers the line of each row.

A column becomes labels or numbers only when a caller asks for it as such. A cell that does not fit
is then refused with its file, line and column. `formats.read` makes the tables.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tuner.core.arrays import Flags, Floats, Integers
from tuner.errors import InputError, suggest
from tuner.tables.cells import LARGEST, NO_VALUE, BadCell, plain, read_numbers
from tuner.tables.column import Column
from tuner.tables.eval_logs.joining import EvalLog
from tuner.tables.spreadsheet import from_text
from tuner.tables.vocabulary import GRADES

EMPTY = "is empty. Fill it in."


class Labels(NamedTuple):
    """A name for each row, such as that of its arm. Row k is called `names[codes[k]]`."""

    names: list[str]  # The names are in order of first appearance.
    codes: Integers

    def first_row(self, name: str) -> int:
        return int(np.argmax(self.codes == self.names.index(name)))

    def of_rows(self, rows: Integers) -> "Labels":
        """Return the labels of just these rows. All names are kept, even if no row has them."""
        return Labels(self.names, self.codes[rows])


class Layout(NamedTuple):
    """The shape of a delimited file's rows, which is needed to append another."""

    separator: str
    width: int  # A row has this many cells, including those under a blank header.
    positions: list[int]  # The table's columns are the cells at these positions of a row.


@dataclass(frozen=True)
class Table:
    """Named columns of text. Methods return a new table, and never change this one."""

    path: Path  # Messages name the table by this path. For a pandas frame, it is "the frame".
    lines: Integers  # Each row starts on this line of the file, counted from 1.
    columns: dict[str, Column]  # The cells have no white space around them, and are never null.
    layout: Layout | None = None  # Only CSV and TSV have a layout.
    # A header that occurs several times maps to the unique names that its columns were given.
    repeated: dict[str, list[str]] = field(default_factory=dict)
    eval_log: EvalLog | None = None  # This is set if the rows came from an evaluation tool's logs.

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def error(self, row: int, column: str, message: str) -> InputError:
        """Return an error about one cell, for the caller to raise."""
        return InputError(f"{self.place(row)}, column {column}: {message}")

    def refuse(self, rows: Flags, column: str, message: str) -> None:
        """Raise an error about the first of the flagged rows, if there is any."""
        if rows.any():
            raise self.error(int(rows.argmax()), column, message)

    def find(self, name: str) -> str | None:
        """Return the table's own spelling of a column's name, ignoring case and spacing."""
        if name in self.columns:
            return name
        return next((own for own in self.columns if plain(own) == plain(name)), None)

    def having(self, wanted: Iterable[str]) -> "Table":
        """Return the table with the `wanted` columns spelt as given. Refuse it if it lacks one."""
        spellings = {}
        for name in wanted:
            if own := self.find(name):
                spellings[own] = name
            elif plain(name) in self.repeated:
                raise InputError(f"{self.path}: two columns are called {name!r}. Rename one.")
            else:
                advice = suggest(name, map(plain, self.columns))
                raise InputError(f"{self.path} has no column {name!r}. {advice}")
        return replace(self, columns={spellings.get(k, k): x for k, x in self.columns.items()})

    def only(self, rows: Flags) -> "Table":
        """Return the table with only the flagged rows."""
        if rows.all():
            return self
        columns = {name: cells.only(rows) for name, cells in self.columns.items()}
        return replace(self, lines=self.lines[rows], columns=columns)

    def with_column(self, name: str, cells: Column) -> "Table":
        return replace(self, columns=self.columns | {name: cells})

    def blanked(self, column: str, rows: Flags, cell: str = "") -> "Table":
        """Return the table with the text `cell` in the flagged rows of one column."""
        if not rows.any():
            return self
        cells = pc.if_else(pa.array(rows), cell, self.columns[column].cells)
        return self.with_column(column, Column.of(cells))

    def cell(self, row: int, column: str) -> str:
        return self.columns[column][row]

    def is_in(self, column: str, cells: Iterable[str]) -> Flags:
        """Return which rows hold one of these texts in that column."""
        wanted = pa.array(list(cells), pa.string())
        return self.columns[column].where(lambda values: pc.is_in(values, wanted))

    def is_empty(self, column: str) -> Flags:
        return self.columns[column].where(lambda values: pc.equal(values, ""))

    def codes(self, column: str) -> Integers:
        """Return, for each row, the index of its text among the column's `spellings`."""
        return self.columns[column].codes

    def spellings(self, column: str) -> list[str]:
        """Return the different texts of a column, in order of first appearance."""
        return self.columns[column].spellings

    def labels(self, column: str, may_be_empty: bool = False) -> Labels:
        """Return a column of names, such as arms.

        This package's logs write a name such as `-10%` as `'-10%`, so that a spreadsheet does not
        run it as a formula. Both spellings count as the same name.
        """
        spellings, codes = self.spellings(column), self.codes(column)
        if "" in spellings and not may_be_empty:
            self.refuse(self.is_empty(column), column, EMPTY)
        places: dict[str, int] = {}
        merged = [places.setdefault(from_text(cell), len(places)) for cell in spellings]
        return Labels(
            [*places], codes if len(places) == len(merged) else np.array(merged, codes.dtype)[codes]
        )

    def numbers(self, column: str, whole: bool = False, may_be_empty: bool = False) -> Floats:
        """Return a column of numbers, which must be counts if `whole`. An empty cell gives NaN."""
        if not may_be_empty:
            self.refuse(self.is_empty(column), column, f"{EMPTY} Write 0 only if nothing happened.")
        separator = self.layout.separator if self.layout else ","
        quickly = partial(_plain_numbers, whole=whole, is_point_unclear=whole or separator == ";")
        with contextlib.suppress(ValueError):
            return self.columns[column].by_row(quickly, float)
        try:
            values = read_numbers(self.spellings(column), whole, separator)
        except BadCell as bad:
            cell, reason = bad.args
            raise self.error(int(self.is_in(column, [cell]).argmax()), column, reason) from None
        return np.array(values, float)[self.codes(column)]

    def scores(self, column: str) -> Floats:
        """Return a column of scores as numbers, with NaN for an empty cell or one such as `NA`.

        The column may instead hold the grades C, P, I and N (correct, partial, incorrect and no
        answer), which count as 1, 0.5, 0 and 0.
        """
        cells = self.spellings(column)
        gaps = [cell for cell in cells if cell.casefold() in NO_VALUE]
        if {*cells} - {*gaps} <= GRADES.keys():
            return np.array([GRADES.get(cell, np.nan) for cell in cells])[self.codes(column)]
        return self.blanked(column, self.is_in(column, gaps)).numbers(column, may_be_empty=True)


def _plain_numbers(values: pa.Array, whole: bool, is_point_unclear: bool) -> Floats:
    """Convert all cells at once with Arrow, or raise `ValueError` if any is no plain number.

    The caller then uses the slower `read_numbers`, which understands cells such as $1,200.
    `is_point_unclear` says that a point might separate thousands, as in the count 1.000.
    """
    is_empty = pc.equal(values, "")
    numbers = np.asarray(pc.if_else(is_empty, None, values).cast(pa.float64()))
    fits = abs(numbers) < LARGEST
    if whole:
        fits &= (numbers >= 0) & (numbers == np.floor(numbers))
    has_point = is_point_unclear and pc.any(pc.match_substring(values, ".")).as_py()
    if has_point or not np.all(fits | np.asarray(is_empty)):
        raise ValueError
    return numbers
