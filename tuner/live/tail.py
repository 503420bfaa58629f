"""Rewrites the end of a file in place, so that it keeps its owner, permissions and links.

The old end is first noted in a journal beside the file. A write that fails is undone at once, and
one that a crash cut short is undone by `recover`. Neither is ever finished later, when its caller
may have tried again.
"""

import contextlib
import itertools
import os
import struct
import zlib
from io import FileIO
from pathlib import Path

from tuner.errors import InputError
from tuner.files import opened_like, refuse_read_only, sync_folder

_CHECKSUM_BYTES = 4
_SIZES = struct.Struct("<QQ")  # of what stays, and of the old end


def journal_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.journal")


def changed_meanwhile(path: Path) -> InputError:
    return InputError(f"{path} was changed by another program just now. Try again.")


def replace_tail(path: Path, start: int, old: bytes, new: bytes, sync: bool) -> None:
    """Put `new`, which is no shorter, in place of `old`, which must be all from `start` on.

    Without `sync`, the change survives the end of this process, but maybe not a power cut.
    """
    journal, entry = journal_of(path), _SIZES.pack(start, len(old)) + old + new
    if not path.exists():
        path.touch()
    with FileIO(path, "r+") as file:
        if _tail(file, start) != old:
            raise changed_meanwhile(path)
        try:
            with opened_like(path, journal) as notes:
                _write(notes, 0, _checksum(entry) + entry, sync)
            if sync:
                sync_folder(path.parent)
        except OSError:
            journal.unlink(missing_ok=True)
            raise
        try:
            _write(file, start, new, sync)
        except OSError:  # such as a full disk
            _restore(file, start, old)
            journal.unlink()
            raise
    with contextlib.suppress(OSError):  # the write stands, and `recover` will see that
        journal.unlink()


def recover(path: Path) -> None:
    if not (journal := journal_of(path)).exists():
        return
    content = journal.read_bytes()
    entry = content[_CHECKSUM_BYTES:]
    # With half a journal, the file was never touched. Without a file, the user has begun anew.
    if entry and content.startswith(_checksum(entry)) and path.exists():
        start, length = _SIZES.unpack_from(entry)
        old, new = entry[_SIZES.size :][:length], entry[_SIZES.size + length :]
        with FileIO(path) as file:
            found = _tail(file, start)
        if found is None or not (found.startswith(new) or _is_between(found, old, new)):
            raise InputError(
                f"A crash interrupted a write to {path}, which has been edited since. Check "
                f"its last rows against those at the end of {journal}, and delete that file."
            )
        if found != old and not found.startswith(new):
            refuse_read_only(path)
            with FileIO(path, "r+") as file:
                _restore(file, start, old)
    journal.unlink()


def _is_between(found: bytes, old: bytes, new: bytes) -> bool:
    """Whether a part of the write explains it. A power cut can also leave zeros."""
    choices = itertools.zip_longest(old, new, fillvalue=0)
    return len(old) <= len(found) <= len(new) and all(
        byte in (*choice, 0) for byte, choice in zip(found, choices, strict=False)
    )


def _checksum(entry: bytes) -> bytes:
    return zlib.crc32(entry).to_bytes(_CHECKSUM_BYTES)


def _tail(file: FileIO, start: int) -> bytes | None:
    """None if the file does not reach so far."""
    if file.seek(0, os.SEEK_END) < start:
        return None
    file.seek(start)
    return file.readall()


def _restore(file: FileIO, start: int, old: bytes) -> None:
    file.truncate(start + len(old))
    _write(file, start, old, sync=True)


def _write(file: FileIO, start: int, content: bytes, sync: bool) -> None:
    file.seek(start)
    while content:
        content = content[file.write(content) :]
    if sync:
        os.fsync(file.fileno())
