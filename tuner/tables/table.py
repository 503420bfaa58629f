"""Columns of text, which become names or numbers only when a caller says what it expects."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError, suggest
from tuner.tables.cells import LARGEST, BadCell, plain, read_numbers
from tuner.tables.eval_logs.runs import EvalLog
from tuner.tables.spreadsheet import from_text
from tuner.tables.vocabulary import GRADES, NO_VALUE

Mask = NDArray[np.bool_]

EMPTY = "is empty. Fill it in or delete the row."
_LONGEST_ID = 100  # bytes
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=_LONGEST_ID, dtype=np.uint64) | 1


class Labels(NamedTuple):
    names: list[str]  # in the order of their first rows
    codes: Integers  # each row's place among them

    def first_row(self, name: str) -> int:
        return int(np.argmax(self.codes == self.names.index(name)))

    def of_rows(self, rows: Integers) -> "Labels":
        return Labels(self.names, self.codes[rows])


class Layout(NamedTuple):
    """What it takes to write a text file back with some cells changed."""

    separator: str
    width: int
    positions: list[int]  # of the table's columns


@dataclass(frozen=True)
class Table:
    path: Path  # or what to call a frame
    lines: Integers  # where each row starts, from 1
    columns: dict[str, pa.ChunkedArray]  # stripped, and never null
    layout: Layout | None = None  # of delimited text
    repeated: dict[str, list[str]] = field(default_factory=dict)  # a header's several columns
    eval_log: EvalLog | None = None  # if it was put together from another tool's logs
    _encoded: dict[str, tuple[Any, Integers]] = field(default_factory=dict, init=False)

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def error(self, row: int, column: str, message: str) -> InputError:
        return InputError(f"{self.place(row)}, column {column}: {message}")

    def refuse(self, rows: Mask, column: str, message: str) -> None:
        if rows.any():
            raise self.error(int(rows.argmax()), column, message)

    def find(self, name: str) -> str | None:
        """The column of that name, in any case or spacing."""
        if name in self.columns:
            return name
        return next((own for own in self.columns if plain(own) == plain(name)), None)

    def having(self, wanted: Iterable[str]) -> "Table":
        """With the `wanted` columns under just those spellings."""
        spellings = {}
        for name in wanted:
            if own := self.find(name):
                spellings[own] = name
            elif plain(name) in self.repeated:
                raise InputError(f"{self.path}: two columns are called {name!r}. Rename one.")
            else:
                advice = suggest(name, map(plain, self.columns))
                raise InputError(f"{self.path} has no column {name!r}. {advice}")
        if all(own == name for own, name in spellings.items()):
            return self
        return replace(self, columns={spellings.get(k, k): x for k, x in self.columns.items()})

    def only(self, rows: Mask) -> "Table":
        if rows.all():
            return self
        mask = pa.array(rows)
        columns = {name: cells.filter(mask) for name, cells in self.columns.items()}
        return replace(self, lines=self.lines[rows], columns=columns)

    def with_column(self, name: str, cells: pa.ChunkedArray) -> "Table":
        return replace(self, columns=self.columns | {name: cells})

    def blanked(self, column: str, rows: Mask, cell: str = "") -> "Table":
        if not rows.any():
            return self
        return self.with_column(column, pc.if_else(pa.array(rows), cell, self.columns[column]))

    def cell(self, row: int, column: str) -> str:
        return str(self.columns[column][int(row)].as_py())

    def is_in(self, column: str, cells: Iterable[str]) -> Mask:
        found = pc.is_in(self.columns[column], pa.array(list(cells), pa.string()))
        return np.asarray(found.to_numpy(), bool)

    def is_empty(self, column: str) -> Mask:
        return _by_chunk(lambda x: pc.binary_length(x).to_numpy() == 0, self.columns[column], bool)

    def codes(self, column: str) -> Integers:
        """Equal cells get equal numbers, from 0 in the order of their first rows."""
        return self._encode(column)[1]

    def is_unique(self, column: str) -> bool:
        """Millions of ids are sorted by hashes in a fraction of the time that `codes` takes."""
        cells = self.columns[column]
        if column not in self._encoded and pc.max(pc.binary_length(cells)).as_py() <= _LONGEST_ID:
            hashes = _by_chunk(_hashes, cells, np.uint64)
            hashes.sort()
            if np.all(hashes[1:] != hashes[:-1]):
                return True
        return len(self._encode(column)[0]) == len(cells)

    def spellings(self, column: str) -> list[str]:
        """The cells that `codes` stand for."""
        return list(self._encode(column)[0].to_pylist())

    def labels(self, column: str, may_be_empty: bool = False) -> Labels:
        spellings, codes = self.spellings(column), self.codes(column)
        if "" in spellings and not may_be_empty:
            self.refuse(self.is_empty(column), column, EMPTY)
        places: dict[str, int] = {}
        merged = [places.setdefault(from_text(cell), len(places)) for cell in spellings]
        return Labels(
            [*places], codes if len(places) == len(merged) else np.array(merged, codes.dtype)[codes]
        )

    def numbers(self, column: str, whole: bool = False, may_be_empty: bool = False) -> Floats:
        """The column's values. With `whole`, they must be counts. An empty cell gives NaN."""
        is_empty = self.is_empty(column)
        if not may_be_empty:
            self.refuse(is_empty, column, f"{EMPTY} A missing value is not a zero.")
        separator = self.layout.separator if self.layout else ","
        cells = self.columns[column]
        is_unclear = (whole or separator == ";") and pc.any(pc.match_substring(cells, ".")).as_py()
        if not is_unclear and (values := _plain_numbers(cells, is_empty, whole)) is not None:
            return values
        spellings, codes = self.spellings(column), self.codes(column)
        try:
            return np.array(read_numbers(spellings, whole, separator), float)[codes]
        except BadCell as bad:
            row = int(self.is_in(column, [bad.cell]).argmax())
            raise self.error(row, column, bad.why) from None

    def scores(self, column: str) -> Floats:
        """Numbers or letter grades, and NaN for a cell that says it has none."""
        cells = self.spellings(column)
        gaps = [cell for cell in cells if cell.casefold() in NO_VALUE]
        if {*cells} - {*gaps} <= GRADES.keys():
            return np.array([GRADES.get(cell, np.nan) for cell in cells])[self.codes(column)]
        return self.blanked(column, self.is_in(column, gaps)).numbers(column, may_be_empty=True)

    def _encode(self, column: str) -> tuple[Any, Integers]:
        if column not in self._encoded:
            encoded = self.columns[column].dictionary_encode().combine_chunks()
            self._encoded[column] = encoded.dictionary, encoded.indices.to_numpy()
        return self._encoded[column]


