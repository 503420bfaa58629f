"""One column of a `Table`, stored so that tables of millions of rows stay fast.

Most columns, such as those of arms or days, repeat a few texts. Such a column is "encoded": it
holds each text once, and an index for each row, so that parsing is done once for each text. A
column of ids hardly repeats, and is stored as it stands. `Column` hides that difference.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tuner.core.arrays import Flags, Integers
from tuner.tables.codes import codes_of, first_rows, keys_of

OnValues = Callable[[pa.ChunkedArray], Any]  # Such a function gives one result for each text.

_FIRST_ROWS = 2000  # This many rows are examined to decide whether a column is worth encoding.


@dataclass(frozen=True, eq=False)
class Column:
    """A column of text, which is encoded unless `indices` is None."""

    # An encoded column holds each distinct text here once, in order of first appearance. Any other
    # holds the text of every row.
    values: pa.ChunkedArray
    indices: Integers | None = None  # Row k holds `values[indices[k]]`.

    @staticmethod
    def of(cells: Any) -> "Column":
        """Make a column from a list of texts, or from Arrow's chunked array.

        An array of another type than text must then be converted with `map`. If the array is
        dictionary-encoded already, its dictionary must be in order of first appearance.
        """
        if not isinstance(cells, pa.ChunkedArray):
            cells = pa.chunked_array([pa.array(cells, pa.string())])
        is_plain = not pa.types.is_dictionary(cells.type) and are_like_ids(cells)
        return Column(cells) if is_plain else Column(*_encoded(cells))

    @staticmethod
    def of_some(values: pa.Array, indices: pa.Array) -> "Column":
        """Make a column of `values[indices]`. The values may be in any order, and some unused."""
        used, places = _encoded(pa.chunked_array([indices]))
        return Column(pa.chunked_array([values]).take(used), places)

    def __len__(self) -> int:
        return len(self.values if self.indices is None else self.indices)

    def __getitem__(self, row: int) -> str:
        return str(self.values[int(row if self.indices is None else self.indices[row])].as_py())

    @property
    def cells(self) -> pa.ChunkedArray:
        """The text of every row."""
        return self.values if self.indices is None else self.values.take(self.indices)

    def map(self, job: OnValues) -> "Column":
        """Return the column with `job` applied to its cells, which may make some of them equal."""
        if self.indices is None:
            return Column.of(job(self.values))
        values, places = _encoded(job(self.values))
        return Column(values, self.indices if len(values) == len(places) else places[self.indices])

    def only(self, rows: Flags) -> "Column":
        """Return the column with only the flagged rows."""
        if self.indices is None:
            return Column.of(self.values.filter(rows))
        return Column.of_some(self.values.combine_chunks(), pa.array(self.indices[rows]))

    def by_row(self, job: OnValues, kind: type) -> NDArray[Any]:
        """Return the result of `job` for each row, as a writable numpy array of type `kind`."""
        found: NDArray[Any] = np.require(job(self.values), kind, "W")
        return found if self.indices is None else found.take(self.indices)

    def where(self, test: OnValues) -> Flags:
        """Return which rows pass the test. This is quickest in the usual case, when no row does."""
        is_anywhere = pc.any(test(self.values)).as_py()
        return self.by_row(test, bool) if is_anywhere else np.zeros(len(self), bool)

    @cached_property
    def codes(self) -> Integers:
        """A number for each row's text, counted from 0 in order of first appearance."""
        return codes_of(keys_of(self.values)) if self.indices is None else self.indices

    @property
    def spellings(self) -> list[str]:
        """The different texts of the column, so that `spellings[code]` is the text of that code."""
        different = (
            self.values.take(first_rows(self.codes)) if self.indices is None else self.values
        )
        return list(different.to_pylist())

    def is_unique(self) -> bool:
        """Return whether no two rows have the same text."""
        if self.indices is None:
            return bool(np.diff(np.sort(keys_of(self.values))).all())
        return len(self.values) == len(self)


def are_like_ids(cells: pa.Array) -> bool:
    """Return whether over 90% of a long column's first cells differ, so encoding would not pay."""
    return len(cells) > _FIRST_ROWS and len(cells[:_FIRST_ROWS].unique()) > 0.9 * _FIRST_ROWS


def _encoded(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Integers]:
    """Return the different cells in order of first appearance, and each row's index among them."""
    coded = cells.dictionary_encode("encode").combine_chunks()
    return pa.chunked_array([coded.dictionary]), np.asarray(coded.indices)
