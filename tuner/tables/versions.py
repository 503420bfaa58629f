"""The special columns of the logs that this package writes, above all the `version` column.

`tuner.pick` logs a score for each candidate (such as a prompt) on each test item. A row's version
holds a hash, or "mark", of the candidate's content and one of the item's. So after the user edits
a prompt, the scores of its earlier text can be recognised and left out.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from tuner.tables.reading import columns_in
from tuner.tables.table import Table

VERSION = "version"
GROUP = "group"  # In a log of scores, this column has a hash of the item's group of related items.
# A live experiment may log a request for a pull in one row, and its reward in a later one. In the
# later row, this column holds the number of the request.
RESULT_OF = "result_of"
LOG_COLUMNS = {"arm": "arm", "item": "item", "reward": "reward"}

_CELL = re.compile(r"v([0-9a-f]+)-([0-9a-f]+)")


def version_of(arm_mark: int, item_mark: int) -> str:
    """Return the text of a version cell, such as v1f-a3."""
    return f"v{arm_mark:x}-{item_mark:x}"


def has_versions(table: Table) -> bool:
    """Return whether the table is one of our own logs of scores, with versions."""
    if not {VERSION, *LOG_COLUMNS} <= table.columns.keys():
        return False
    cells = [cell for cell in table.spellings(VERSION) if cell]
    return bool(cells) and all(map(_CELL.fullmatch, cells))


def latest_versions(
    table: Table, given: Mapping[str, Any], notes: list[str]
) -> tuple[Table, dict[str, Any]]:
    """Return a log without its outdated rows, and `given` with the log's columns added.

    `given` holds what the user said of the columns, such as {"reward": "score"}. A row is outdated
    if its candidate's mark differs from the one in that candidate's last row, or likewise for its
    item. A row without a version is kept. A table that is no such log is returned as it is.
    """
    if not has_versions(table) or VERSION in columns_in(given):
        return table, dict(given)
    found, codes = [*map(_CELL.fullmatch, table.spellings(VERSION))], table.codes(VERSION)
    rows, is_stale = np.flatnonzero(~table.is_empty(VERSION)), np.zeros(len(codes), bool)
    for part, column in enumerate(("arm", "item"), 1):
        marks = np.array([match[part] if match else "" for match in found])[codes]
        owners = table.codes(column)[rows]
        np.maximum.at(last := np.zeros(owners.max() + 1, np.int64), owners, rows)
        is_stale[rows] |= marks[rows] != marks[last[owners]]
    if is_stale.any():
        notes.append(
            f"Left out {is_stale.sum():,} row(s) from before their candidate or item was edited."
        )
    return table.only(~is_stale), {**LOG_COLUMNS, **given}
