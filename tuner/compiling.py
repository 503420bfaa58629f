"""How this project calls numba.

Compiled code runs without numba's reference counting, which would cost more than the rest of a
pull. It therefore cannot allocate: whatever memory it needs is passed in.
"""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_COMPILED_PACKAGES = ("algorithms", "problems", "simulation")


def inlined(function: Function) -> Function:
    """Compile a small helper into each of its callers."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def called(function: Function) -> Function:
    """Compile a helper that is too large or too rarely used to be inlined."""
    return cast(Function, numba.njit(forceinline=False, **_OPTIONS)(function))


@functools.cache
def entry_point(function: Function, signature: Any) -> Function:
    """Compile `function`, or load it from the disk cache. The result releases the GIL."""
    # numba reads this setting when it decorates, so other code in the process keeps its own.
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(users_folder))
    try:
        return cast(Function, numba.njit(signature, cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


@functools.cache
def _cache_folder(users_folder: str) -> Path:
    """A folder named after all compiled sources: numba alone misses an edit to a helper's file."""
    here = Path(__file__)
    sources = [path for name in _COMPILED_PACKAGES for path in (here.parent / name).glob("*.py")]
    contents = b"".join(path.read_bytes() for path in sorted([here, *sources]))
    root = Path(users_folder or platformdirs.user_cache_dir()) / "best-arm-tuner"
    return root / hashlib.sha256(contents).hexdigest()[:16]
