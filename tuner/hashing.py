"""Hashes that are the same on every machine and in every release.

The seeds of simulations come from them, and so do the fingerprints by which a study notices that
its input has changed. Changing any of these functions would stop stored studies from resuming.
"""

import hashlib
import json

import numpy as np
from numpy.typing import ArrayLike


def digest(*parts: object) -> str:
    """Return the SHA-256 of some JSON values. The order of a dict's keys makes no difference."""
    return text_digest(json.dumps(parts, sort_keys=True, separators=(",", ":"), allow_nan=False))


def text_digest(text: str) -> str:
    """Return the SHA-256 of a text, in hexadecimal."""
    return hashlib.sha256(text.encode()).hexdigest()


def array_digest(array: ArrayLike) -> str:
    """Return the SHA-256 of an array's numbers, as little-endian 64-bit floats."""
    return hashlib.sha256(np.asarray(array, "<f8").tobytes()).hexdigest()


def seed_from(*parts: object) -> int:
    """Return a 64-bit seed that depends on nothing but these JSON values."""
    return int(digest(*parts)[:16], 16)
