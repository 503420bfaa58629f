"""`read` turns a file or a pandas frame into a `Table`. It is the first step for every table.

The file's suffix chooses the reader, and an unknown suffix is taken for CSV. Logs of evaluation
tools, such as Inspect, are recognised by their content. Whatever the format, the resulting cells
are text, so that the same data give the same result in all of them.
"""

import hashlib
import io
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tuner.errors import InputError
from tuner.tables import delimited, typed
from tuner.tables.cells import plain
from tuner.tables.eval_logs.files import read_eval_log
from tuner.tables.header import Cells
from tuner.tables.limits import check_file, format_of
from tuner.tables.reading import Reading
from tuner.tables.table import Layout, Table
from tuner.tables.workbook import read_workbook

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "str | Path | pd.DataFrame"

FRAME = Path("the frame")  # Messages call a frame this, where they would name a file.
# After parsing more rows than this, it is worth the time to release Arrow's spare memory.
_LONG = 50_000
WORKBOOKS = (".xlsx", ".xlsm")
# A reader takes the path, the names of the columns that the caller wants, and the sheet's name.
_READERS: dict[str, Callable[[Path, Sequence[str], str | None], Cells]] = {
    **dict.fromkeys(WORKBOOKS, read_workbook),
    **dict.fromkeys((".parquet", ".pq"), typed.read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson"), typed.read_json_lines),
    ".json": typed.read_json_array,
}
# The libraries raise these for a damaged file. zipfile raises RuntimeError if it needs a password.
_DAMAGE = OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error


def read(source: TableSource, wanted: Sequence[str] = (), sheet: str | None = None) -> Table:
    """Return all columns of a table, which may have no rows.

    The `wanted` columns must exist. They are found in any letter case, and get the spelling that
    they have in `wanted`.
    """
    path = path_of(source)
    if sheet and not (path and path.suffix.casefold() in WORKBOOKS):
        raise InputError(f"{path or FRAME} is no workbook, so it has no sheet {sheet!r}.")
    try:
        return (_of_file(path, wanted, sheet) if path else _of_frame(source)).having(wanted)
    except InputError:  # The clause for `_DAMAGE` would catch this too, and reword its message.
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (*_DAMAGE, pa.ArrowException) as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".") or "it is cut short"
        raise InputError(f"Cannot read {path or FRAME}: {reason}.") from None


def read_as(path: Path, reading: Reading) -> Table:
    """Read a file that must have some rows, and every column that `reading` names.

    A `Reading` says which column holds the arms, which the results, and so on.
    """
    wanted = [*reading.used(), *(reading.skip or ()), *(reading.distinct or ())]
    # The column that marks failed calls is not required here. Each candidate may have its own, all
    # under the same header, so it is looked up later.
    return with_rows(read(path, [x for x in wanted if x != reading.error], reading.sheet))


def with_rows(table: Table) -> Table:
    """Return the table, or refuse it if it has only a header."""
    if not len(table.lines):
        raise InputError(f"{table.path} has no rows under its header.")
    return table


def as_parquet(table: Table) -> tuple[bytes, str]:
    """Return the table as the content of a Parquet file, and a file name made from its hash."""
    from pyarrow import parquet

    columns = {name: column.cells for name, column in table.columns.items()}
    parquet.write_table(pa.table(columns), stream := io.BytesIO())
    content = stream.getvalue()
    return content, f"pilot-{hashlib.sha256(content).hexdigest()[:8]}.parquet"


def path_of(source: object) -> Path | None:
    """Return the path of a table, or None if it is a frame. Anything else is refused."""
    if isinstance(source, str | os.PathLike):
        return Path(source)
    import pandas as pd

    if not isinstance(source, pd.DataFrame):
        raise InputError(f"A table must be a path or a pandas frame, not {type(source).__name__}.")
    return None


def is_delimited(path: Path) -> bool:
    """Return whether the path would be read as plain CSV or TSV, to which rows can be appended."""
    return path.suffix.casefold() not in (*_READERS, ".eval", ".gz") and not path.is_dir()


def is_blank(path: Path) -> bool:
    """Return whether a file holds nothing but a little white space and a byte order mark."""
    is_small = path.is_file() and path.stat().st_size < 1000
    return is_small and not path.read_bytes().lstrip(b"\xef\xbb\xbf").strip()


def _of_file(path: Path, wanted: Sequence[str], sheet: str | None) -> Table:
    check_file(path)
    if log := read_eval_log(path, wanted):
        return replace(assembled(path, typed.read_columns(log.columns.items())), eval_log=log)
    suffix = ".parquet" if path.is_dir() else format_of(path)
    return assembled(path, _READERS.get(suffix, delimited.read_delimited)(path, wanted, sheet))


def _of_frame(frame: Any) -> Table:
    """Read a frame. Each level of its index that has a name counts as a column."""
    levels = [x for x in frame.index.names if x is not None and x not in frame.columns]
    if not (levels or len(frame.columns)):
        raise InputError(f"{FRAME} is empty.")
    return assembled(
        FRAME, typed.read_columns((frame.reset_index(levels) if levels else frame).items())
    )


def assembled(path: Path, cells: Cells) -> Table:
    """Make a table of a reader's output, without blank rows and columns that have no name."""
    header, lines, columns = cells
    columns = [column.map(_stripped) for column in columns]
    if len(lines) > _LONG:
        # Arrow holds on to the memory that parsing took, and numpy could not reuse it.
        pa.default_memory_pool().release_unused()
    positions, repeated = _column_names(header.cells)
    layout = Layout(header.separator, len(header.cells), [*positions.values()])
    is_blank = np.ones(len(lines), bool)
    for column in columns:  # Once no row can be blank, the remaining columns are not examined.
        is_blank &= is_blank.any() and column.where(lambda values: pc.equal(values, ""))
    return Table(
        path,
        lines.astype(np.int32, copy=False),
        {name: columns[k] for name, k in positions.items()},
        layout if header.separator else None,
        repeated,
    ).only(~is_blank)


def _stripped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells if delimited.is_plain_text(cells) else pc.utf8_trim_whitespace(cells)


def _column_names(cells: list[str]) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Return each column's position by a unique name, and the new names of each repeated header.

    A header that repeats is prefixed with the last one before it that does not. So the columns
    `m1, Score, m2, Score` are named `m1`, `m1: Score`, `m2` and `m2: Score`.
    """
    times, block = Counter(map(plain, cells)), ""
    positions: dict[str, int] = {}
    repeated: dict[str, list[str]] = {}
    for k, name in enumerate(map(str.strip, cells)):
        if name and times[plain(name)] == 1:
            positions[block := name] = k
        elif name:
            longer = f"{name} ({k + 1})" if f"{block}: {name}" in positions else f"{block}: {name}"
            positions[longer] = k
            repeated.setdefault(plain(name), []).append(longer)
    return positions, repeated
