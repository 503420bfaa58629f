"""Reads CSV and TSV files for `formats.read`.

Arrow's parser is fast, but can only read a "regular" file, in which each line is one complete row.
Any other file, such as one with short rows or with line breaks inside cells, is read by Python's
slower `csv` module. Both give the same cells, and the line on which each row starts.
"""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tuner.errors import InputError
from tuner.tables.column import Column, are_like_ids
from tuner.tables.header import WITHIN, Cells, Header, likely_header, numbered
from tuner.tables.limits import MOST_CELLS, check_size, opened

_SEPARATORS = ",;\t|"
_TALLEST_HEADER = 20  # A header whose names contain line breaks may span this many lines.
_LONGEST_HEADER = 500_000  # The search for the header sees this many characters of each line.
_CELLS_A_BATCH = 250_000  # This many cells at a time are held as Python strings, which are large.
_BYTES_A_BATCH = 2**22  # Arrow parses a file in blocks of this size.
_WRAPPED = re.compile(r'"[^"]*[,;\t][^"]*"\s*')  # A whole row stands in one pair of quotes.


class _IrregularError(Exception):
    """This parser cannot read the file, but the next one in `read_delimited` may."""


def read_delimited(path: Path, wanted: Sequence[str], sheet: str | None) -> Cells:
    """Read the file with the fastest parser that can read it correctly."""
    header = find_header(path, wanted)
    check_size(path, _count_lines(path) * len(header.cells), MOST_CELLS, "cells")
    for parse in (regular_rows, any_rows):
        with contextlib.suppress(_IrregularError, pa.ArrowInvalid):
            return parse(path, header)
    return any_rows(path, header, has_stray_quotes=True)


def find_header(path: Path, wanted: Sequence[str]) -> Header:
    """Split each of the first lines at each separator, and return the likeliest header."""
    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole transcript.
    with io.TextIOWrapper(opened(path), "utf-8-sig") as file:
        lines = [x[:_LONGEST_HEADER] for x in itertools.islice(file, WITHIN + _TALLEST_HEADER)]
    filled = [line for line in lines if line.strip()]
    if len(filled) > 1 and all(_WRAPPED.fullmatch(line) for line in filled):
        raise InputError(
            f"Each line of {path} is wrapped in quotes, and so is one cell. Remove them, or split "
            "the column in your spreadsheet and save it again."
        )
    separators = [mark for mark in _SEPARATORS if any(mark in line for line in lines)] or [","]
    starts = range(min(len(lines), WITHIN))
    return likely_header(path, [_split(lines, k, x) for k in starts for x in separators], wanted)


def _split(lines: list[str], start: int, separator: str) -> Header:
    """Return the row that begins at `lines[start]`, if cells are split at that separator."""
    rest = lines[start : start + _TALLEST_HEADER]
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return Header(next(reader), start + reader.line_num, separator)
    except csv.Error:  # The line has a stray quote, as a title may.
        return Header(rest[0].rstrip("\n").split(separator), start + 1, separator)


def _count_lines(path: Path) -> int:
    with opened(path) as file:
        blocks = iter(lambda: file.read(2**18), b"")
        return sum(int(np.count_nonzero(np.frombuffer(x, np.uint8) == ord("\n"))) for x in blocks)


