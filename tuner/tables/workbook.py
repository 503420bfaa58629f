"""Reads one sheet of an Excel workbook for `formats.read`, with the calamine library.

A workbook is a zip archive of XML files. calamine loads a whole sheet into memory, so this module
first scans the XML for anything that would make the sheet far larger than its file.
"""

import functools
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tuner.errors import InputError, suggest
from tuner.tables.cells import plain, spelt
from tuner.tables.column import Column
from tuner.tables.header import WITHIN, Cells, Header, likely_header, numbered
from tuner.tables.limits import check_size

# These limits are lower than for other formats, because a sheet is held in memory as a whole.
_MOST_BYTES = 250_000_000
_MOST_CELLS = 20_000_000
# This finds a cell's column letters and row number. It skips a cell that is formatted but empty,
# which has no XML element inside it, because calamine skips that too.
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^<>]*>\s*<[^/cr]')
# This finds a cell that lies beyond column Z or row 99,999.
_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{6})')
# A workbook stores each text once, in a list. This finds a cell's index into that list.
_SHARED_TEXT = re.compile(rb' t="s"[^<>]*>\s*<[\w:]*v>(\d+)')


def read_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Cells:
    """Read the named sheet, or else the only sheet that is not empty."""
    from python_calamine import CalamineError, CalamineWorkbook

    _check_sheets(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [x for x in book.sheet_names if not sheet or plain(x) == plain(sheet)]
            if sheet and not names:
                raise InputError(
                    f"{path} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}"
                )
            loaded = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
            filled = [each for each in loaded if each.height]
    except CalamineError as error:
        raise ValueError(error) from None
    if len(filled) > 1:
        listed = ", ".join(each.name for each in filled)
        raise InputError(f"{path} has several sheets. Add --sheet: {listed}.")
    rows = filled[0].to_python(skip_empty_area=False) if filled else []
    first = [Header([*map(spelt, row)], line) for line, row in enumerate(rows[:WITHIN], 1)]
    header = likely_header(path, first, wanted)
    # A merged cell holds its value only in its top row, so copy the value to its other rows.
    for (top, left), (bottom, _) in filled[0].merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1] if top >= header.last_line else []:
            row[left : left + 1] = rows[top][left : left + 1]
    body = zip(*rows[header.last_line - 1 :], strict=True)
    columns = [Column.of([*map(spelt, cells[1:])]) for cells in body]
    return header, numbered(header.last_line + 1, len(columns[0])), columns


def _check_sheets(path: Path) -> None:
    """Refuse a workbook that would take too much memory to load.

    A small file can do that in two ways. calamine allocates every cell up to the farthest filled
    one, and it copies a text that is stored once into each cell that uses it.
    """
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), _MOST_BYTES)
        parts = {name.casefold(): archive.read(name) for name in archive.namelist()}
    texts = parts.pop("xl/sharedstrings.xml", b"")
    lengths, cells, size = np.array([*map(len, re.split(rb"</[\w:]*si>", texts))]), 0, 0
    # Each part is one file of the archive. The two conditions are quick to test, and spare most
    # parts the slow scan of every cell.
    for part in parts.values():
        if _FAR_CELL.search(part):
            letters, numbers = zip((b"", 0), *_FILLED_CELL.findall(part), strict=True)
            last = max({*letters}, key=lambda name: (len(name), name))
            # Column letters are a number in base 26, in which A (byte 64 + 1) counts as 1.
            width = functools.reduce(lambda n, letter: 26 * n + letter - 64, last, 0)
            cells += width * max(map(int, {*numbers}))
        if lengths.max() * part.count(b't="s"') > _MOST_BYTES / len(parts):
            size += lengths.take([*map(int, _SHARED_TEXT.findall(part))], mode="clip").sum()
    check_size(path, cells, _MOST_CELLS, "cells")
    check_size(path, size, _MOST_BYTES)
