"""Fast grouping of rows, by way of integer codes.

The codes of a column give each row a number, and equal cells get equal numbers. They count from 0
in the order in which the values first appear: B, A, B, C has the codes 0, 1, 0, 2. All code that
groups rows by arm, day or user works on such codes, with numpy.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tuner.core.arrays import Floats, Integers

# The hash in `keys_of` takes a random odd multiplier for each 8 bytes of a text. With 13 of them,
# it can hash texts of up to 104 bytes.
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=13, dtype=np.uint64) | 1


def codes_of(numbers: Integers | Floats) -> Integers:
    return np.asarray(pa.array(numbers).dictionary_encode().indices)


def combined(columns: Sequence[Integers]) -> Integers:
    """Return codes that are equal for the rows that agree in all of these columns.

    The columns may hold any small numbers from 0 up, in any order.
    """
    keys = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        kinds = int(codes.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * kinds >= 2**63:  # Renumber the keys, or they overflow.
            keys[:] = codes_of(keys)
        keys *= kinds
        keys += codes
    return codes_of(keys)


def first_rows(codes: Integers) -> Integers:
    """Return the row in which each code first appears: 0, 1, 0, 2 gives the rows 0, 1 and 3."""
    # A code is new exactly if it is larger than all the codes before it.
    is_first = np.ones(len(codes), bool)
    np.greater(codes[1:], np.maximum.accumulate(codes[:-1]), out=is_first[1:])
    return np.flatnonzero(is_first)


def keys_of(cells: pa.ChunkedArray) -> NDArray[Any]:
    """Return a number for each text, which is equal for equal texts, to compare columns of ids.

    The number is a 64-bit hash. If any text has over 104 bytes, it is instead the text's index
    among the distinct texts, which Arrow's dictionary encoding finds.

    For ten million ids, that encoding takes several times as long as all the rest of reading the
    file, and Arrow offers no hash function. In about 3 of a million files of that size, two
    different ids get the same hash.
    """
    words = (pc.max(pc.binary_length(cells)).as_py() + 7) // 8 or 1  # A word is 8 bytes.
    if words > len(_MULTIPLIERS):
        return np.asarray(cells.dictionary_encode().combine_chunks().indices)

    def hashes(chunk: pa.Array) -> NDArray[Any]:
        # Once all texts are padded to one length, their bytes are a matrix with a row for each.
        padded = pc.ascii_rpad(chunk, 8 * words, "\0").buffers()[2]
        grid = np.frombuffer(padded, np.uint64, words * len(chunk)).reshape(-1, words)
        mixed = (grid ^ (grid >> 31)) * _MULTIPLIERS[-1]
        return np.asarray((mixed ^ (mixed >> 31)) @ _MULTIPLIERS[:words])

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return np.concatenate([*threads.map(hashes, filter(len, cells.chunks))])
