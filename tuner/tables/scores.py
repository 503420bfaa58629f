"""Reads a table of scores, in which candidates (such as prompts) are tried on the same test items.

The table may be long, with a row for each score, or wide, with a column for each candidate or for
each item. `apply_scores` turns any of these into `Observations`, which list each score with its
candidate and item. A `Reading` says what each column means. `read_scores` gives `pick` and `check`
a matrix that may have gaps, which here means missing scores. `complete_scores` gives a study a
matrix without gaps.
"""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.question import Question
from tuner.schema import shown
from tuner.tables.applying import failed, without
from tuner.tables.cells import NO_VALUE, read_number
from tuner.tables.codes import combined, first_rows
from tuner.tables.column import Column
from tuner.tables.eval_logs.joining import UNTRIED
from tuner.tables.formats import TableSource, read, with_rows
from tuner.tables.groups import ask_of_groups, may_hold_groups
from tuner.tables.observations import Amounts, Observations
from tuner.tables.reading import NO_COLUMN, Reading, columns_in
from tuner.tables.suggesting.scores import suggest_scores, summary_of_the_rest
from tuner.tables.table import Labels, Table
from tuner.tables.versions import GROUP, has_versions, latest_versions
from tuner.tables.vocabulary import GRADES

MOST_SCORES = 20_000_000  # A matrix of candidates by items may have this many cells.
_MOST_NAMED = 5  # A message about missing scores names this many candidates.
_MOST_GRADES = 20  # A column with more different texts than this holds no grades.


class ScoreTable(NamedTuple):
    """A matrix of scores, with a row for each candidate and a column for each item."""

    names: list[str]  # These are the names of the candidates.
    items: list[str]
    scores: Floats  # A missing score is NaN.
    notes: list[str]  # These tell the user what was left out.
    reading: Reading
    table: Table
    groups: list[str]  # If some items belong together, this names each item's group.
    # This matrix counts, for each missing score, how often the call to get it has failed.
    failures: Integers

    def of(self, names: list[str]) -> "ScoreTable":
        """Return these candidates' scores. With `missing: drop_items`, drop the items with gaps."""
        arms = [self.names.index(name) for name in names]
        scores, failures, notes = self.scores[arms], self.failures[arms], [*self.notes]
        kept = (np.isnan(scores).sum(axis=0) == 0) | (self.reading.missing != "drop_items")
        if not kept.all():
            notes.append(
                f"Left out {np.sum(~kept):,} of the {len(kept):,} items, on which some candidate "
                "has no score. The rest need not be typical of them."
            )
        items, groups = ([*itertools.compress(x, kept)] for x in (self.items, self.groups))
        return ScoreTable(
            names,
            items,
            scores[:, kept],
            notes,
            self.reading,
            self.table,
            groups,
            failures[:, kept],
        )


def read_scores(
    source: TableSource, given: Mapping[str, Any], grades: Mapping[str, float] | None = None
) -> ScoreTable:
    """Return the scores in a table or in an evaluation tool's logs, with any gaps that they have.

    `given` holds the keys of a `Reading` that the user gave, and `grades` what each grade is worth.
    """
    edits: list[str] = []
    table = with_rows(read(source, columns_in(given), given.get("sheet")))
    table, given = latest_versions(table, given, edits)
    group = given.pop("group", GROUP if has_versions(table) and GROUP in table.columns else None)
    table = _graded(table, grades) if grades else table
    others = {name: cells for name, cells in table.columns.items() if name != group}
    reading, notes = suggest_scores(replace(table, columns=others), given)
    # A log that `pick` wrote has no summary rows to skip, and a candidate in it may be called
    # "mean".
    if has_versions(table):
        reading = reading.model_copy(update={"skip": given.get("skip")})
    if table.eval_log and reading.reward:
        _ask_of_grades(table, reading.reward)
    found = apply_scores(table, reading, [*edits, *notes])
    matrix = _as_matrix(found, _once_each(found))
    if group is None:
        _ask_of_groups(found)
    return matrix if group in (None, NO_COLUMN) else matrix._replace(groups=_groups(found, group))


