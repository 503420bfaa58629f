"""A table of scores by candidate and item, long or wide."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.schema import AnyCase, Mistake, Schema, Text, shown
from tuner.tables.cells import read_number
from tuner.tables.score_columns import score_columns
from tuner.tables.shapes import numbered
from tuner.tables.table import Table, read_whole_table
from tuner.tables.vocabulary import is_summary

_NO_SCORE = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "–", "—"}
_ROUNDING = 0.0051  # of a mean with two decimals
_MOST_NAMED = 5


class ScoreColumns(Schema):
    arm: Text | None = None
    item: Text | None = None
    reward: Text | None = None
    rewards: Annotated[list[Text], Field(min_length=2)] | None = None
    missing: Annotated[Literal["refuse", "drop_items"], AnyCase] | None = None

    def named(self) -> list[str]:
        return [name for name in (self.arm, self.item, self.reward, *(self.rewards or ())) if name]

    def check(self) -> None:
        is_long = bool(self.arm and self.item)
        if is_long != bool(self.reward) or (is_long and self.rewards):
            raise Mistake(
                (),
                "needs `arm`, `item` and `reward` for a row per score, at most `item` for a column "
                "per candidate, or only `arm` for a row per candidate.",
            )
        if len({*self.named()}) < len(self.named()):
            raise Mistake((), "uses one column for two purposes. Name a different one for each.")


class ScoreTable(NamedTuple):
    """The same for any layout, and any order of rows and columns."""

    names: list[str]  # of the candidates, sorted
    scores: Floats  # (candidates, items), with the items sorted by their scores
    notes: list[str]  # on what was left out
    unused: list[str]  # columns


class _Cells(NamedTuple):
    """The scores that a table has. Its gaps take no memory."""

    names: list[str]
    items: list[str]
    arm: Integers  # these four by cell
    item: Integers
    score: Floats
    line: Integers


def open_scores(path: Path, named: Sequence[str]) -> Table:
    """All its columns. A row of yes and no is no header."""
    return read_whole_table(path, named, lambda name: not (name.isalpha() and read_number(name)))


def read_scores(path: Path, columns: ScoreColumns) -> ScoreTable:
    """`columns` must have been checked."""
    return scores_in(open_scores(path, columns.named()), columns)


def scores_in(table: Table, columns: ScoreColumns) -> ScoreTable:
    notes: list[str] = []
    labels = [name for name in (columns.arm, columns.item) if name]
    table = with_gaps_empty(_without_summary_rows(table, labels, notes), labels)
    used = [columns.reward] if columns.reward else columns.rewards
    if not used:
        used, left_out = score_columns(table, next(iter(labels), None))
        notes += left_out
        if len(used) < 2:
            raise InputError(
                f"{table.path} has {len(used)} column(s) of scores, and needs one for each "
                "candidate. If it has a row for each score, name its `arm`, `item` and `reward`."
            )
    cells = _once_each(table.path, _cells(table, columns, used), notes)
    items, scores = _complete(table.path, cells, columns.missing == "drop_items", notes)
    names = list(cells.names)
    if (row := _summary_of_the_rest(scores)) is not None:
        notes.append(f"Left out the candidate {shown(names.pop(row))}: it sums up the others.")
        scores = np.delete(scores, row, axis=0)
    if (column := _summary_of_the_rest(scores.T)) is not None:
        notes.append(f"Left out the item {shown(items[column])}: it sums up the others.")
        scores = np.delete(scores, column, axis=1)
    if min(scores.shape) < 2:
        size = f"{len(scores):,} candidate(s) and {scores.shape[1]:,} item(s) that all of them have"
        raise InputError(f"{table.path} has {size}. It needs at least 2 of each.")
    if scores.min() == scores.max():
        raise InputError(f"All scores in {table.path} are equal. No candidate is best.")
    scores = scores[sorted(range(len(names)), key=names.__getitem__)] + 0.0
    unused = [name for name in table.columns if name not in {*labels, *used}]
    return ScoreTable(sorted(names), scores[:, np.lexsort(scores)], notes, unused)


def _without_summary_rows(table: Table, labels: list[str], notes: list[str]) -> Table:
    """Such a row says so in place of a label. A difficulty may well be "average"."""
    marked: dict[int, str] = {}
    for name, cells in table.columns.items():
        for cell in filter(is_summary, dict.fromkeys(cells)):
            rows = [k for k, x in enumerate(cells) if x == cell]
            is_nameless = len(rows) == 1 and not (
                labels and all(table.columns[label][rows[0]] for label in labels)
            )
            if name in labels or is_nameless:
                marked |= dict.fromkeys(rows, cell)
    for cell in dict.fromkeys(marked.values()):
        first, *more = (table.lines[k] for k, x in marked.items() if x == cell)
        where = f"line {first}" + f" and {len(more):,} more" * bool(more)
        notes.append(f"Left out {cell!r} ({where}): it sums up other rows.")
    return table.only([k for k in range(len(table.lines)) if k not in marked]) if marked else table


def with_gaps_empty(table: Table, labels: list[str]) -> Table:
    columns = dict(table.columns)
    for name in columns.keys() - {*labels}:
        if gaps := {cell for cell in {*columns[name]} if cell.casefold() in _NO_SCORE}:
            columns[name] = ["" if cell in gaps else cell for cell in columns[name]]
    return replace(table, columns=columns)


def _cells(table: Table, columns: ScoreColumns, used: list[str]) -> _Cells:
    grid = np.column_stack([table.numbers(name, may_be_empty=True) for name in used])
    rows, places = np.nonzero(~np.isnan(grid))

    def along_rows(labels: list[str]) -> tuple[list[str], Integers]:
        keys, into = numbered(labels)
        return [key for (key,) in keys], into[rows]

    names, arm = along_rows(table.labels(columns.arm)) if columns.arm else (used, places)
    if columns.item:
        items, item = along_rows(table.names(columns.item))
    else:
        items, item = (used, places) if columns.arm else ([f"line {k}" for k in table.lines], rows)
    return _Cells(names, items, arm, item, grid[rows, places], np.array(table.lines)[rows])


def _once_each(path: Path, cells: _Cells, notes: list[str]) -> _Cells:
    places = cells.arm * len(cells.items) + cells.item
    _, first, twin = np.unique(places, return_index=True, return_inverse=True)
    for k in np.flatnonzero(cells.score != cells.score[first][twin])[:1]:
        raise InputError(
            f"{path}, lines {cells.line[first[twin[k]]]} and {cells.line[k]}: "
            f"{shown(cells.names[cells.arm[k]])} has two different scores on the item "
            f"{shown(cells.items[cells.item[k]])}. Keep one run's scores, or give each item a name "
            "of its own."
        )
    if len(repeats := np.flatnonzero(first[twin] != np.arange(len(twin)))):
        where = f"the first in line {cells.line[repeats[0]]}"
        notes.append(f"Left out {len(repeats):,} exact repeat(s) of a score, {where}.")
    names, items, arm, item, score, line = cells
    return _Cells(names, items, arm[first], item[first], score[first], line[first])


def _complete(path: Path, cells: _Cells, drop: bool, notes: list[str]) -> tuple[list[str], Floats]:
    """The items that all candidates have, and the scores on those."""
    arms, items = len(cells.names), len(cells.items)
    is_complete = np.bincount(cells.item, minlength=items) == arms
    lacking = f"{items - is_complete.sum():,} of the {items:,} items"
    if not is_complete.all():
        if not drop:
            raise InputError(
                f"{path} lacks {arms * items - len(cells.score):,} score(s): {_gaps(cells)}. A "
                f"missing score is not a zero. Fill them in, or leave out {lacking} with "
                "`missing: drop_items` (tune init --missing drop_items)."
            )
        notes.append(f"Left out {lacking}, on which some candidate has no score.")
    kept = [name for name, is_kept in zip(cells.items, is_complete, strict=True) if is_kept]
    return kept, cells.score[is_complete[cells.item]].reshape(arms, len(kept))  # they are sorted


def _gaps(cells: _Cells) -> str:
    """Of the candidates that lack the most."""
    lacks = len(cells.items) - np.bincount(cells.arm, minlength=len(cells.names))
    parts = []
    for arm in np.argsort(-lacks, kind="stable")[: min(_MOST_NAMED, np.count_nonzero(lacks))]:
        own = np.setdiff1d(np.arange(len(cells.items)), cells.item[cells.arm == arm])
        more = f" and {len(own) - 3:,} more" * (len(own) > 3)
        named = ", ".join(shown(cells.items[k]) for k in own[:3])
        parts.append(f"{shown(cells.names[arm])} on {named}{more}")
    others = np.count_nonzero(lacks) - len(parts)
    return "; ".join(parts) + f"; and {others:,} more candidates" * bool(others)


def _summary_of_the_rest(scores: Floats) -> int | None:
    """The row that is the sum or the mean of the others, if chance cannot explain it."""
    n = len(scores)
    if n < 3 or scores.size < 30 or np.ptp(scores, axis=0).mean() < 20 * _ROUNDING:
        return None
    rest = scores.sum(axis=0) - scores
    fits = [np.abs(scores - rest / by).max(axis=1) < _ROUNDING for by in (1, n - 1)]
    for row in np.flatnonzero(fits[0] | fits[1]):
        # Unlike a candidate's, most of its values occur nowhere else in their column.
        if np.mean((scores == scores[row]).sum(axis=0) == 1) > 0.25 and scores[row].std() > 0:
            return int(row)
    return None
