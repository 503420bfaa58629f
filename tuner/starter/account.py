"""A pilot as it was understood, in lines of plain text."""

import json

import numpy as np

from tuner.problems.direction import Direction, oriented
from tuner.tables.columns import Columns
from tuner.tables.shapes import Amounts, Rows

_ENDS = 4  # arms shown at each end of a long table
_WIDEST_NAME = 40


def quoted(value: object) -> str:
    """As YAML reads it, and on one line."""
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def arms_table(rows: Rows, direction: Direction) -> list[str]:
    keys, amounts = rows.by_arm()
    return means_table([f"{g}: {arm}" if g else arm for g, arm in keys], amounts, direction)


def means_table(names: list[str], amounts: Amounts, direction: Direction) -> list[str]:
    """Best first, in the user's own sign."""
    order = np.argsort(-oriented(amounts.mean, direction), kind="stable").tolist()
    noise, hidden = np.sqrt(amounts.variance), len(order) - 2 * _ENDS
    cells = [("arm", "count", "mean", "noise")] + [
        (_short(names[k]), f"{amounts.size[k]:,.0f}", f"{amounts.mean[k]:.6g}", f"{noise[k]:.3g}")
        for k in (order[:_ENDS] + order[-_ENDS:] if hidden > 2 else order)
    ]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ["  ".join([arm.ljust(first), *map(str.rjust, rest, widths)]) for arm, *rest in cells]
    if hidden > 2:
        lines.insert(1 + _ENDS, f"({hidden:,} more)")
    return lines


def row_meaning(columns: Columns) -> str:
    c = {key: quoted(value) for key, value in columns.model_dump().items()}
    if columns.rewards:
        return "each arm has a column, and each of its cells is one observation"
    if columns.reward:
        return f"each row is one observation of {c['reward']} for one {c['arm']}"
    if columns.counts:
        return f"each row counts the ratings of one {c['arm']}, worth {c['counts']}"
    if columns.mean:
        spread = f"sd {c['sd']}" if columns.sd else f"variance {c['variance']}"
        whose = f"of so many {c['count']} of one {c['arm']}"
        return f"each row has the mean {c['mean']} and {spread} {whose}"
    won = c["successes" if columns.successes else "success_rate"]
    return f"each row has the {won} in so many {c['trials']} of one {c['arm']}"


def printable(text: str) -> str:
    """So that a user's text cannot end a comment."""
    return "".join(c if c.isprintable() else " " for c in text)


def _short(name: str) -> str:
    """Names often differ at their ends."""
    half = _WIDEST_NAME // 2
    return printable(name if len(name) <= _WIDEST_NAME else f"{name[:half]}…{name[1 - half :]}")
