"""Which column of a log in rounds is which. What the user has named, or the log's own names say,
comes before any guess."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.files import read_text
from tuner.schema import Mistake
from tuner.tables import traps
from tuner.tables.cells import plain
from tuner.tables.columns import RESULT_KEYS, Columns, as_options, names_in
from tuner.tables.dates import is_date
from tuner.tables.guessing import readings, round_column
from tuner.tables.header import likely_header
from tuner.tables.profiles import Profile
from tuner.tables.score_columns import likely_scores
from tuner.tables.shapes import without
from tuner.tables.table import Table, read_whole_table
from tuner.tables.vocabulary import role_of

_OWN_SHAPES = (("successes", "trials"), ("count", "mean", "sd"), ("reward",))
_MOST_BYTES, _MOST_CHOICES = 200_000_000, 8


def whole_log(path: Path, given: Mapping[str, Any]) -> Table | None:
    """None while it has no header."""
    text, named = read_text(path, _MOST_BYTES), names_in(dict(given))
    if not text.strip():
        return None
    header = likely_header(path, text, named, role_of)
    if not "".join(text.split("\n", header.last_line)[header.last_line :]).strip(
        f" \n{header.separator}"
    ):
        return Table(path, header.separator, [], {name: [] for name in header.names if name})
    return read_whole_table(path, named, role_of)


def arms_named(cells: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(cells))
    if len(names) < 2:
        raise InputError(
            "The log does not name the arms yet. List them with --arms A,B,C (in Python, arms=)."
        )
    # An apostrophe keeps a spreadsheet from running a name, and is no part of it.
    return [name[1:] if name[:2] in ("'=", "'+", "'-", "'@") else name for name in names]


def item_columns(table: Table, given: Mapping[str, Any]) -> dict[str, str]:
    found = _own_names(table, ["arm", "item", "reward"], given)
    for key, roles in (("arm", "arm label"), ("item", "id"), ("reward", "")):
        free = [Profile(table, name) for name in table.columns if name not in found.values()]
        if key == "reward":
            free = likely_scores([p for p in free if p.is_numeric or not p.distinct]) or free
        fitting = [p.name for p in free if p.role in roles.split()] or [p.name for p in free]
        if key not in found and len(fitting) != 1:
            raise InputError(
                f"Cannot tell which column of {table.path} holds the {key} "
                f"({', '.join(table.columns)}). Name it with --{key} COLUMN (in Python, {key}=)."
            )
        found.setdefault(key, "".join(fitting))
    return found


def totals_columns(whole: Table, given: Mapping[str, Any], are_days: bool) -> Columns:
    """With `skip` for the rows that are totals of others."""
    try:
        keys = Columns.read(dict(given)).model_dump(exclude_none=True)
        return _totals_columns(whole, keys, are_days)
    except Mistake as mistake:
        subject = f"--{mistake.location[0]}" if mistake.location else "The choice of columns"
        raise InputError(f"{subject} {mistake.message}") from None


def _totals_columns(whole: Table, given: dict[str, Any], are_days: bool) -> Columns:
    keys = _own_names(whole, ["round"] if "rewards" in given else ["round", "arm"], given)
    if given.keys().isdisjoint(RESULT_KEYS):
        shapes = ((shape, _own_names(whole, shape, keys)) for shape in _OWN_SHAPES)
        keys = next((own for shape, own in shapes if own.keys() >= {*shape}), keys)
    profiles = [Profile(whole, name) for name in whole.columns]
    labels = [p.name for p in profiles if not p.is_numeric or p.role in ("round", "arm")]
    skip = traps.named_totals(whole, labels)
    table = without(whole, skip)
    profiles = [Profile(table, name) for name in table.columns] if skip else profiles

    found = readings(profiles, keys)
    if len(found) != 1 or not found[0].is_sure:
        choices = [f"\n  {shlex.join(as_options(keys))}" for keys, _ in found[:_MOST_CHOICES]]
        raise InputError(
            f"Cannot tell what the columns of {table.path} are ({', '.join(table.columns)}). "
            "Name --round and --arm, and --successes with --trials, --count and --mean with --sd, "
            f"or --reward (in Python, as keywords).{' Such as:' * bool(found)}{''.join(choices)}"
        )
    columns = Columns.read(found[0].keys)
    columns.check()
    spare = [p for p in profiles if p.name not in columns.used()]
    day = round_column(
        spare, table.columns[columns.arm] if columns.arm else [""] * len(table.lines)
    )
    stamps = [p for p in spare if are_days and is_date(p.cells[0])]
    day = day or (stamps[0] if len(stamps) == 1 else None)
    if not (round_ := columns.round or (day and day.name)):
        raise InputError(
            f"{table.path} has no column of days or rounds ({', '.join(table.columns)}), and arms "
            "are compared only within one. Add it, or name it with --round COLUMN."
        )
    return columns.model_copy(update={"round": round_, "skip": skip or None})


def _own_names(table: Table, roles: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, and the columns that are called just what they are for."""
    free = {plain(name): name for name in table.columns if name not in names_in(dict(given))}
    return {role: free[role] for role in roles if role in free} | dict(given)
