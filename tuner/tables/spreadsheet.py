"""Writes CSV that is safe to open in a spreadsheet, for our logs and exports.

A spreadsheet runs a cell that begins with =, +, - or @ as a formula. Names come from users' data
and may begin like that, so they are written behind an apostrophe, which marks a cell as text.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: object) -> object:
    """Return the cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    is_risky = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_risky else cell


def from_text(cell: str) -> str:
    """Return the cell without the apostrophe that `as_text` may have added."""
    return cell[1:] if cell[:1] == "'" and as_text(cell[1:]) == cell else cell


def as_csv(frame: "pd.DataFrame") -> str:
    """Return a frame as CSV.

    A column of dicts becomes a column for each key, with a name such as `parameters.beta`.
    """
    import pandas as pd

    columns: dict[object, list[object]] = {}
    for name, column in frame.astype(object).items():
        keys = dict.fromkeys(key for cell in column if isinstance(cell, dict) for key in cell)
        for key in keys:
            values = (cell.get(key) if isinstance(cell, dict) else None for cell in column)
            columns[as_text(f"{name}.{key}")] = [*map(as_text, values)]
        if not keys:
            columns[as_text(name)] = [as_text(cell) for cell in column]
    # The writer quotes a cell that holds a character of the line end. With CR LF, that covers a
    # lone carriage return too.
    return pd.DataFrame(columns, dtype=object).to_csv(index=False, lineterminator="\r\n")
