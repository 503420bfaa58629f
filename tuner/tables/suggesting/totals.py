"""Finds rows that sum up other rows or earlier days, and would make samples count twice.

A total row is recognised by its label, such as "Overall", or else by its figures. Running totals
cannot be told from growing traffic, so `only_grow` merely says when the user must be asked.

A "table of totals" is something else: each of its ordinary rows sums up many samples, such as a
day's visitors. A `Reading` says what each column means, and a `Profile` describes one column.
"""

from collections.abc import Collection, Container

import numpy as np

from tuner.core.arrays import Integers
from tuner.tables.applying import is_percent_by_header, read_amounts, without
from tuner.tables.cells import read_number
from tuner.tables.observations import Observations, previous_rows
from tuner.tables.reading import Reading
from tuner.tables.suggesting.profiles import Profile
from tuner.tables.table import Table
from tuner.tables.timeline import is_date
from tuner.tables.vocabulary import (
    ALL,
    ARM_NAME,
    NO_ARM,
    TOTAL,
    TOTAL_OR_ARM,
    is_just,
    is_summary,
    role_of,
    suggests,
)

Marks = dict[str, list[str]]  # For each column, these texts mark the rows to leave out.

_ENDS = 200  # Among many labels, such as ids, only this many at each end are checked for totals.
_FOOTER = 4  # Rows such as Mean and SD must be among this many last rows.
_STEPS_PER_CORRECTION = 8  # A running total may be corrected downwards once in this many steps.


def named_totals(labels: list[Profile], numeric: list[Profile], arms: Collection[str]) -> Marks:
    """Find the rows whose label says that they are totals, unless it is one of the known `arms`.

    Their figures need not be the sum of the others, since a total counts a returning visitor once.
    `labels` and `numeric` are the table's columns of text and of numbers.
    """
    marks = {}
    for column in labels:
        cells, holds_arms = column.cells, column.role in ("arm", "label")
        ends = dict.fromkeys(cells[:_ENDS] + cells[-_ENDS:])
        found = [
            x
            for x in ends
            if _is_total(x, column.name, ends) or _is_footer(x, column, numeric)
            if not (holds_arms and (x in arms or _is_arm(x, column, numeric)))
        ]
        # Leaving the total out is safe if at least two other labels remain. If just one remains,
        # such as "mobile", the total may include samples that no other row has. The table is then
        # refused, so that the user can choose which rows to keep.
        if found and (len(cells) > len(found) + 1 or is_date(cells[0])):
            marks[column.name] = found
        elif found and len(cells) == 2 and not holds_arms and column.rows > 2:
            column.table.refuse(
                column.table.is_in(column.name, found),
                column.name,
                f"{found[0]} seems to include the other rows. Keep either its rows, or those.",
            )
    return marks


def pseudo_arms(table: Table, column: str) -> Marks:
    """Find the labels, such as "(not set)", that stand for users who saw several arms or none."""
    cells = table.spellings(column)
    found = [cell for cell in cells if NO_ARM.fullmatch(cell)]
    return {column: found} if found and len(cells) > len(found) + 1 else {}


def _is_total(cell: str, column: str, others: Container[str]) -> bool:
    """Return whether a label names a total, given its column's name and the `others` in it.

    These are totals: "Grand total", "All users", "blue total" if another label is "blue", and "All
    devices" in a column called Device. "Total comfort" and "All natural" are ordinary names.
    """
    words = cell[:100].replace(":", " ").split()
    if len(words) == 2 and suggests(words[0], ALL):
        is_plural = words[1][:4].casefold() == column[:4].casefold()
        return is_plural or role_of(words[1]) in ("arm", "trials")
    rest = " ".join(word for word in words if not suggests(word, TOTAL))
    is_nothing_else = rest in others or rest.casefold() in ("", "grand", "général", "general")
    return 0 < len(words) <= 3 and suggests(cell[:100], TOTAL) and is_nothing_else


def _is_arm(cell: str, column: Profile, numeric: list[Profile]) -> bool:
    """Return whether a label such as "combined" has too few samples to be a total of the arms."""
    counts = next((np.nan_to_num(p.values) for p in numeric if p.role == "trials"), None)
    sizes = np.bincount(column.codes, counts).tolist()
    own = sizes.pop(column.table.spellings(column.name).index(cell))
    largest = max(sizes, default=0)
    return is_just(cell, TOTAL_OR_ARM) and 1 < own < min(1.1 * largest, (largest + sum(sizes)) / 2)


