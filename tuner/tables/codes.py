"""Codes number the kinds of rows: from 0, in the order of each kind's first row."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tuner.core.arrays import Floats, Integers

Hashes = NDArray[np.uint64]

LONGEST_ID = 100  # bytes
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=LONGEST_ID, dtype=np.uint64) | 1


def codes_of(numbers: Integers | Floats) -> Integers:
    return np.asarray(pa.array(numbers).dictionary_encode().indices)


def combined(columns: Sequence[Integers]) -> Integers:
    """The codes of their combinations. The columns may be numbered in any order."""
    keys = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        kinds = int(codes.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * kinds >= 2**63:
            keys[:] = codes_of(keys)
        keys *= kinds
        keys += codes
    return codes_of(keys)


def first_rows(codes: Integers) -> Integers:
    is_first = np.ones(len(codes), bool)
    np.greater(codes[1:], np.maximum.accumulate(codes[:-1]), out=is_first[1:])
    return np.flatnonzero(is_first)


def hashes_of(cells: pa.Array) -> Hashes:
    """Two different ids among ten million share one in about 3 of a million files."""
    words = (pc.max(pc.binary_length(cells)).as_py() + 7) // 8 or 1
    padded = pc.ascii_rpad(cells, 8 * words, "\0").buffers()[2]
    grid = np.frombuffer(padded, np.uint64, words * len(cells)).reshape(-1, words)
    mixed = (grid ^ (grid >> 31)) * _MULTIPLIERS[-1]
    return np.asarray((mixed ^ (mixed >> 31)) @ _MULTIPLIERS[:words])


def are_unique(hashes: Hashes) -> bool:
    """Sorts them in place."""
    hashes.sort()
    return bool(np.all(hashes[1:] != hashes[:-1]))


def codes_of_hashes(hashes: Hashes) -> Integers:
    firsts = _first_of_similar(hashes)
    strays = np.flatnonzero(hashes[firsts] != hashes)
    _, first, kind = np.unique(hashes[strays], return_index=True, return_inverse=True)
    firsts[strays] = strays[first][kind]
    is_first = firsts == np.arange(len(firsts), dtype=firsts.dtype)
    return np.asarray((np.cumsum(is_first, dtype=firsts.dtype) - 1)[firsts])


def _first_of_similar(hashes: Hashes) -> Integers:
    """The first row with the same high bits. With its row in the low ones, no argsort is needed."""
    rows, bits = np.arange(len(hashes), dtype=np.uint32), len(hashes).bit_length()
    keys = hashes & np.uint64(2**64 - 2**bits)
    keys |= rows
    keys.sort()
    order = keys.astype(np.uint32) & (2**bits - 1)
    keys >>= bits
    rows[1:] *= keys[1:] != keys[:-1]
    rows[order] = order[np.maximum.accumulate(rows)]
    return rows.view(np.int32)
