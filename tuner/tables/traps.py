"""What makes adding up a table's rows go wrong."""

from collections.abc import Container

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.tables.cells import read_number
from tuner.tables.columns import Columns
from tuner.tables.dates import is_date, round_numbers
from tuner.tables.profiles import Profile
from tuner.tables.shapes import Rows, numbered, previous_rows, read_amounts, without
from tuner.tables.table import Table
from tuner.tables.vocabulary import ALL, ARM_NAME, TOTAL, is_summary, role_of, suggests

Marks = dict[str, list[str]]  # by column, the cells that mark rows

_LONGEST_TOTAL_LABEL = 3  # words; a caption may well hold "total"
_ENDS, _SUMMARY_ROWS = 2500, 4
_STEPS_PER_CORRECTION = 8  # a running total may be corrected downwards now and then
_CHANGED_SPLIT = 1.25  # by this factor, an arm's share has changed by more than chance


def named_totals(table: Table, labels: list[str]) -> Marks:
    """Rows that call themselves totals, whose figures need not add up: visitors may return."""
    marks = {}
    for name in labels:
        column = table.columns[name]
        # Among many labels, such as ids, only those at the ends can be totals.
        ends = dict.fromkeys(column[:_ENDS] + column[-_ENDS:])
        cells = ends if len(ends) > _ENDS else dict.fromkeys(column)
        found = [cell for cell in cells if is_total(cell, name, cells)]
        found += [cell for cell in _footers(table, name) if cell not in found]
        if found and (len(cells) > len(found) + 1 or any(map(is_date, cells))):
            marks[name] = found
    return marks


def _footers(table: Table, label: str) -> list[str]:
    """Such as Mean and SD under numbered rows. An arm may be called "mean", so among names the row
    must also be the average of those above it."""
    column = table.columns[label]
    found = [x for x in column[-_SUMMARY_ROWS:] if is_summary(x) and column.count(x) == 1]
    if not found or read_number(column[0]) or is_date(column[0]):
        return found
    row = column.index(found[0])
    numbers = [p.values for name in table.columns if (p := Profile(table, name)).is_numeric]
    is_average = row > 1 and all(
        abs(x[row] - x[:row].mean()) <= 1e-2 * abs(x[row]) for x in numbers
    )
    return found if is_average else []


def is_total(cell: str, column: str, others: Container[str]) -> bool:
    """Grand total, "blue total" and "All users" are, as is "All devices" under Device.

    "Total comfort" and "All natural" are names.
    """
    words = cell.replace(":", " ").split()
    if len(words) == 2 and suggests(words[0], ALL):
        is_plural = words[1][:4].casefold() == column[:4].casefold()
        if is_plural or role_of(words[1]) in ("arm", "trials"):
            return True
    if not 0 < len(words) <= _LONGEST_TOTAL_LABEL or not suggests(cell, TOTAL):
        return False
    rest = " ".join(word for word in words if not suggests(word, TOTAL))
    return rest in others or rest.casefold() in ("", "grand", "général", "general", "variants")


def summed_totals(table: Table, columns: Columns, labels: list[str]) -> Marks:
    """Rows that hold the sum of the others, whatever they are called."""
    marks: Marks = {}
    while found := _sum_of_rest(without(table, marks), columns, labels):
        marks.setdefault(found[0], []).append(found[1])
    return marks


def _sum_of_rest(table: Table, columns: Columns, labels: list[str]) -> tuple[str, str] | None:
    if columns.is_totalled:
        amounts = read_amounts(table, columns)[0]
        rounded = columns.success_rate or columns.mean
        slack = _rounding(table, rounded) * amounts.size.sum() + len(table.lines) if rounded else 0
        sums = [(amounts.size, 0.0), (amounts.total, slack)]
    else:
        sums = [(np.nan_to_num(table.numbers(x, may_be_empty=True)), 0) for x in columns.results()]
        # Among observations, only a first or last row can be one.
        if not all(np.isclose(np.outer(x[[0, -1]], (2, 3)), x.sum()).any() for x, _ in sums):
            return None
    for name in labels:
        keys, into = numbered(table.columns[name])
        # Beside subtotals, the rest counts everything twice.
        for parts in (2, 3):
            fits = np.logical_and.reduce([_is_part(x, into, parts, slack) for x, slack in sums])
            if len(keys) <= parts or fits.sum() != 1:
                continue
            (cell,), rows = keys[fits.argmax()], np.flatnonzero(into == fits.argmax())
            is_alone = len(rows) == 1 and rows[0] in (0, len(into) - 1)
            is_ordinary = len(cell) == 1 or suggests(cell, ARM_NAME) or is_date(cell)
            stands_out = is_alone and len(into) > (2 * len(keys) if name == columns.arm else 4)
            if not (is_ordinary or read_number(cell)) and (
                stands_out or (parts == 2 and columns.is_totalled)
            ):
                return name, cell
    return None


