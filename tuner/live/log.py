"""An experiment's log: a CSV file with a row for each pull, in the order of their requests."""

import contextlib
import csv
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import filelock

from tuner.errors import InputError, suggest
from tuner.files import write_text
from tuner.tables.spreadsheet import as_text
from tuner.tables.table import Layout, Table, read_table, unambiguous

_SECONDS_TO_WAIT = 60


class Log:
    """Without a `path`, it is kept in memory. Columns and titles of the user's own are kept."""

    def __init__(self, path: Path | None, arms: Sequence[str], features: Sequence[str]) -> None:
        self.path = path
        self._names, self._columns = list(arms), ["arm", "reward", *features]
        if len({name.casefold() for name in self._columns}) < len(self._columns):
            raise InputError("A feature is called arm or reward, as the log's own columns are.")
        self._version: tuple[int, int, int] | None = None
        self._is_changed = False
        self._clear()

    def refresh(self) -> None:
        """Read the file, if it has changed."""
        if self.path is None or (version := _version(self.path)) == self._version:
            return
        self._version = (-1, -1, -1)  # so that a failure is met again
        self._clear()
        table = read_table(self.path, self._columns, as_log=True) if version else None
        if table and table.layout:
            self._take(table)
        self._version = version

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Save the changes made inside, with other processes locked out."""
        if self.path is None:
            yield
            return
        try:
            with filelock.FileLock(
                self.path.with_name(f".{self.path.name}.lock"), _SECONDS_TO_WAIT
            ):
                self.refresh()
                yield
                if self._is_changed:
                    self._version = (-1, -1, -1)
                    write_text(self.path, self._layout.head + "".join(self._lines))
                    self._version, self._is_changed = _version(self.path), False
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror or error}.") from None

    def request(self, arm: int, context: Sequence[float] = ()) -> int:
        """Add a pending pull, and return its row."""
        cells = [""] * self._layout.width
        values = [str(as_text(self._names[arm])), "", *map(unambiguous, context)]
        for position, value in zip(self._layout.positions, values, strict=True):
            cells[position] = value
        self.arms.append(arm)
        self.rewards.append(math.nan)
        self.contexts.append(list(context))
        self._layout.rows.append(cells)
        self._lines.append(self._line(cells))
        self._is_changed = True
        return len(self.arms) - 1

    def fill(self, row: int, reward: float) -> None:
        cells = self._layout.rows[row]
        cells[self._layout.positions[1]] = unambiguous(reward)
        self.rewards[row], self._lines[row], self._is_changed = reward, self._line(cells), True

    def _clear(self) -> None:
        self.arms: list[int] = []
        self.rewards: list[float] = []  # NaN while pending
        self.contexts: list[list[float]] = []
        self._lines: list[str] = []
        self._is_changed = False
        width = len(self._columns)
        self._layout: Layout = Layout("", ",", width, list(range(width)), [])
        self._layout = self._layout._replace(
            head=self._line([str(as_text(c)) for c in self._columns])
        )

    def _take(self, table: Table) -> None:
        assert table.layout
        places: Mapping[object, int] = {as_text(name): k for k, name in enumerate(self._names)}
        places = {**places, **{name: k for k, name in enumerate(self._names)}}
        names = table.names("arm")
        for row, name in enumerate(names):
            if name not in places:
                advice = suggest(name, self._names[:50])
                raise table.error(row, "arm", f"{name!r} is not one of the arms. {advice}")
        rewards = table.numbers("reward", may_be_empty=True).tolist()
        features = [table.numbers(name).tolist() for name in self._columns[2:]]
        self.arms, self.rewards = [places[name] for name in names], rewards
        self.contexts = [[column[row] for column in features] for row in range(len(names))]
        self._layout = table.layout
        self._lines = [self._line(cells) for cells in table.layout.rows]

    def _line(self, cells: Sequence[str]) -> str:
        stream = io.StringIO()
        csv.writer(stream, delimiter=self._layout.separator, lineterminator="\n").writerow(cells)
        return stream.getvalue()


def _version(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return status.st_ino, status.st_mtime_ns, status.st_size