def regular_rows(path: Path, header: Header) -> Cells:
    """Read the rows under the header with Arrow, which fails unless each line is one whole row."""
    names = [str(k) for k in range(len(header.cells))]
    # Many programs write TSV without any quoting, so a cell may open a quote and never close it.
    has_tabs = header.separator == "\t"
    layout = (
        arrow_csv.ReadOptions(
            skip_rows=header.last_line, column_names=names, block_size=_BYTES_A_BATCH
        ),
        arrow_csv.ParseOptions(
            delimiter=header.separator, quote_char=not has_tabs and '"', ignore_empty_lines=False
        ),
    )
    types = dict.fromkeys(names, pa.string())
    if path.stat().st_size > _BYTES_A_BATCH:
        # Dictionary encoding is fastest if Arrow does it while parsing. So read the start of a
        # large file first, to learn which columns repeat enough to be worth it.
        with opened(path) as file:
            head = io.BytesIO(file.read(_BYTES_A_BATCH // 4) + file.readline())
        start = arrow_csv.read_csv(head, *layout, arrow_csv.ConvertOptions(column_types=types))
        types |= {
            name: pa.dictionary(pa.int32(), pa.string())
            for name in names
            if not are_like_ids(start[name])
        }
    table = arrow_csv.read_csv(path, *layout, arrow_csv.ConvertOptions(column_types=types))
    columns = [Column.of(x).map(partial(_unquoted, has_tabs=has_tabs)) for x in table.columns]
    return header, numbered(header.last_line + 1, len(table)), columns


def _unquoted(cells: pa.ChunkedArray, has_tabs: bool = True) -> pa.ChunkedArray:
    """Take the quotes off a TSV's cells, and raise `_IrregularError` if Arrow may have misread any.

    A line break inside a cell would shift the line numbers of later rows. In CSV, Arrow also
    overlooks a quote that follows a space, as in `a, "b, c"`.
    """
    if is_plain_text(cells):
        return cells
    irregular = r"[\r\n]" if has_tabs else r'[\r\n]|^ +"'
    if pc.any(pc.match_substring_regex(cells, irregular)).as_py():
        raise _IrregularError
    inside = pc.struct_field(pc.extract_regex(cells, '^ *"(?P<text>(?:[^"]|"")*)"$'), "text")
    return pc.coalesce(pc.replace_substring(inside, '""', '"'), cells) if has_tabs else cells


def is_plain_text(cells: pa.ChunkedArray) -> bool:
    """Return quickly whether the cells are ASCII without white space, double quotes and "!".

    Most ids are such text, and then need no cleaning. One comparison is enough. Spaces and line
    breaks have lower byte values than the quote, and bytes outside ASCII are negative when read as
    signed.
    """
    contents = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in cells.chunks)
    return all(content.min(initial=127) > ord('"') for content in contents)


def any_rows(path: Path, header: Header, has_stray_quotes: bool = False) -> Cells:
    """Read the rows under the header with the `csv` module.

    With `has_stray_quotes`, every separator or line break ends a cell, even between quotes. That is
    for TSV in which a cell opens a quote and never closes it.
    """
    rows, batches = _fitted_rows(path, header, has_stray_quotes), []
    while some := list(itertools.islice(rows, _CELLS_A_BATCH // len(header.cells) + 1)):
        batches.append([pa.array(cells) for cells in zip(*some, strict=True)])
    lines, *columns = (
        pa.chunked_array([batch[k] for batch in batches], pa.string() if k else pa.int64())
        for k in range(len(header.cells) + 1)
    )
    return (
        header,
        lines.to_numpy(),
        [Column.of(_unquoted(x) if has_stray_quotes else x) for x in columns],
    )


def _fitted_rows(path: Path, header: Header, has_stray_quotes: bool) -> Iterator[list[Any]]:
    """Yield each row as its line number, followed by exactly as many cells as the header has."""
    width, line, separator = len(header.cells), header.last_line + 1, header.separator
    with io.TextIOWrapper(opened(path), "utf-8-sig") as file:
        reader = csv.reader(
            itertools.islice(file, header.last_line, None),
            delimiter=separator,
            quotechar=None if has_stray_quotes else '"',
            skipinitialspace=True,
            strict=True,
        )
        advice = f"Put quotes around any value that holds {separator!r}, and close every quote."
        try:
            for row in reader:
                if len(row) > width and "".join(row[width:]).strip():
                    raise InputError(
                        f"{path}, line {line}: more cells than the header's {width}. {advice}"
                    )
                if row:
                    yield [line, *row[:width], *[""] * (width - len(row))]
                line = header.last_line + reader.line_num + 1
        except csv.Error as error:
            if separator == "\t" and not has_stray_quotes:
                raise _IrregularError from None
            raise InputError(f"{path}, line {line}: {error}. {advice}") from None
