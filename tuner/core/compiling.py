"""How this project calls numba.

Compiled code runs without numba's reference counting, which would cost more than the rest of a
pull. It therefore cannot allocate: whatever memory it needs is passed in.
"""

import contextlib
import functools
import hashlib
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# Edits here keep the cache. An import contract makes sure that they hold no compiled code.
_UNCOMPILED = {"api", "cli", "exporters", "live", "space", "starter", "study", "tables", "views"}
_SETTING_CACHE = threading.Lock()


def _helper(function: Function, forceinline: bool) -> Function:
    compiled = numba.njit(forceinline=forceinline, no_cfunc_wrapper=True, **_OPTIONS)(function)
    # Otherwise numba would compile it anew for each constant that it is called with.
    typed = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: typed([*map(numba.types.unliteral, args)], kws)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a small helper into each of its callers."""
    return _helper(function, forceinline=True)


def called(function: Function) -> Function:
    """Compile a helper that is too large or too rarely used to be inlined."""
    return _helper(function, forceinline=False)


def vectorised(function: Function) -> Function:
    """Compile a helper whose sums may be added up in any order."""
    return cast(Function, numba.njit(fastmath={"reassoc", "contract"}, **_OPTIONS)(function))


def checked(function: Function) -> Function:
    """Compile a user's function, with bounds checks."""
    return cast(Function, numba.njit(boundscheck=True, **_OPTIONS)(function))


@functools.cache
def entry_point(function: Function, signature: Any = None) -> Function:
    """Compile `function`, or load it from the disk cache. The result releases the GIL.

    Without a `signature`, that happens at the first call.
    """
    with _SETTING_CACHE:
        users_folder = numba.config.CACHE_DIR
        # A closure holds a user's rule, which the cache would not notice changing.
        folder = None if function.__closure__ else _cache_folder(users_folder)
        decorate = numba.njit(signature, cache=bool(folder), nogil=True, **_OPTIONS)
        # numba reads this setting when it decorates, so other code in the process keeps its own.
        numba.config.CACHE_DIR = folder or users_folder
        try:
            return cast(Function, decorate(function))
        finally:
            numba.config.CACHE_DIR = users_folder


def _cache_folder(users_folder: str) -> str | None:
    """None if it is read-only: numba would raise, or use one that our hash does not name."""
    with contextlib.suppress(OSError, RuntimeError):  # the latter where there is no home at all
        folder = Path(
            users_folder or platformdirs.user_cache_dir(), "best-arm-tuner", sources_hash()
        )
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return str(folder)
    return None


@functools.cache
def sources_hash() -> str:
    """Of all compiled sources. It names the cache, as numba misses an edit to a helper's file."""
    package = Path(__file__).parents[1]
    sources = sorted(path.relative_to(package).parts for path in package.rglob("*.py"))
    contents = "".join(
        package.joinpath(*parts).read_text("utf-8")
        for parts in sources
        if parts[0] not in _UNCOMPILED
    )
    return hashlib.sha256(contents.encode()).hexdigest()[:16]
