"""This module has short names for numpy's array types, and arrays that suit the CPU's cache.

`Records` is a structured array: each element has named fields, as in `arm[i]["count"]`.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

# The processor loads memory in lines of this many bytes.
_CACHE_LINE = 64


def aligned_zeros(length: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return an array of zeros that starts at the beginning of a cache line."""
    size = length * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    offset = -memory.ctypes.data % _CACHE_LINE
    return memory[offset : offset + size].view(dtype)
