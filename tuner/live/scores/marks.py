"""Hashes, called marks, that tell whether a candidate or an item was edited since it was scored.

Each row of a log of scores holds the marks of its candidate and its item, in the column `version`.
A row is used again only while both marks are unchanged.
"""

import contextlib
import io
import os
import secrets
import types
from pathlib import Path, PurePath
from typing import Any

from tuner.algorithms.own.fingerprint import Hasher
from tuner.live.setup import Setup
from tuner.naming import fingerprint, short

_DATA = (str, bytes, int, float, bool, type(None), list, tuple, dict)
_READING = {"open", "read_text", "read_bytes"}  # Code that uses one of these names reads a file.
# Locks, sockets and the like come from these modules. They cannot be hashed, but API clients
# commonly have some and they hold no prompt, so they are ignored.
_PLUMBING = {
    *("_thread", "ssl", "_ssl", "socket", "select", "weakref", "_contextvars", "_asyncio"),
    *("_io", "_queue", "_hashlib"),
}
# A file of more bytes, such as a model's weights, is hashed by its size and date alone.
_LARGEST_READ = 10_000_000


def candidate_marks(
    setup: Setup,
) -> tuple[list[int], list[str]]:
    """Return each candidate's mark, and a note for each one whose edits could go unnoticed.

    A candidate may be text, other data, a function or an object. Its mark covers its data, its
    code, the variables that the code uses, and the files whose paths appear in any of those. If
    some part cannot be hashed, the mark is random, so that no logged score of that candidate is
    used again.
    """
    if not (values := setup.arm_values):
        return [0] * len(setup.arms), []
    marks, notes = [], []
    for name in setup.arms:
        hasher = _CandidateHasher()
        mark = int(hasher.hash(values[name])[:10], 16)
        if unseen := hasher.unseen():
            mark = secrets.randbits(40)
            notes.append(
                f"{short(name)} is scored anew in every run, since an edit to {unseen} could not "
                "be noticed. To keep its scores, pass the text itself, or a name that you change "
                "with each edit."
            )
        # `content_mark` is the same in every version of Python, so it is used for plain data, such
        # as text, numbers, lists and dicts, that names no file.
        is_plain = hasher.is_plain_data
        marks.append(content_mark(setup.key_of(name), values[name]) if is_plain else mark)
    return marks, notes


def content_mark(name: str, value: object) -> int:
    """Return a hash of what `value` holds, or 0 if the value is nothing more than its name."""
    return 0 if isinstance(value, str | int) and str(value) == name else fingerprint(value)


class _CandidateHasher(Hasher):
    """Hashes a value with the code and data that it refers to, and each file that it names."""

    def __init__(self) -> None:
        super().__init__()
        self.is_plain_data = True
        self._opens_files = self._names_a_file = self._names_a_folder = False

    def unseen(self) -> str | None:
        """Return, in words, a part of the value that the hash does not cover."""
        if self._names_a_folder or (self._opens_files and not self._names_a_file):
            return "the files that it reads"
        kinds = (kind for kind in self.opaque if kind.__module__ not in _PLUMBING)
        return next((f"its {kind.__name__}" for kind in kinds), None)

    def _essence(self, value: Any) -> Any:
        """Return what is to be hashed in place of `value`. `Hasher` calls this for every part."""
        self.is_plain_data &= type(value) in _DATA
        if isinstance(value, types.CodeType):
            self._opens_files |= not _READING.isdisjoint(value.co_names)
        if isinstance(value, types.MappingProxyType):
            return dict(value)
        if isinstance(value, io.IOBase) and not value.closed and not value.writable():
            return [getattr(value, "name", None)]
        if isinstance(value, str | PurePath) and os.path.isfile(value):  # noqa: PTH113
            self.is_plain_data, self._names_a_file, status = False, True, Path(value).stat()
            if status.st_size <= _LARGEST_READ:
                with contextlib.suppress(OSError):
                    return Path(value).read_bytes()
            return [status.st_size, status.st_mtime_ns]
        self._names_a_folder |= isinstance(value, Path) and value.is_dir()
        essence = super()._essence(value)
        if essence is value and isinstance(value, types.FunctionType) and "<" in value.__qualname__:
            # `Hasher` knows a library's function by its name alone. But this one is a lambda or was
            # defined inside another function, and may have captured the user's prompt.
            cells = () if id(value) in self._seen else value.__closure__ or ()
            self._seen[id(value)] = value
            return [value.__qualname__, *(cell.cell_contents for cell in cells)]
        return essence
