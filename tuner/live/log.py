"""An experiment's log: a CSV file of results, to which rows are only ever appended.

An engine, which is the object that holds an experiment's results in memory, writes through a `Log`.
The `Log` follows the file's own columns, separator and line ends. Several processes may share the
file. If the experiment has no file, the `Log` only counts rows.
"""

import contextlib
import csv
import io
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tuner.errors import InputError
from tuner.files import explaining, locked_beside, refuse_read_only
from tuner.tables.cells import plain, unambiguous
from tuner.tables.formats import is_blank, is_delimited, read
from tuner.tables.spreadsheet import as_text
from tuner.tables.table import Table
from tuner.tables.versions import LOG_COLUMNS, RESULT_OF, VERSION

Row = Mapping[str, str | float | None]

_SECONDS_TO_WAIT = 60  # A writer waits this long for another one to release the lock.
# Forcing rows onto the disk is slow, so it is done at most once in this many seconds. A power cut
# may lose the rows that were appended since.
_SECONDS_BETWEEN_SYNCS = 1
# A file's stamp is its inode, time of last change and size. No file has this one, so a log that is
# given it counts as changed.
_UNREAD = (-1, -1, -1)


class Log:
    """Reads and appends rows, without knowing what their columns mean.

    `source` is a file, or a table from a data frame, or None. Such a table supplies the first rows,
    and is never changed.
    """

    def __init__(self, source: Path | Table | None, sheet: str | None = None) -> None:
        self.path = source if isinstance(source, Path) else None
        self._frame, self._sheet = None if isinstance(source, Path) else source, sheet
        self._synced_at = 0.0
        self.forget()

    def forget(self) -> None:
        """Mark the log as changed, so that its owner reads it again before the next use."""
        self._version: tuple[int, int, int] | None = _UNREAD

    def has_changed(self) -> bool:
        """Return whether anything but `append` has changed the log since it was read."""
        return self._version != self._current_version()

    def read(self, wanted: Sequence[str]) -> Table | None:
        """Return the log's table with the `wanted` columns, or None if it has no header yet."""
        path, self._version = self.path, self._current_version()
        table = self._frame and self._frame.having(wanted)
        if path and self._version and not is_blank(path):
            table = read(path, wanted, self._sheet)
            _refuse_after_a_crash(path, table)
        layout = table.layout if table else None
        self._separator, self._width, positions = layout or (",", 0, [])
        self._positions = dict(zip(map(plain, table.columns if table else []), positions))  # noqa: B905
        self.rows = len(table.lines) if table else 0
        # A file's lines are counted at the first append, as only appending needs their number.
        self._lines = 0 if path else self.rows + 1
        return table

    def may_hold(self, column: str) -> bool:
        """Return whether the header has that column, or is yet to be written."""
        return not self._positions or plain(column) in self._positions

    def place(self, line: int) -> str:
        """Say where the user finds the row that starts on that line."""
        return f"{self.path}, line {line}" if self.path else f"Row {line - 1} of the log"

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep other writers out, and raise at once if the file is not CSV or is read-only."""
        if not (path := self.path):
            return contextlib.nullcontext()
        if not is_delimited(path):
            raise InputError(f"Cannot write {path}: it is not CSV. Add rows yourself.")
        with explaining("write", path):
            refuse_read_only(path)
        busy = f"Another process has been writing to {path} for a minute."
        return locked_beside(path, busy, _SECONDS_TO_WAIT)

    def append(self, rows: Sequence[Row]) -> list[int]:
        """Add all `rows` or none, and return the line on which each starts. Call it in `locked`."""
        starts = [*range(self._lines + 1, self._lines + 1 + len(rows))]
        if self.path and rows:
            try:
                with explaining("write", self.path):
                    starts = self._write(self.path, rows)
            except BaseException:
                self.forget()
                raise
        else:
            self._lines += len(rows)
        self.rows += len(rows)
        return starts

    def _write(self, path: Path, rows: Sequence[Row]) -> list[int]:
        """Append the rows to the file, after a header if the file has none."""
        if self.has_changed():  # An editor, unlike our own processes, ignores the lock.
            raise InputError(f"{path} was changed by another program just now. Try again.")
        text, starts, count = b"", [], len(rows)
        if not self._lines:
            lines = path.read_bytes().splitlines(keepends=True) if self._version else []
            self._lines, self._end = len(lines), b"\r\n" if b"\r" in b"".join(lines[:1]) else b"\n"
            text = self._end if lines and not lines[-1].endswith((b"\r", b"\n")) else b""
        if not self._positions:
            self._positions = {plain(name): place for place, name in enumerate(rows[0])}
            self._width, rows = len(rows[0]), [{name: name for name in rows[0]}, *rows]
        parts = [*map(self._spelt, rows)]
        for part in parts:
            starts.append(self._lines + 1)
            self._lines += len(part.splitlines())
        with path.open("ab", buffering=0) as file:
            size, text = file.tell(), b"".join([text, *parts])
            try:
                while text:
                    text = text[file.write(text) :]
            except OSError:  # The disk may be full. Leave no partial row behind.
                file.truncate(size)
                raise
            if time.monotonic() - self._synced_at > _SECONDS_BETWEEN_SYNCS:
                os.fsync(file.fileno())
                self._synced_at = time.monotonic()
        self._version = self._current_version()
        return starts[-count:]

    def _spelt(self, row: Row) -> bytes:
        """Return a row as a line of the file, with each value under its column."""
        cells, stream = [""] * self._width, io.StringIO()
        for column, x in ((column, x) for column, x in row.items() if x is not None):
            if not self.may_hold(column):
                raise InputError(f"{self.path} has no column {column!r} to write to.")
            spelt = str(as_text(x)) if isinstance(x, str) else unambiguous(x)
            cells[self._positions[plain(column)]] = spelt
        csv.writer(stream, delimiter=self._separator).writerow(cells)
        return stream.getvalue().removesuffix("\r\n").encode() + self._end

    def _current_version(self) -> tuple[int, int, int] | None:
        """Return a stamp that changes whenever the file does, or None if there is no file."""
        if not self.path:
            return None
        with explaining("read", self.path), contextlib.suppress(FileNotFoundError):
            if self.path.is_file():
                self.path.open("rb").close()  # NFS may give a stale size until a file is opened.
            status = self.path.stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None


def _refuse_after_a_crash(path: Path, table: Table) -> None:
    """Refuse a log whose last row may be incomplete, since 0.25 could be read as 0.2.

    We end every row that we write, so in a log with the columns that this package creates, a
    missing line end is a sign of a crash. Release 0.3.0 left a journal file behind if it crashed
    while writing.
    """
    is_ours = RESULT_OF in table.columns or [*table.columns][:4] == [*LOG_COLUMNS, VERSION]
    if is_ours and is_delimited(path):
        with path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() not in b"\r\n":
                raise InputError(
                    f"The last row of {path} has no line end, so a crash may have cut it short. "
                    "Delete that row, or if it is whole, end its line."
                )
    journal = path.resolve().with_name(f".{path.resolve().name}.journal")
    if journal.exists():
        raise InputError(
            f"An earlier release crashed as it wrote to {path}. Check the last rows against those "
            f"at the end of {journal}, and delete that file."
        )