def apply_scores(table: Table, reading: Reading, notes: list[str]) -> Observations:
    """Return an observation for each cell of scores, with a size of 0 if the score is missing.

    `reading` must name the columns of scores. The result's notes begin with the given `notes`.
    """
    notes = list(notes)
    table, used = without(table, reading.skip or {}, notes), reading.results()
    grid = np.column_stack([table.scores(name) for name in used])
    if reading.error:
        # Either each column of scores has its own column of errors, or all share one.
        errors = table.repeated.get(reading.error.casefold(), [reading.error])
        is_failed = np.column_stack([failed(table, name) for name in errors])
        if is_failed.any():
            notes.append(f"{is_failed.sum():,} score(s) count as missing, as their call failed.")
        grid = np.where(is_failed, np.nan, grid)
    rows, places = np.divmod(np.arange(grid.size), len(used))
    if reading.arm:
        arms = table.labels(reading.arm).of_rows(rows)
    else:
        arms = Labels(_candidates_in(table, used), places)
    if reading.item:
        items = table.labels(reading.item).of_rows(rows)
    else:  # If each row is a candidate, the columns are the items. Otherwise the rows are.
        lines = [f"line {line}" for line in table.lines]
        items = Labels(used, places) if reading.arm else Labels(lines, rows)
    size = (~np.isnan(grid)).ravel().astype(float)
    amounts = Amounts(size, np.nan_to_num(grid).ravel(), 0 * size)
    if reading.epoch:
        cells = combined([arms.codes, items.codes])
        firsts, (tries, mean, _) = first_rows(cells), amounts.pooled(cells)
        rows, amounts = rows[firsts], Amounts(np.minimum(tries, 1), mean, 0 * mean)
        arms, items = arms.of_rows(firsts), items.of_rows(firsts)
        if tries.max(initial=0) > 1:
            notes.append(f"Each score is the mean over the values of {reading.epoch}.")
    groups = Labels([""], np.zeros_like(rows))
    return Observations(table, reading, rows, arms, groups, None, amounts, [], notes, items)


def complete_scores(found: Observations) -> ScoreTable:
    """Return a matrix without gaps, and without a row or column that only sums up the others.

    Its rows are sorted by name and its columns by their scores, so that a study does not depend on
    the layout of its file.
    """
    cells = _once_each(found)
    if found.reading.missing != "drop_items":
        _refuse_gaps(found, cells)
    matrix = _as_matrix(found, cells).of([*found.arms.names])
    names, items, scores, notes, *_ = matrix
    if (row := summary_of_the_rest(scores)) is not None:
        notes.append(f"Left out the candidate {shown(names.pop(row))}: it sums up the others.")
        scores = np.delete(scores, row, axis=0)
    if (column := summary_of_the_rest(scores.T)) is not None:
        notes.append(f"Left out the item {shown(items.pop(column))}: it sums up the others.")
        scores = np.delete(scores, column, axis=1)
    if min(scores.shape) < 2:
        raise InputError(
            f"{found.table.path} has {len(names):,} candidate(s) and {len(items):,} item(s) that "
            "all of them have. It needs at least 2 of each."
        )
    if scores.min() == scores.max():
        raise InputError(f"All scores in {found.table.path} are equal. No candidate is best.")
    # Adding 0 turns −0.0 into 0.0, which would otherwise change the hash by which a study
    # recognises its table.
    scores = scores[sorted(range(len(names)), key=names.__getitem__)] + 0.0
    order = np.lexsort(scores)
    return matrix._replace(
        names=sorted(names),
        items=[items[k] for k in order],
        scores=scores[:, order],
        failures=np.zeros(scores.shape, int),
    )


def _as_matrix(found: Observations, cells: Integers) -> ScoreTable:
    """Arrange the observations at `cells`, each of which holds a score, by candidate and item."""
    table, reading, arms, items = found.table, found.reading, found.arms, found.items
    if len(arms.names) * len(items.names) > MOST_SCORES:
        raise InputError(f"{table.path} has more than the limit of {MOST_SCORES:,} scores.")
    scores = np.full((len(arms.names), len(items.names)), np.nan)
    scores[arms.codes[cells], items.codes[cells]] = found.amounts.mean[cells]
    # In a long table, each row records one call for a score. So if a score is missing, all its rows
    # are failed calls. The exception is a row that only lists an untried item of an evaluation log.
    tries = np.zeros(scores.shape, np.int64)
    if reading.arm and reading.item:
        is_try = ~table.is_in("epoch", [str(UNTRIED)]) if table.eval_log else 1
        np.add.at(
            tries, (table.labels(reading.arm).codes, table.labels(reading.item).codes), is_try
        )
    failures = tries * np.isnan(scores)
    return ScoreTable(arms.names, items.names, scores, found.notes, reading, table, [], failures)


def _graded(table: Table, grades: Mapping[str, float]) -> Table:
    """Put numbers in place of grades, in each column that holds only grades and missing values."""
    for name in table.columns:
        cells = table.spellings(name)
        words = {cell for cell in cells if cell in grades or cell.casefold() not in NO_VALUE}
        if words and words <= grades.keys():
            numbers = np.array([str(grades.get(cell, "")) for cell in cells])[table.codes(name)]
            table = table.with_column(name, Column.of(numbers.tolist()))
    return table


