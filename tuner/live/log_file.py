"""A log as the user's own CSV file: rows are added and empty cells filled, and all else stays."""

import contextlib
import csv
import io
import math
import os
import re
import stat
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tuner.errors import InputError
from tuner.files import locked, refuse_read_only
from tuner.live import tail
from tuner.tables.cells import plain, unambiguous
from tuner.tables.formats import is_blank, is_delimited, read
from tuner.tables.spreadsheet import as_text
from tuner.tables.table import Table

Version = tuple[int, int, int]

_SECONDS_TO_WAIT = 60
_SECONDS_BETWEEN_SYNCS = 1
_UNKNOWN = (-1, -1, -1)


class LogFile:
    """Knows nothing of what its `columns` mean. Unless the log is a path, nothing is stored.

    Whenever someone else has changed the file, `take` gets its table, or None if it has none.
    """

    def __init__(
        self,
        log: Path | Table | None,
        columns: Sequence[str],
        take: Callable[[Table | None], None],
        sheet: str | None = None,
    ) -> None:
        if len({name.casefold() for name in columns}) < len(columns):
            raise InputError(f"The log's columns need different names: {', '.join(columns[:20])}.")
        self.path, self._sheet, self._take = log if isinstance(log, Path) else None, sheet, take
        self._needed = list(columns)
        self.columns = list(columns)  # those that `append` fills
        self.why_read_only = "it is not CSV" if self.path and not is_delimited(self.path) else None
        self._version: Version | None = _UNKNOWN
        self._synced_at = -math.inf
        self.readings = 0  # how often `take` was called
        self.changes = 0  # the same, with every row that was added or filled
        if not self.path:
            self._adopt(log.having(columns) if isinstance(log, Table) else None)
        self.refresh()

    def refresh(self) -> None:
        """Read the file, if it has changed."""
        if not self.path:
            return
        with _explaining("read", self.path):
            is_torn = tail.journal_of(self.path.resolve()).exists()  # mid-write, or after a crash
            with _locked_and_whole(self.path) if is_torn else contextlib.nullcontext():
                self._read(self.path)

    def reread(self) -> None:
        self._version = _UNKNOWN
        self.refresh()

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Save the changes made inside, all or none, with other processes locked out."""
        if self.path is None:
            yield
            return
        with _explaining("write", self.path), _locked_and_whole(self.path) as real:
            self._read(self.path)
            try:
                yield
                self._save(real)
            finally:
                if self._added or self._filled:
                    self._version = _UNKNOWN

    def check_writable(self) -> None:
        """Before anything is paid for."""
        with self.changing():
            self._refuse_read_only()

    def append(self, values: Sequence[str | float | None]) -> int:
        """Add a row, with a value for each of the columns, and return its number."""
        if self.path:
            cells = [""] * (self._layout.width if self._layout else len(self.columns))
            for column, value in zip(self.columns, values, strict=True):
                cells[self._position(column)] = spelt(value)
            self._added.append(cells)
        self._rows += 1
        self.changes += 1
        return self._rows - 1

    def fill(self, row: int, column: str, value: float) -> None:
        """Put a number in an empty cell."""
        self.changes += 1
        if self.path:
            self._filled.append((row, self._position(column), spelt(value)))

    def place(self, row: int) -> str:
        """Where the user finds a row."""
        return f"{self.path}, line {self.lines[row]}" if self.path else f"Row {row + 1} of the log"

    def _refuse_read_only(self) -> None:
        if self.path and self.why_read_only:
            raise InputError(f"Cannot write {self.path}: {self.why_read_only}. Add rows yourself.")
        if self.path:
            refuse_read_only(self.path)

    def _position(self, column: str) -> int:
        if not self._layout:
            return self.columns.index(column)
        if plain(column) not in self._positions:
            raise InputError(f"{self.path} has no column {column!r} to write to.")
        return self._positions[plain(column)]

    def _read(self, path: Path) -> None:
        if (version := _version(path)) != self._version:
            self._version = _UNKNOWN  # so that a failure is met again
            has_header = version and not is_blank(path)
            self._adopt(read(path, self._needed, self._sheet) if has_header else None)
            self._version = version

    def _adopt(self, table: Table | None) -> None:
        self._layout = layout = table.layout if table else None
        self._has_header = table is not None
        self._separator = layout.separator if layout else ","
        names = map(plain, table.columns if table and layout else [])
        self._positions = dict(zip(names, layout.positions if layout else [], strict=True))
        self.lines = array("i", table.lines.tobytes() if table else b"")  # where rows start, from 1
        self._rows = len(self.lines)
        self._content: list[bytes] | None = None  # by line, once there is something to write
        self._added: list[list[str]] = []
        self._filled: list[tuple[int, int, str]] = []
        self.readings += 1
        self.changes += 1
        self._take(table)

    def _save(self, path: Path) -> None:
        if not self._added and not self._filled:
            return
        self._refuse_read_only()
        if _version(path) != self._version:  # an editor takes no lock
            raise tail.changed_meanwhile(path)
        if self._content is None:
            self._content = path.read_bytes().splitlines(keepends=True) if self._version else []
        content, saved = self._content, len(self.lines)
        changed = [self.lines[row] - 1 for row, _, _ in self._filled if row < saved]
        first = min([max(len(content) - 1, 0), *changed])
        old = b"".join(content[first:])
        start = (self._version[2] if self._version else 0) - len(old)

        for row, position, text in self._filled:
            if row >= saved:
                self._added[row - saved][position] = text
                continue
            stop = self.lines[row + 1] - 1 if row + 1 < saved else len(content)
            lines = slice(self.lines[row] - 1, stop)
            filled = _with_cell(b"".join(content[lines]).decode(), self._separator, position, text)
            content[lines] = filled.encode().splitlines(keepends=True)
        if self._added:
            self._extend(content)
        new, now = b"".join(content[first:]), time.monotonic()
        # A power cut may take the last of many quick appends, but must not garble older rows.
        sync = not new.startswith(old) or now - self._synced_at > _SECONDS_BETWEEN_SYNCS
        tail.replace_tail(path, start, old, new, sync)
        if sync:
            self._synced_at = now
        self._version, self._added, self._filled = _version(path), [], []

    def _extend(self, content: list[bytes]) -> None:
        ends = (line[len(line.rstrip(b"\r\n")) :] for line in reversed(content))
        end = next(filter(None, ends), b"\n")
        if content and not content[-1].endswith((b"\r", b"\n")):
            content[-1] += end
        if not self._has_header:
            content += self._as_lines([spelt(name) for name in self.columns], end)
            self._has_header = True
        for cells in self._added:
            self.lines.append(len(content) + 1)
            content += self._as_lines(cells, end)

    def _as_lines(self, cells: Sequence[str], end: bytes) -> list[bytes]:
        stream = io.StringIO()
        csv.writer(stream, delimiter=self._separator).writerow(cells)
        return (stream.getvalue().removesuffix("\r\n").encode() + end).splitlines(keepends=True)


def spelt(value: str | float | None) -> str:
    if isinstance(value, str):
        return str(as_text(value))
    return "" if value is None else unambiguous(value)


def _with_cell(row: str, separator: str, position: int, text: str) -> str:
    """`row`, with `text` put into its empty cell at `position`, inside any quotes."""
    escaped = re.escape(separator)
    pattern = re.compile(rf'( *"(?:[^"]|"")*")?[^{escaped}\r\n]*({escaped})?')
    for passed, cell in enumerate(pattern.finditer(row)):
        if passed == position:
            at = cell.end(1) - 1 if cell[1] else cell.end() - len(cell[2] or "")
            break
        if not cell[2]:  # the row ends early
            at, text = cell.end(), separator * (position - passed) + text
            break
    return row[:at] + text + row[at:]


@contextlib.contextmanager
def _locked_and_whole(path: Path) -> Iterator[Path]:
    """With other writers kept out, and any write that crashed undone. Gives the real path."""
    real, busy = path.resolve(), f"Another process has been writing to {path} for a minute."
    with locked(real.with_name(f".{real.name}.lock"), busy, _SECONDS_TO_WAIT):
        tail.recover(real)
        yield real


@contextlib.contextmanager
def _explaining(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {verb} {path}: {error.strerror or error}.") from None


def _version(path: Path) -> Version | None:
    """What changes whenever the log does, or None if there is none yet."""
    try:
        if stat.S_ISREG((status := path.stat()).st_mode):
            with io.FileIO(path) as file:  # NFS may give a stale size until a file is opened
                status = os.fstat(file.fileno())
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
