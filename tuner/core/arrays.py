"""Short names for the array types in signatures, and arrays that start on a cache line."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

_CACHE_LINE = 64


def aligned_zeros(length: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    size = length * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    offset = -memory.ctypes.data % _CACHE_LINE
    return memory[offset : offset + size].view(dtype)
