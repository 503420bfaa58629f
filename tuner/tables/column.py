"""A column of text, in dictionary-encoded chunks. Work is done on their values, not their rows."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tuner.core.arrays import Flags, Integers
from tuner.tables.codes import LONGEST_ID, are_unique, codes_of_hashes, first_rows, hashes_of

T = TypeVar("T")
OnValues = Callable[[pa.Array], Any]

_MANY_CHUNKS, _MANY_VALUES, _FEW_ROWS = 10, 1_000_000, 50_000
_GLANCE = 1000  # rows


class Column:
    """A chunk's dictionary has only values that are used, in the order of their first rows."""

    def __init__(self, chunks: Iterable[pa.Array]) -> None:
        chunks = [chunk for chunk in chunks if len(chunk)]
        if len(chunks) > 1 and sum(map(len, chunks)) <= _FEW_ROWS:
            chunks = [pa.concat_arrays([chunk.cast(pa.string()) for chunk in chunks])]
        self._chunks = _each(_encoded, chunks)
        self._starts = np.cumsum([0, *map(len, self._chunks)])

    @staticmethod
    def of(cells: Iterable[str]) -> "Column":
        return Column([pa.array(cells, pa.string())])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, row: int) -> str:
        k = np.searchsorted(self._starts, row, "right") - 1
        return str(self._chunks[k][int(row - self._starts[k])].as_py())

    @property
    def cells(self) -> pa.ChunkedArray:
        return pa.chunked_array([x.dictionary_decode() for x in self._chunks], pa.string())

    @cached_property
    def values(self) -> pa.ChunkedArray:
        """Each cell at least once."""
        return pa.chunked_array([chunk.dictionary for chunk in self._chunks], pa.string())

    def map(self, job: OnValues) -> "Column":
        def mapped(chunk: pa.DictionaryArray) -> pa.DictionaryArray:
            return pa.DictionaryArray.from_arrays(chunk.indices, job(chunk.dictionary), safe=False)

        return Column(_each(mapped, self._chunks))

    def only(self, rows: Flags) -> "Column":
        return Column(_each(_filtered, self._chunks, np.split(rows, self._starts[1:-1])))

    def where(self, test: OnValues) -> Flags:
        if not pc.any(test(self.values)).as_py():
            return np.zeros(len(self), bool)
        return self.by_row(test, bool)

    def is_empty(self) -> Flags:
        return self.where(lambda values: pc.equal(values, ""))

    def by_row(self, job: OnValues, kind: type) -> NDArray[Any]:
        """What `job` makes of each row's value."""
        return self._spread(lambda k: np.asarray(job(self._chunks[k].dictionary), kind), kind)

    @cached_property
    def codes(self) -> Integers:
        """Equal cells get equal numbers, from 0 in the order of their first rows."""
        return self._spread(self._by_chunk(self._codes_of_values).__getitem__, np.int32)

    @property
    def spellings(self) -> list[str]:
        """The cells that `codes` stand for."""
        return list(self.values.take(first_rows(self._codes_of_values)).to_pylist())

    def is_unique(self) -> bool:
        if self._holds_ids():
            return len(self.values) == len(self) and are_unique(self._hashes())
        return bool(self._codes_of_values.max(initial=-1) + 1 == len(self))

    @cached_property
    def _codes_of_values(self) -> Integers:
        if self._holds_ids():
            return codes_of_hashes(self._hashes())
        return np.asarray(self.values.dictionary_encode().combine_chunks().indices)

    def _holds_ids(self) -> bool:
        """So many that sorting their hashes takes a fraction of a hash table's time and memory."""
        is_long = len(self.values) > _MANY_VALUES
        return is_long and pc.max(pc.binary_length(self.values)).as_py() <= LONGEST_ID

    def _hashes(self) -> NDArray[np.uint64]:
        hashes = np.empty(len(self.values), np.uint64)
        parts = self._by_chunk(hashes)
        _each(lambda part, values: np.copyto(part, hashes_of(values)), parts, self.values.chunks)
        return hashes

    def _by_chunk(self, of_values: NDArray[Any]) -> list[NDArray[Any]]:
        return np.split(of_values, np.cumsum([len(x) for x in self.values.chunks[:-1]], dtype=int))

    def _spread(self, of_chunk: Callable[[int], NDArray[Any]], kind: type) -> NDArray[Any]:
        found: NDArray[Any] = np.empty(len(self), kind)

        def fill(k: int) -> None:
            found[self._starts[k] : self._starts[k + 1]] = of_chunk(k).take(self._chunks[k].indices)

        _each(fill, range(len(self._chunks)))
        return found


def _encoded(chunk: pa.Array) -> pa.DictionaryArray:
    """Ids are their own dictionary, since looking for repeats would only take time."""
    if pa.types.is_dictionary(chunk.type):
        return chunk
    if len(chunk) > _FEW_ROWS and len(chunk[:_GLANCE].unique()) > 0.9 * _GLANCE:
        return pa.DictionaryArray.from_arrays(
            np.arange(len(chunk), dtype=np.int32), chunk, safe=False
        )
    return chunk.dictionary_encode()


def _filtered(chunk: pa.DictionaryArray, rows: Flags) -> pa.Array:
    return chunk if rows.all() else chunk.take(np.flatnonzero(rows)).dictionary_decode()


def _each(job: Callable[..., T], *parts: Sequence[Any]) -> list[T]:
    """A long column takes all cores."""
    if len(parts[0]) <= _MANY_CHUNKS:
        return list(map(job, *parts))
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return list(threads.map(job, *parts))
