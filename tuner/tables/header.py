"""Finds the header among the first rows of a text file or a sheet, which may begin with a title.

The readers of CSV and of workbooks offer each of their first rows as a possible `Header`. The CSV
reader offers each row once for every separator, so choosing the header also chooses the separator.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Integers
from tuner.errors import InputError
from tuner.tables.cells import plain, read_number
from tuner.tables.column import Column
from tuner.tables.vocabulary import role_of

WITHIN = 50  # The header must begin within this many lines of the top.


class Header(NamedTuple):
    """A row that names the columns of a table, or that is being considered for that."""

    cells: list[str]
    last_line: int  # Lines count from 1. A header spans several if a name has a line break.
    separator: str = ""  # Only delimited text has a separator.

    @property
    def names(self) -> list[str]:
        """The cells that are not blank."""
        return [cell.strip() for cell in self.cells if cell.strip()]


# The reader of each file format returns the header, the line on which each row starts, and the
# columns.
Cells = tuple[Header, Integers, list[Column]]


def numbered(first: int, rows: int) -> Integers:
    """Return the line numbers of `rows` rows that take one line each, from line `first` on."""
    return np.arange(first, first + rows, dtype=np.int32)


def likely_header(path: Path, rows: list[Header], wanted: Sequence[str]) -> Header:
    """Return the row that looks most like a header with the `wanted` names.

    Of several equally good rows, the first is taken.
    """
    rows, sought = [row for row in rows if row.names], {*map(plain, wanted)}
    if not rows:
        raise InputError(f"{path} is empty.")
    widths = Counter((row.separator, len(row.cells)) for row in rows)

    def score(row: Header) -> tuple[int, ...]:
        """Return the signs that this row is the header, the most telling one first."""
        names = row.names
        # Count the names that are typical of columns, such as "variant" or "visitors".
        familiar = sum(bool(role_of(name[:100])) and not read_number(name) for name in names[:20])
        return (
            len(sought & {*map(plain, names)}),
            len(names) > 1,
            _is_wordy(names),
            2 * len(names) > len(row.cells),  # Most cells are filled, unlike a title's.
            widths[row.separator, len(row.cells)] > 1,  # Another row has the same width.
            familiar > 1,
            # The first cell does not count, because pandas leaves it blank above an index.
            sum(bool(cell.strip()) for cell in row.cells[1:]),
        )

    header = max(rows, key=score)
    if not (_is_wordy(header.names) or score(header)[0]):
        raise InputError(f"{path} seems to have no header. Add a line that names its columns.")
    return header


def _is_wordy(names: list[str]) -> bool:
    """Return whether the names are free of numbers, except for those that headers often have.

    The exceptions are a rating scale such as 1 to 5, percentiles such as 25%, and the words yes and
    no, which `read_number` takes for 1 and 0.
    """
    numbers = [name for name in names if read_number(name) and not name.endswith("%")]
    scales = ([str(k) for k in range(first, first + len(numbers))] for first in (0, 1))
    is_scale = len(numbers) > 2 and any(numbers in (scale, scale[::-1]) for scale in scales)
    return is_scale or all(name.isalpha() for name in numbers)
