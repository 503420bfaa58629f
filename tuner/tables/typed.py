"""Reads the formats whose cells have types, for `formats.read`: Parquet, JSON and pandas frames.

Every cell is turned into the text that a CSV file would hold, and a missing value into an empty
text. So all later steps treat these tables just as they treat CSV.
"""

import io
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tuner.errors import InputError
from tuner.tables.cells import plain, spelt
from tuner.tables.column import Column
from tuner.tables.header import Cells, Header, numbered
from tuner.tables.limits import MOST_BYTES, MOST_CELLS, check_size, check_unpacked, opened

# This many JSON records at a time are held as Python objects, which are large.
_ROWS_A_BATCH = 5000
_LONGEST_ID = 100  # A value of more bytes than this is taken for a text or a blob, and not an id.
# Later JSON records may add this many keys in all to those of the first. Each key is a column.
_MOST_KEYS = 2000


def read_parquet(path: Path, wanted: Sequence[str], sheet: str | None) -> Cells:
    """Read a Parquet file, or a folder of parts. A subfolder `day=2026-03-02` gives a column."""
    from pyarrow import dataset, parquet

    found, size = dataset.dataset(path, partitioning="hive"), 0
    for part in found.get_fragments():
        groups = [part.metadata.row_group(k) for k in range(part.num_row_groups)]
        check_unpacked(Path(part.path), own := sum(group.total_byte_size for group in groups))
        check_size(path, size := size + own, MOST_BYTES)
    check_size(path, found.count_rows() * len(found.schema), MOST_CELLS, "cells")
    names = [
        field.name
        for field in found.schema
        if not field.name.startswith("__index_level_")  # pandas saves an unnamed index like this.
        if not _is_bulky(field.type) or plain(field.name) in map(plain, wanted)
    ]
    table = parquet.read_table(path, columns=names, read_dictionary=names)
    return Header(names, 1), numbered(2, len(table)), [*map(_column, table.columns)]


def _is_bulky(kind: pa.DataType) -> bool:
    """Return whether a column of this type, such as lists, is skipped unless the user names it.

    Such columns hold no results. Nor can Arrow store each of their distinct values just once
    (dictionary encoding), so one large value that repeats would be copied into every row.
    """
    is_blob = pa.types.is_fixed_size_binary(kind) and kind.byte_width > _LONGEST_ID
    return bool(is_blob or (_is_compound(kind) and kind != pa.uuid()))


def read_json_lines(path: Path, wanted: Sequence[str], sheet: str | None) -> Cells:
    with io.TextIOWrapper(opened(path), "utf-8-sig") as file:
        return _of_records(path, json_lines(path, file))


def json_lines(path: Path, file: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Yield the number and the parsed value of each line that is not blank."""
    decode = json.JSONDecoder().decode  # `json.loads` would check its options anew for each line.
    for number, line in enumerate(file, 1):
        try:
            if line.strip():
                yield number, decode(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {number} is not JSON: {error.msg}.") from None


def read_json_array(path: Path, wanted: Sequence[str], sheet: str | None) -> Cells:
    """Read a JSON array of records. Messages call its third record "line 3"."""
    with opened(path) as file:
        if not isinstance(records := json.load(file), list):
            raise InputError(
                f"{path} holds no array of records, and no log of Inspect, lm-eval or promptfoo."
            )
    return _of_records(path, enumerate(records, 1))


def _of_records(path: Path, records: Iterator[tuple[int, Any]]) -> Cells:
    """Make a column of each key that occurs in the records, which come with their line numbers."""
    lines, parts, keys, most_keys = list[int](), [], dict[str, Any](), 0
    while batch := dict(itertools.islice(records, _ROWS_A_BATCH)):
        for line in (line for line, row in batch.items() if not isinstance(row, dict)):
            raise InputError(f"{path}, line {line} must hold one object, as each line must.")
        rows = [*batch.values()]
        keys |= dict.fromkeys(itertools.chain.from_iterable(rows))
        lines += batch
        check_size(path, len(keys), most_keys := most_keys or len(rows[0]) + _MOST_KEYS, "keys")
        check_size(path, len(keys) * len(lines), MOST_CELLS, "cells")
        parts.append(pa.table({k: _as_text(_in_arrow([x.get(k) for x in rows])) for k in keys}))
    if not keys:
        raise InputError(f"{path} is empty.")
    whole = pa.concat_tables(parts, promote_options="default")
    return Header([*keys], 1), np.array(lines), [*map(_column, whole.columns)]


def read_columns(named: Iterable[tuple[object, Any]]) -> Cells:
    """Read pairs of a name and a list or Series. The first row is line 2, as it would be in CSV."""
    names, columns = zip(*((str(name), _column(_in_arrow(x))) for name, x in named), strict=True)
    return Header([*names], 1), numbered(2, len(columns[0])), [*columns]


def _in_arrow(values: Any) -> pa.ChunkedArray:
    """Convert a list or a pandas Series to Arrow, keeping its type where that is possible."""
    import pandas as pd

    try:
        # Arrow would store a pandas period, such as 2026-03, as a bare number.
        are_periods = "period" in str(getattr(values, "dtype", ""))
        cells = pa.array(values.astype(str) if are_periods else values)
    except (pa.ArrowException, OverflowError):  # The values have mixed types, or are too large.
        cells = pa.array(pd.Series(values, dtype=object).map(spelt, na_action="ignore"))
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _column(cells: pa.ChunkedArray) -> Column:
    """Make a column of text from cells of any type, converting a repeated value only once."""
    if _is_compound(cells.type):
        return Column.of(_as_text(cells))
    if not pa.types.is_dictionary(cells.type):
        return Column.of(cells).map(_as_text)
    values = pa.chunked_array([x.dictionary for x in cells.chunks], cells.type.value_type)
    # Each chunk of the column has its own dictionary of distinct values. If those are many and
    # short, as ids are, writing out each row's text is quicker than merging the dictionaries. Long
    # texts are not written out, since one that repeats could fill the memory.
    are_many = values.type in (pa.string(), pa.large_string()) and 10 * len(values) > len(cells)
    if are_many and pc.max(pc.binary_length(values)).as_py() <= _LONGEST_ID:
        return _column(cells.cast(values.type))
    coded = cells.combine_chunks()
    return Column.of_some(coded.dictionary, coded.indices).map(_as_text)


def _is_compound(kind: pa.DataType) -> bool:
    """Return whether the type is a list, a struct, or an extension such as UUID or JSON."""
    return bool(pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert cells to text. NaN becomes empty, and times that are all midnight become dates."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    elif pa.types.is_timestamp(cells.type):
        cells = pc.local_timestamp(cells)
        are_days = pc.all(pc.equal(cells, pc.floor_temporal(cells, unit="day"))).as_py()
        cells = cells.cast(pa.date32()) if are_days else cells
    elif _is_compound(cells.type) or "binary" in str(cells.type):  # Arrow cannot cast these.
        texts = [None if x is None else spelt(x) for x in cells.to_pylist()]
        cells = pa.chunked_array([texts], pa.string())
    return cells.cast(pa.string()).fill_null("")
