"""Rewrites the end of a file in place, so that it keeps its owner, permissions and links.

The change is first noted in a journal beside the file. After a crash, `recover` finishes it.
"""

import itertools
import os
import struct
import zlib
from pathlib import Path

from tuner.errors import InputError
from tuner.files import refuse_read_only

_CHECKSUM_BYTES = 4
_SIZES = struct.Struct("<QQ")  # of what stays, and of the old end


def journal_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.journal")


def replace_tail(path: Path, start: int, new: bytes) -> None:
    """Put `new`, which is no shorter, in place of the bytes from `start` on."""
    old, journal = _tail(path, start), journal_of(path)
    entry = _SIZES.pack(start, len(old)) + old + new
    journal.touch(path.stat().st_mode & 0o777 if path.exists() else 0o666)
    _write(journal, 0, _checksum(entry) + entry)
    try:
        path.touch()
        _write(path, start, new)
    except OSError:  # such as a full disk
        _write(path, start, old)
        journal.unlink()
        raise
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
        found = _tail(path, start)
        if not found.startswith(new):
            if path.stat().st_size < start or not _is_between(found, old, new):
                raise InputError(
                    f"A crash interrupted a write to {path}, which has been edited since. Check "
                    f"its last rows against those at the end of {journal}, and delete that file."
                )
            refuse_read_only(path)
            _write(path, start, new)
    journal.unlink()


def _is_between(found: bytes, old: bytes, new: bytes) -> bool:
    """Whether a part of the write explains it. A power cut can also leave zeros."""
    choices = itertools.zip_longest(old, new, fillvalue=0)
    return len(old) <= len(found) <= len(new) and all(
        byte in choice for byte, choice in zip(found, choices, strict=False)
    )


def _checksum(entry: bytes) -> bytes:
    return zlib.crc32(entry).to_bytes(_CHECKSUM_BYTES)


def _tail(path: Path, start: int) -> bytes:
    if not path.exists():
        return b""
    with path.open("rb") as file:
        file.seek(start)
        return file.read()


def _write(path: Path, start: int, content: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(start)
        file.write(content)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