def _is_part(values: Floats, into: Integers, parts: int, slack: float) -> Floats:
    total = values.sum()
    excess = abs(parts * np.bincount(into, values) - total)
    return np.asarray((excess <= slack + 1e-9 * abs(total)) & (total != 0))


def _rounding(table: Table, column: str) -> float:
    """The most that the column's values can have been rounded by."""
    numbers = [number for cell in table.columns[column] if (number := read_number(cell))]
    decimals = max(len(number.text.partition(".")[2]) for number in numbers)
    return 0.5 * 0.1 ** (decimals + 2 * ("%" in column or numbers[0].unit == "%"))


def rising_rounds(rows: Rows, series: Integers) -> int:
    """For how many rounds the series have grown as running totals do, or else 0."""
    (size, mean, _), longest = rows.amounts, int(np.bincount(series).max())
    if longest < 2:
        return 0
    places = np.arange(len(size))
    for times in [round_numbers(rows.rounds)] if rows.rounds[0] else [places, -places]:
        previous = previous_rows(series, times)
        later, earlier = places[previous >= 0], previous[previous >= 0]
        # A rounded rate can lose a success or two.
        shrink = [x[later] < 0.99 * x[earlier] for _, x in rows.outcomes]
        steps, start = size[later] - size[earlier], size[previous < 0].sum()
        falls = np.count_nonzero(np.logical_or.reduce([steps < 0, *shrink]))
        # The total of an arm that was stopped stands still, which shows nothing.
        moves = np.count_nonzero((steps != 0) | (mean[later] != mean[earlier]))
        corrections = moves // _STEPS_PER_CORRECTION if steps.sum() > start else 0
        if falls <= corrections and 2 * np.count_nonzero(steps) > moves:
            # A few days may each be a little busier than the last, by chance.
            return longest if steps.sum() > 0.4 * start or longest > 3 else 0
    return 0


def reversal(rows: Rows, stratum_of: Integers) -> tuple[str, str] | None:
    """The arm that leads when rows are pooled, and one that beats it stratum by stratum.

    That is Simpson's paradox. Differences are weighted as by Mantel and Haenszel.
    """
    (arms, arm_of), strata = rows.arm_numbers, stratum_of.max() + 1
    if len(arms) * strata > 10 * len(stratum_of):
        return None  # too few arms meet in a stratum
    size, total = np.zeros((2, len(arms), strata))
    np.add.at(size, (arm_of, stratum_of), rows.amounts.size)
    np.add.at(total, (arm_of, stratum_of), rows.amounts.total)
    pooled, means = rows.amounts.pooled(arm_of).mean, total / np.maximum(size, 1)
    for one in (pooled.argmax(), pooled.argmin()):
        both = np.maximum(size + size[one], 1)
        lead = (size * size[one] / both * (means[one] - means)).sum(axis=1)
        share = size.sum(axis=1, keepdims=True) / both.sum(axis=1, keepdims=True)
        expected = np.maximum(share * both, 1)
        excess = abs(size - expected)
        changed = (excess > (_CHANGED_SPLIT - 1) * expected) & (excess > 3 * np.sqrt(expected))
        for other in np.flatnonzero((lead * (pooled[one] - pooled) < 0) & changed.any(axis=1)):
            lower, higher = sorted((one, other), key=lambda k: pooled[k])
            return arms[higher][1], arms[lower][1]
    return None