def _is_footer(cell: str, column: Profile, numeric: list[Profile]) -> bool:
    """Return whether a label such as Mean or SD begins a summary at the bottom of the table.

    Under numbered or dated rows, the label is enough. Under named rows it could be an arm's name,
    so its figures must also be the average of those above.
    """
    if not is_summary(cell):
        return False
    row, *more = np.flatnonzero(column.table.is_in(column.name, [cell]))
    is_average = (
        row > 1 and np.isclose(p.values[:row].mean(), p.values[row], 0.01) for p in numeric
    )
    is_numbered = read_number(column.cells[0]) or is_date(column.cells[0])
    return bool(not more and row >= column.rows - _FOOTER and (is_numbered or all(is_average)))


def summed_totals(
    table: Table, reading: Reading, labels: list[str], arms: Collection[str] = ()
) -> Marks:
    """Find rows that hold the sum of the others, under any label that is not among the `arms`."""
    marks: Marks = {}
    # A total row doubles the sum over all rows, and so is half of that sum. If there are subtotals
    # too, every sample is counted three times, and the total is a third.
    for parts in (3, 2):
        for name in labels:
            if (cell := _share_of_all(table, reading, name, parts)) not in (None, *arms):
                marks.setdefault(name, []).append(str(cell))
                table = without(table, {name: [str(cell)]}, [])
    return marks


def _share_of_all(table: Table, reading: Reading, column: str, parts: int) -> str | None:
    """Return the one label whose rows hold 1 / `parts` of the counts and results, or None."""
    cells, into = table.spellings(column), table.codes(column)
    if len(cells) <= parts:
        return None
    if reading.is_totalled:
        amounts = read_amounts(table, reading)[0]
        rounded = reading.success_rate or reading.mean
        slack = _rounding(table, rounded) * amounts.size.sum() + len(into) if rounded else 0
        sums = [(amounts.size, 0.0), (amounts.total, slack)]
    else:
        sums = [(np.nan_to_num(table.numbers(x, may_be_empty=True)), 0) for x in reading.results()]
    fits = np.logical_and.reduce(
        [
            np.isclose(parts * np.bincount(into, x), x.sum(), 1e-9, slack) & (x.sum() != 0)
            for x, slack in sums
        ]
    )
    cell, rows = cells[fits.argmax()], np.flatnonzero(into == fits.argmax())
    # An ordinary arm can have that share by chance, so the label must not look like an arm's or a
    # day's. It must also be on just one row, the first or the last, unless the share is a half and
    # this is a table of totals.
    is_ordinary = len(cell) == 1 or suggests(cell, ARM_NAME) or is_date(cell) or read_number(cell)
    is_alone = len(rows) == 1 and rows[0] in (0, len(into) - 1)
    stands_out = is_alone and len(into) > (2 * len(cells) if column == reading.arm else 4)
    is_total = stands_out or (parts == 2 and reading.is_totalled)
    return cell if fits.sum() == 1 and is_total and not is_ordinary else None


def _rounding(table: Table, column: str) -> float:
    """Return the most that a rate or mean can have been rounded by."""
    numbers = [number for cell in table.spellings(column) if (number := read_number(cell))]
    decimals = max((len(number.text.partition(".")[2]) for number in numbers), default=0)
    is_percent = is_percent_by_header(table, column) or any(x.unit == "%" for x in numbers)
    return 0.5 * 0.1 ** (decimals + 2 * is_percent)


def only_grow(found: Observations, series: Integers) -> bool:
    """Return whether the rows could be running totals, so that the user has to be asked.

    `series` is equal for the rows that would continue one total, such as those of one arm. Their
    counts must almost never fall, and some later round must have more samples than the first. With
    just two rounds, a rise may well be chance, so the second must have at least 1.5 times the
    samples of the first.
    """
    (size, mean, _), places = found.amounts, np.arange(len(series))
    # Without a column of rounds, the file may have either its oldest or its newest row first.
    for times in [found.rounds.places] if found.rounds else [places, -places]:
        previous = previous_rows(series, times)
        later, earlier = places[previous >= 0], previous[previous >= 0]
        # Successes that come from a rounded rate can fall a little, so a fall of 1% is allowed.
        shrink = [x[later] < 0.99 * x[earlier] for _, x in found.outcomes]
        steps, start = size[later] - size[earlier], size[previous < 0].sum()
        falls = np.count_nonzero(np.logical_or.reduce([steps < 0, *shrink]))
        # The running total of an arm that was stopped no longer changes. Such steps are no evidence
        # either way, so only the steps with a change are counted.
        moves = np.count_nonzero((steps != 0) | (mean[later] != mean[earlier]))
        corrections = moves // _STEPS_PER_CORRECTION if steps.sum() > start else 0
        if falls <= corrections and 2 * np.count_nonzero(steps) > moves:
            # An arm's daily count also grows when it takes over the traffic of dropped arms. The
            # sum over all arms then does not grow, so that sum is tested.
            first, *rest = np.bincount(times if found.rounds else previous >= 0, size)
            return bool(
                max(rest) > first if np.bincount(series).max() > 2 else max(rest) >= 1.5 * first
            )
    return False
