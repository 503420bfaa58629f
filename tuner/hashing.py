"""Stable hashes. Seeds and fingerprints come from them, so they are part of the stored format."""

import hashlib
import json

import numpy as np
from numpy.typing import ArrayLike


def digest(*parts: object) -> str:
    """The SHA-256 of JSON values, whatever the order of their keys."""
    return text_digest(json.dumps(parts, sort_keys=True, separators=(",", ":"), allow_nan=False))


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def array_digest(array: ArrayLike) -> str:
    return hashlib.sha256(np.asarray(array, "<f8").tobytes()).hexdigest()


def seed_from(*parts: object) -> int:
    """A 64-bit seed that depends on nothing but `parts`."""
    return int(digest(*parts)[:16], 16)
