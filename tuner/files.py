"""Reads, writes and locks whole files, for studies, exports and the logs of real experiments.

A write to a regular file either happens completely or not at all, so an interrupted command leaves
no damaged file. When the operating system refuses, the user gets an `InputError` that names the
file.
"""

import contextlib
import errno
import json
import os
import shutil
import time
from collections.abc import Iterator
from io import FileIO
from pathlib import Path

import filelock

from tuner.errors import InputError


def read_text(path: Path, most_bytes: int) -> str:
    """Return a UTF-8 file's text, without any byte order mark. Refuse one above `most_bytes`."""
    with explaining("read", path):
        try:
            if path.stat().st_size <= most_bytes:
                return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
        except ValueError as error:  # The file's name has a null character.
            raise InputError(f"Cannot read {path}: {error}.") from None
    raise InputError(f"{path} is larger than the limit of {most_bytes / 1e6:g} MB.")


def write_bytes(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash leaves the old file or the new one."""
    with explaining("write", path):
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_bytes(content)
        else:
            _replace(path.resolve(), content)


def write_text(path: Path, text: str) -> None:
    """Replace `path` in one step with this text, in UTF-8."""
    write_bytes(path, text.encode())


def write_json(path: Path, value: object) -> None:
    """Replace `path` in one step with this value as JSON."""
    write_text(path, as_json(value))


def as_json(value: object) -> str:
    """Return indented JSON. NaN and infinity raise an error, as other programs cannot read them."""
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def refuse_read_only(path: Path) -> None:
    """Raise PermissionError if the file is read-only.

    The system would not stop us by itself: it lets an administrator write to any file, and lets
    anyone replace a read-only file by renaming another onto it.
    """
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is read-only")


@contextlib.contextmanager
def locked(path: Path, busy: str, seconds: float = 0) -> Iterator[None]:
    """Hold the lock file `path` during the block. The system releases it if the process crashes.

    If another process keeps the lock for more than `seconds`, raise an `InputError` with the
    message `busy`.
    """
    deadline = time.monotonic() + seconds
    with FileIO(_open_lock(path)) as file:
        while not filelock.lock_descriptor(file.fileno(), blocking=False):
            if time.monotonic() >= deadline:
                raise InputError(busy)
            time.sleep(0.005)
        try:
            yield
        finally:
            filelock.unlock_descriptor(file.fileno())


@contextlib.contextmanager
def locked_beside(
    path: Path, busy: str, seconds: float = 0, purpose: str = "lock"
) -> Iterator[None]:
    """Hold a hidden lock file beside `path`, such as .log.csv.lock for log.csv.

    Symbolic links are resolved first, so that two names of one file share a lock. Locks for another
    `purpose` are independent of this one. `busy` and `seconds` are as in `locked`.
    """
    with contextlib.ExitStack() as stack:
        # Only errors in taking the lock are explained here, and not those of the caller's block.
        with explaining("write", path):
            real = path.resolve()
            stack.enter_context(locked(real.with_name(f".{real.name}.{purpose}"), busy, seconds))
        yield


@contextlib.contextmanager
def explaining(verb: str, path: Path) -> Iterator[None]:
    """Turn the system's refusal to read or write `path` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {verb} {path}: {error.strerror or error}.") from None


def _open_lock(path: Path) -> int:
    """Open or create a lock file that all the folder's users can take. Return its descriptor."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:  # It may be another user's. Except on NFS, read access can lock it.
        return os.open(path, os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY)
    with contextlib.suppress(OSError):
        # The umask would shut out the folder's other users. The file is empty, so nothing leaks.
        path.chmod(0o666)
    return descriptor


def move_into_place(partial: Path, path: Path) -> None:
    """Rename the finished file `partial` to `path`, replacing any file that has this name."""
    partial.replace(path)
    # The new name survives a power cut only once its folder is flushed. Windows cannot do that.
    with contextlib.suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _replace(path: Path, content: bytes) -> None:
    """Write a hidden file beside `path`, with the same permissions, and rename it to `path`."""
    refuse_read_only(path)
    partial = path.with_name(f".{path.name}.partial")
    # The content of a private file must never be readable by others, not even for a moment.
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            # Restore what the umask removed. This fails if `path` is new, and may on CIFS and WSL.
            with contextlib.suppress(OSError):
                shutil.copymode(path, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        move_into_place(partial, path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