def _ask_of_grades(table: Table, metric: str) -> None:
    """Ask what the grades in a column are worth, unless all are among C, P, I and N.

    The evaluation tool Inspect uses those for correct, partial, incorrect and no answer. Beside
    other letters, as in the grades A to E, C need not mean correct.
    """
    grades = sorted(cell for cell in table.spellings(metric) if cell.casefold() not in NO_VALUE)
    if {*grades} <= GRADES.keys() or all(map(read_number, grades)):
        return
    if len(grades) > _MOST_GRADES:
        raise InputError(f"{metric} holds texts, such as {shown(grades[0])}, and no scores.")
    worths = np.linspace(1, 0, len(grades)).round(2).tolist()
    raise Question(
        f"What are the grades {', '.join(map(shown, grades))} of {metric} worth? These are even "
        "steps, and you may write other numbers.",
        [{"grades": dict(zip(grades, own, strict=True))} for own in (worths, worths[::-1])],
    )


def _ask_of_groups(found: Observations) -> None:
    """Ask the user if a column, such as `document`, seems to say which items belong together."""
    log = found.table.eval_log
    for name in log.group_columns if log else filter(may_hold_groups, found.table.columns):
        if labels := _label_by_item(found, name):
            ask_of_groups("group", name, [*labels.values()])


def _groups(found: Observations, column: str) -> list[str]:
    """Return each item's group in that column. An item without one is a group of its own."""
    if (labels := _label_by_item(found, column)) is None:
        raise InputError(
            f"An item of {found.table.path} has several values of {column}. Give each item an id "
            "of its own, and one group."
        )
    return [labels.get(k, f"item {item}") for k, item in enumerate(found.items.names)]


def _label_by_item(found: Observations, column: str) -> dict[int, str] | None:
    """Map each item's code to its text in that column. Return None if an item has several."""
    names, codes = found.table.labels(column, may_be_empty=True)
    pairs = np.unique([found.items.codes, codes[found.rows]], axis=1).T.tolist()
    filled = [(item, names[code]) for item, code in pairs if names[code]]
    return dict(filled) if len(dict(filled)) == len(filled) else None


def _candidates_in(table: Table, columns: list[str]) -> list[str]:
    """Return the candidate of each column. `m1: Score` and `m2: Score` give m1 and m2."""
    blocks = [name.rpartition(": ")[0] for name in columns]
    return blocks if columns in table.repeated.values() and all(blocks) else columns


def _once_each(found: Observations) -> Integers:
    """Return the index of one observation for each pair of candidate and item that has a score.

    A score that is repeated exactly counts once, with a note to the user. Two different scores for
    the same pair are refused.
    """
    scored, score, lines = np.flatnonzero(found.amounts.size), found.amounts.mean, found.lines
    places = found.arms.codes.astype(np.int64) * len(found.items.names) + found.items.codes
    _, first, pair = np.unique(places[scored], return_index=True, return_inverse=True)
    earliest = scored[first][pair]
    for k in np.flatnonzero(score[scored] != score[earliest])[:1]:
        arm, item = (x.names[x.codes[scored[k]]] for x in (found.arms, found.items))
        raise InputError(
            f"{found.table.path}, lines {lines[earliest[k]]} and {lines[scored[k]]}: {shown(arm)} "
            f"has two different scores on the item {shown(item)}. Keep one run's scores, or name "
            "the column that numbers the tries with --epoch."
        )
    if len(repeats := scored[earliest != scored]):
        found.notes.append(
            f"Left out {len(repeats):,} exact repeat(s) of a score (from line {lines[repeats[0]]})."
        )
    return scored[first]


def _refuse_gaps(found: Observations, cells: Integers) -> None:
    """Refuse a table with missing scores, and name the candidates that lack the most.

    This builds no matrix, which could be huge if the wrong column was taken for the items.
    """
    (names, arm), (items, item) = found.arms.of_rows(cells), found.items.of_rows(cells)
    lacks = len(items) - np.bincount(arm, minlength=len(names))
    if not lacks.any():
        return
    gaps = []
    for k in np.argsort(-lacks, kind="stable")[: min(_MOST_NAMED, np.count_nonzero(lacks))]:
        own = np.setdiff1d(np.arange(len(items)), item[arm == k])
        more = f" and {len(own) - 3:,} more" if len(own) > 3 else ""
        gaps.append(f"{shown(names[k])} on {', '.join(shown(items[x]) for x in own[:3])}{more}")
    if others := np.count_nonzero(lacks) - len(gaps):
        gaps.append(f"and {others:,} more candidates")
    incomplete = np.sum(np.bincount(item, minlength=len(items)) < len(names))
    raise InputError(
        f"{found.table.path} lacks {lacks.sum():,} score(s): {'; '.join(gaps)}. "
        f"{' '.join([*found.notes, 'A missing score is not a zero.'])} Fill them in, or leave out "
        f"{incomplete:,} of the {len(items):,} items with `missing: drop_items` (for init: "
        "--missing 'drop_items')."
    )