def _by_chunk(job: Callable[[pa.Array], Any], cells: pa.ChunkedArray, kind: type) -> NDArray[Any]:
    """A value for each cell, without a second copy. A long column takes all cores."""
    values: NDArray[Any] = np.empty(len(cells), kind)
    starts = np.cumsum([0, *map(len, cells.chunks)])

    def fill(chunk: pa.Array, start: int) -> None:
        if len(chunk):
            values[start : start + len(chunk)] = job(chunk)

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        list((threads.map if cells.num_chunks > 10 else map)(fill, cells.chunks, starts))
    return values


def _hashes(cells: pa.Array) -> NDArray[np.uint64]:
    """Equal cells get equal ones. Others rarely do."""
    words = pc.max(pc.binary_length(cells)).as_py() // 8 + 1
    padded = pc.ascii_rpad(cells, 8 * words, "\0").buffers()[2]
    grid = np.frombuffer(padded, np.uint64, words * len(cells)).reshape(-1, words)
    return np.asarray((grid ^ (grid >> 31)) @ _MULTIPLIERS[:words])


def _plain_numbers(cells: pa.ChunkedArray, is_empty: Mask, whole: bool) -> Floats | None:
    """All at once, if none needs a closer look."""
    if is_empty.any():
        cells = pc.if_else(pa.array(is_empty), None, cells)
    try:
        values: Floats = _by_chunk(lambda chunk: chunk.cast(pa.float64()), cells, float)
    except pa.ArrowInvalid:
        return None
    fits = (values < LARGEST) & (values > -LARGEST)
    if whole:
        fits &= (values >= 0) & (values == np.floor(values))
    return values if np.all(fits | is_empty) else None


def combined(columns: Sequence[Integers]) -> Integers:
    """Numbers the combinations of codes, from 0 in the order of their first rows."""
    into = np.zeros(len(columns[0]), np.int32)
    for codes in columns:
        if codes.any():
            pairs = into.astype(np.int64) * (int(codes.max()) + 1) + codes
            into = pa.array(pairs).dictionary_encode().indices.to_numpy()
    return into  # type: ignore[return-value]


def first_rows(codes: Integers) -> Integers:
    """Of each code, if they are in the order of their first rows."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=np.int32(-1)))
