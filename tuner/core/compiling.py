"""This module is the project's one way to compile Python functions with numba.

An entry point is a compiled function that Python calls, and it is cached on disk. A helper, marked
`@inlined`, `@called` or `@vectorised`, is compiled as a part of each entry point that uses it.

Compiled code runs without numba's reference counting, which would take longer than the rest of a
simulated pull. It therefore cannot create arrays, and all the memory that it needs is passed in.
"""

import contextlib
import functools
import hashlib
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import filelock
import numba
import platformdirs
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# These are numba's types for contiguous arrays. A table has two dimensions, and holds floats.
FLOATS, TABLE = numba.float64[::1], numba.float64[:, ::1]
INTEGERS, FLAGS = numba.int64[::1], numba.boolean[::1]

# `_nrt` is the reference counting. The error model makes x/0 give inf or NaN, and not raise.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# These packages hold no compiled code, which an import contract in pyproject.toml checks. So
# editing them need not invalidate the disk cache.
_UNCOMPILED = {
    *("api", "cli", "exporters", "live", "space"),
    *("starter", "study", "tables", "verdict", "views"),
}
# `_compile` changes a global setting of numba, so only one thread may run it at a time.
_SETTING_CACHE = threading.Lock()
# A process waits this long for another that is compiling the same function, and then goes ahead.
_SECONDS_TO_WAIT = 60

_entry_points: dict[Callable[..., Any], Any] = {}


def compiled_as(name: Function, body: Callable[..., Any], **options: Any) -> Function:
    """Make compiled code run `body` wherever it calls `name`. Python still runs `name` itself.

    Unlike `numba.njit`, this builds no wrapper for calls from Python, which would be slow to
    compile.
    """
    overload(name, jit_options=_OPTIONS | options, strict=False)(lambda *_, **__: body)
    return name


def _helper(function: Function, **options: Any) -> Function:
    """Make `function` callable from compiled code.

    Python can call the result too, as the tests do. It is then compiled on its own, without a disk
    cache.
    """
    alone = functools.cache(lambda: numba.njit(**_OPTIONS, **options)(function))

    @functools.wraps(function)
    def helper(*arguments: Any, **keywords: Any) -> Any:
        return alone()(*arguments, **keywords)

    # The option `fastmath`, which lets the compiler reorder arithmetic, is always given. Otherwise
    # numba would take it from whichever caller it compiles first.
    return compiled_as(cast(Function, helper), function, **({"fastmath": False} | options))


def inlined(function: Function) -> Function:
    """Compile a small helper into each of its callers."""
    return _helper(function, forceinline=True)


def called(function: Function) -> Function:
    """Compile a helper that is too large to be copied into many callers."""
    return _helper(function, forceinline=False)


def vectorised(function: Function) -> Function:
    """Compile a helper whose sums may be reordered, so that they can use vector instructions."""
    return _helper(function, forceinline=False, fastmath={"reassoc", "contract"})


def uncompiled(helper: Function) -> Function:
    """Return a helper's plain Python function, to run as it is or to make an entry point of."""
    return cast(Function, helper.__wrapped__)  # type: ignore[attr-defined]


def checked(function: Function) -> Function:
    """Compile a user's function so that an index out of bounds raises an error."""
    return cast(Function, numba.njit(boundscheck=True, **_OPTIONS)(function))


def entry_point(function: Function, signature: Any = None) -> Function:
    """Return `function` compiled, or loaded from the disk cache. The result releases the GIL.

    Without a `signature`, it is compiled at its first call. Later calls with the same `function`
    return the same result, and ignore `signature`, because signatures are slow to hash. So always
    ask for a function with the same signature.
    """
    if function not in _entry_points:
        with _SETTING_CACHE:
            _entry_points[function] = _entry_points.get(function) or _compile(function, signature)
    return cast(Function, _entry_points[function])


def function_and_arguments(signature: Any) -> tuple[Any, ...]:
    """Return the numba type of a function with this `signature`, and those of its arguments.

    An entry point that takes a compiled function as an argument needs these types. The loops that
    simulate many runs take the rule in this way, so that each is compiled once for all rules.
    """
    return numba.types.FunctionType(signature), *signature.args


def _compile(function: Callable[..., Any], signature: Any) -> Any:
    users_folder = numba.config.CACHE_DIR
    # A function with a closure is a wrapper around a user's rule. It is not cached on disk, since
    # an edit to that rule would go unnoticed.
    folder = None if function.__closure__ else cache_folder()
    decorate = numba.njit(signature, cache=bool(folder), nogil=True, **_OPTIONS)
    with contextlib.ExitStack() as stack:
        if folder:  # If another process is compiling it, waiting is quicker than doing the same.
            with contextlib.suppress(OSError, NotImplementedError):
                lock = folder / f"{function.__module__}.{function.__name__}.lock"
                stack.enter_context(filelock.FileLock(lock, timeout=_SECONDS_TO_WAIT))
        # numba reads this setting only while it decorates. It is restored afterwards, for the sake
        # of any other numba code in this process.
        numba.config.CACHE_DIR = str(folder or users_folder)
        stack.callback(setattr, numba.config, "CACHE_DIR", users_folder)
        return decorate(function)


def cache_folder() -> Path | None:
    """Return the folder for compiled code, or None if it cannot be written to.

    Nothing is cached in that case. numba would either raise an error, or fall back on a folder that
    is not named by `sources_hash` and so could hold outdated code.
    """
    # RuntimeError is raised if the user has no home directory.
    with contextlib.suppress(OSError, RuntimeError):
        root = numba.config.CACHE_DIR or platformdirs.user_cache_dir()
        folder = Path(root, "best-arm-tuner", sources_hash())
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder
    return None


@functools.cache
def sources_hash() -> str:
    """Return a hash of all source files that may hold compiled code.

    The cache folder is named by it. numba's own check looks only at an entry point's file, and
    would miss an edit to a helper in another file.
    """
    package = Path(__file__).parents[1]
    sources = sorted(path.relative_to(package).parts for path in package.rglob("*.py"))
    contents = "".join(
        package.joinpath(*parts).read_text("utf-8")
        for parts in sources
        if parts[0] not in _UNCOMPILED
    )
    return hashlib.sha256(contents.encode()).hexdigest()[:16]
