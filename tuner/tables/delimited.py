"""CSV and TSV. Arrow reads a file with one whole row a line, and `csv` any other."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tuner.core.arrays import Integers
from tuner.errors import InputError
from tuner.tables.header import WITHIN, Header, likely_header

Batch = tuple[Integers, list[pa.Array]]  # some rows' lines, and their cells by column

_SEPARATORS = ",;\t|"
_TALLEST_HEADER, _LONGEST_HEADER = 20, 500_000  # lines, and characters in each
_CELLS_A_BATCH = 250_000
_BYTES_A_BATCH = 2**22
_WRAPPED = re.compile(r'"[^"]*[,;\t][^"]*"\s*')


class IrregularError(Exception):
    """This parser cannot read the file, and the next may."""


def find_header(path: Path, wanted: Sequence[str]) -> Header:
    csv.field_size_limit(2**31 - 1)  # a transcript may be of any length
    with path.open(encoding="utf-8-sig") as file:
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
    rest = lines[start : start + _TALLEST_HEADER]
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return Header(next(reader), start + reader.line_num, separator)
    except csv.Error:  # a stray quote, as in a title
        cells = next(csv.reader(rest[:1], delimiter=separator, quoting=csv.QUOTE_NONE))
        return Header(cells, start + 1, separator)


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(2**18), b"")
        return sum(int(np.count_nonzero(np.frombuffer(x, np.uint8) == ord("\n"))) for x in blocks)


def regular_rows(path: Path, header: Header) -> Iterator[Batch]:
    names, line = [str(k) for k in range(len(header.cells))], header.last_line + 1
    has_tabs = header.separator == "\t"  # whose cells may start with a quote that never ends
    quote = False if has_tabs else '"'
    try:
        batches = arrow_csv.read_csv(
            path,
            arrow_csv.ReadOptions(
                skip_rows=header.last_line, column_names=names, block_size=_BYTES_A_BATCH
            ),
            arrow_csv.ParseOptions(
                delimiter=header.separator, quote_char=quote, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).to_batches()
    except pa.ArrowInvalid:
        raise IrregularError from None
    while batches:  # each is let go once it has been used
        batch = batches.pop(0)
        columns = [_unquoted(cells, has_tabs) for cells in batch.columns]
        yield np.arange(line, line := line + len(batch)), columns


def _unquoted(cells: pa.Array, has_tabs: bool) -> pa.Array:
    content = cells.buffers()[2].to_pybytes()
    if b"\n" in content or b"\r" in content:
        raise IrregularError
    if b'"' not in content:
        return cells
    if not has_tabs:
        if pc.any(pc.match_substring_regex(cells, '^ +"')).as_py():
            raise IrregularError
        return cells
    inside = pc.struct_field(pc.extract_regex(cells, '^ *"(?P<text>(?:[^"]|"")*)"$'), "text")
    return pc.coalesce(pc.replace_substring(inside, '""', '"'), cells)


def any_rows(path: Path, header: Header, has_stray_quotes: bool = False) -> Iterator[Batch]:
    rows = _fitted_rows(path, header, has_stray_quotes)
    while some := list(itertools.islice(rows, _CELLS_A_BATCH // len(header.cells) + 1)):
        lines, cells = zip(*some, strict=True)
        columns = [pa.array(x, pa.string()) for x in zip(*cells, strict=True)]
        yield np.array(lines), [_unquoted(x, True) if has_stray_quotes else x for x in columns]


def _fitted_rows(
    path: Path, header: Header, has_stray_quotes: bool
) -> Iterator[tuple[int, list[str]]]:
    width, line, separator = len(header.cells), header.last_line + 1, header.separator
    advice = f"Put quotes around any value that holds {separator!r}, and close every quote."
    with path.open(encoding="utf-8-sig") as file:
        body = itertools.islice(file, header.last_line, None)
        quote = None if has_stray_quotes else '"'
        reader = csv.reader(
            body, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                if len(row) > width and "".join(row[width:]).strip():
                    problem = f"more cells than the header's {width}"
                    raise InputError(f"{path}, line {line}: {problem}. {advice}")
                if row:
                    yield line, row if len(row) == width else [*row, *[""] * width][:width]
                line = header.last_line + reader.line_num + 1
        except csv.Error as error:
            if separator == "\t" and quote:
                raise IrregularError from None
            raise InputError(f"{path}, line {line}: {error}. {advice}") from None
