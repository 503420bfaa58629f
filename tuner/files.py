"""Reading and writing whole files, with errors that users can act on."""

import contextlib
import errno
import json
import os
import shutil
from pathlib import Path

from tuner.errors import InputError


def read_text(path: Path, most_bytes: int) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path} is larger than the limit of {most_bytes / 1e6:g} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:  # a null character in its name
        raise InputError(f"Cannot read {path}: {error}.") from None


def write_bytes(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash leaves the old file or the new one."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            path.write_bytes(content)
        else:
            _replace(path.resolve(), content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, as_json(value))


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def refuse_read_only(path: Path) -> None:
    """Raises PermissionError, even for an administrator, whom the system would let through."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is read-only")


def _replace(path: Path, content: bytes) -> None:
    refuse_read_only(path)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
