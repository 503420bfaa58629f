"""`apply` turns a `Table` into `Observations`, exactly as a `Reading` says. It never guesses.

A `Table` holds the cells as text, and a `Reading` says what each column means. `Observations` are
the resulting numbers. A row that does not fit is refused with its line number. When rows are left
out or combined, a note tells the user. An arm is one of the alternatives being compared, a reward
is one measured result, and a round is a period such as a day. A unit is whatever was randomised,
such as a user, and may have several rows. In a "table of totals", each row sums up many rewards,
such as a day's visitors and conversions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Flags, Floats, Integers
from tuner.errors import InputError
from tuner.tables.cells import NO_VALUE
from tuner.tables.codes import combined, first_rows
from tuner.tables.crossovers import refuse_one_sided_moves
from tuner.tables.formats import WORKBOOKS
from tuner.tables.observations import Amounts, Observations, Outcomes, previous_rows
from tuner.tables.reading import Reading
from tuner.tables.spreadsheet import as_text
from tuner.tables.table import EMPTY, Labels, Table
from tuner.tables.timeline import timeline
from tuner.tables.versions import RESULT_OF
from tuner.tables.vocabulary import NO_ERROR, NO_ID, PERCENT


def apply(table: Table, reading: Reading, by_day: bool | None = None) -> Observations:
    """Return the observations in a table. `reading` must have passed its `check`.

    With `by_day`, all times of one day are one round. That is the default if each row is a single
    observation. In a table of totals, each different time is by default a round of its own.
    """
    by_day = not reading.is_totalled if by_day is None else by_day
    notes: list[str] = []
    table = without(table, reading.skip or {}, notes)
    if reading.reward and RESULT_OF in table.columns:
        # This is a log that this package wrote. There, a row without a reward only records that a
        # pull was asked for.
        table = table.only(~table.is_empty(reading.reward))
    if reading.error:
        table = _left_out(table, failed(table, reading.error), "whose call failed", notes)
    table = without_late_rounds(table, reading, by_day, notes)
    if reading.distinct:
        table = _without_repeats(table, reading, notes)
    if reading.rewards:  # Each arm has a column, and each filled cell is one observation.
        grid = np.column_stack([table.numbers(x, may_be_empty=True) for x in reading.rewards])
        rows, places = np.nonzero(~np.isnan(grid))
        for place in {*range(len(reading.rewards))} - {*places.tolist()}:
            raise table.error(0, reading.rewards[place], "is empty, as is the whole column.")
        arms, outcomes = Labels(reading.rewards, places), _once_each(grid[rows, places])
        amounts = Amounts.of(outcomes)
    else:
        rows, arms = np.arange(len(table.lines), dtype=np.int32), _arms(table, reading)
        amounts, outcomes = read_amounts(table, reading)
    if spread := reading.sd or reading.variance:
        table.refuse(np.isnan(amounts.squares), spread, EMPTY)
    groups = Labels([""], np.zeros(len(rows), np.int8))
    if reading.group:
        groups = table.labels(reading.group).of_rows(rows)
    rounds = timeline(table, reading.round, by_day) if reading.round else None
    if rounds and reading.rewards:
        rounds = rounds._replace(places=rounds.places[rows])
    if rounds and rounds.is_by_row and len(rounds.labels) > 1:
        notes.append(f"{reading.round} holds no dates or numbers, so the file's order counts.")
    found = Observations(table, reading, rows, arms, groups, rounds, amounts, outcomes, notes)
    if reading.unit:
        return _by_unit(found, reading.unit)
    return _increments(found) if reading.cumulative else found


def without(table: Table, skip: Mapping[str, Sequence[str]], notes: list[str]) -> Table:
    """Return the table without certain rows. `skip` maps a column to the texts that mark them."""
    for name, cells in skip.items():
        for cell in cells:
            rows = table.is_in(name, [cell, str(as_text(cell))])
            table = _left_out(
                table, rows, f"with {name} {cell!r}, which belong to no single arm", notes
            )
    return table


def failed(table: Table, column: str) -> Flags:
    """Return which rows report, in that column of errors, that their call gave no result."""
    table = table.having([column])
    cells = {cell: cell.casefold() for cell in table.spellings(column)}
    fine = NO_ERROR | NO_VALUE
    if "passed" in cells.values():
        # In a column that also has "passed", "failed" means a wrong answer, which is a result.
        fine |= {"failed"}
    return ~table.is_in(column, [cell for cell, word in cells.items() if word in fine])


def is_in_one_arm(units: Integers, arms: Integers) -> Flags:
    """Return for each unit whether all its rows have the same arm.

    `units` and `arms` give the number of each row's unit and arm, counted from 0.
    """
    # The smallest integer type is fastest, since `one_arm` is accessed in random order.
    arms = arms.astype(np.min_scalar_type(arms.max()))
    found, one_arm = np.ones(units.max() + 1, bool), np.empty(units.max() + 1, arms.dtype)
    one_arm[units] = arms
    found[units[arms != one_arm[units]]] = False
    return found


def by_unit(units: Integers, values: Floats, how: str) -> Floats:
    """Return the max, sum or mean of each unit's values, ignoring NaN.

    A unit whose values are all NaN gets NaN.
    """
    count = units.max() + 1
    if how == "max":
        np.fmax.at(largest := np.full(count, np.nan), units, values)
        return largest
    if (is_missing := np.isnan(values)).any():
        units, values = units[~is_missing], values[~is_missing]
    sums, known = np.bincount(units, values, count), np.bincount(units, minlength=count)
    return np.where(known > 0, sums / (np.maximum(known, 1) if how == "mean" else 1), np.nan)


def read_amounts(table: Table, reading: Reading) -> tuple[Amounts, Outcomes]:
    """Return the results of each row, without leaving out or combining any rows.

    `Amounts` are each row's count, mean and spread. `Outcomes` say how often each reward occurred,
    and are empty if the table gives only means and spreads. The table must not have a column for
    each arm, which the reading's key `rewards` would say.
    """
    ones = np.ones(len(table.lines) if reading.is_totalled else 0)
    if reading.reward:
        outcomes = _once_each(table.numbers(reading.reward))
    elif reading.counts:
        outcomes = [(ones * x, table.numbers(k, whole=True)) for k, x in reading.counts.items()]
    else:
        size = table.numbers(str(reading.trials or reading.count), whole=True)
        # A row without visitors counts for nothing, even if it holds #DIV/0! or a late conversion.
        for name in reading.results():
            table = table.blanked(name, size == 0, "0")
        if reading.mean:
            return _summary(table, size, reading), []
        if reading.successes:
            successes = table.numbers(reading.successes, whole=True)
            table.refuse(
                successes > size,
                reading.successes,
                f"is larger than {reading.trials}. Are the two columns swapped?",
            )
        else:
            successes = np.round(_rates(table, str(reading.success_rate)) * size)
        outcomes = [(ones, successes), (ones * 0, size - successes)]
    return Amounts.of(outcomes), outcomes


def is_percent_by_header(table: Table, column: str) -> bool:
    """Return whether the header says percent but no cell has a %, so that 4.5 means 4.5%."""
    return bool(PERCENT.search(column)) and not any("%" in x for x in table.spellings(column))


def _once_each(rewards: Floats) -> Outcomes:
    """Pair each row's reward with a count of 1, for rows that hold a single observation."""
    return [(rewards, np.broadcast_to(1.0, len(rewards)))]


def _left_out(table: Table, rows: Flags, which: str, notes: list[str]) -> Table:
    """Return the table without the flagged rows, and add a note that describes them as `which`."""
    if rows.all():
        raise InputError(f"{table.path} has only rows {which}.")
    if rows.any():
        first = table.lines[rows.argmax()]
        notes.append(f"Left out {rows.sum():,} row(s) {which} (from line {first}).")
    return table.only(~rows)


def _arms(table: Table, reading: Reading) -> Labels:
    """Return each row's arm.

    In a table of totals, a single row without a name can be an arm of its own. Several such rows
    suggest cells that were merged in a spreadsheet, and are refused.
    """
    column = str(reading.arm)
    return table.labels(column, reading.is_totalled and table.is_empty(column).sum() == 1)


def without_late_rounds(table: Table, reading: Reading, by_day: bool, notes: list[str]) -> Table:
    """Leave out the last rounds if all their results are empty, as they have not arrived yet."""
    if not (reading.round and reading.metric):
        return table
    if not (is_empty := table.is_empty(reading.metric)).any():
        return table
    places = timeline(table, reading.round, by_day).places
    is_late = places > places[~is_empty].max(initial=-1)
    # A single such row, or a wholly empty column, is more likely a mistake. It is refused later.
    if is_late.all() or is_late.sum() < 2:
        return table
    return _left_out(table, is_late, f"of last rounds, which wait for {reading.metric}", notes)


def _without_repeats(table: Table, reading: Reading, notes: list[str]) -> Table:
    """Keep the first of the rows that agree in the `distinct` columns. Their results must agree."""
    keys = [
        timeline(table, name, False).places if name == reading.round else table.codes(name)
        for name in reading.distinct or []
    ]
    codes = combined(keys)
    firsts = first_rows(codes)[codes]
    for name in reading.results():
        values = table.codes(name)
        for row in np.flatnonzero(values != values[firsts])[:1]:
            raise table.error(
                int(row),
                name,
                f"repeats the {' and '.join(reading.distinct or [])} from line "
                f"{table.lines[firsts[row]]}, with other figures. Delete the wrong row, or add "
                "the two up.",
            )
    return _left_out(table, firsts != np.arange(len(codes)), "that repeat earlier ones", notes)


def _rates(table: Table, column: str) -> Floats:
    """Return rates from 0 to 1, which may be spelt 0.045, 4.5%, or 4.5 under a header with %."""
    rates = table.numbers(column)
    if is_percent_by_header(table, column):
        # A workbook stores the cell that it displays as 45% as 0.45, which could also be 0.45%.
        if table.path.suffix.casefold() in WORKBOOKS and rates.max() <= 1:
            raise table.error(
                0, column, "may be percents, or fractions shown as such. Save the sheet as CSV."
            )
        rates = rates / 100
    for row in np.flatnonzero((rates < 0) | (rates > 1))[:1]:
        raise table.error(
            int(row),
            column,
            f"{table.cell(row, column)} is not a rate from 0 to 1. If these are percentages, add % "
            "to the header.",
        )
    return rates


def _summary(table: Table, size: Floats, reading: Reading) -> Amounts:
    """Read rows that give a count (`size`), a mean, and a standard deviation or a variance."""
    name = str(reading.sd or reading.variance)
    # Empty cells are allowed here. A single observation has no spread, and a row that sums up the
    # other rows often omits it.
    spread = table.numbers(name, may_be_empty=True)
    table.refuse(spread < 0, name, "is negative, which no spread can be.")
    squares = np.where(size > 1, (size - 1) * (spread**2 if reading.sd else spread), 0)
    return Amounts(size, table.numbers(str(reading.mean)) * (size > 0), squares)


def _by_unit(found: Observations, column: str) -> Observations:
    """Combine the rows of each unit into one observation, which counts in its earliest round."""
    table, rounds, rewards = found.table, found.rounds, found.amounts.mean
    table.refuse(
        table.is_in(column, NO_ID),
        column,
        "names nobody. Fill it in. To count each row, add --unit -.",
    )
    units = table.codes(column)
    if found.reading.group:
        units = combined([found.groups.codes, units])
    firsts, is_kept = first_rows(units), is_in_one_arm(units, found.arms.codes)
    if not is_kept.any():
        raise table.error(0, column, "has every value in several arms, so it was not randomised.")
    values = by_unit(units, rewards, str(found.reading.combine))
    if rounds:
        places = rounds.places[firsts]
        np.minimum.at(places, units, rounds.places)
        if not is_kept.all():
            is_first_round = rounds.places == places[units]
            refuse_one_sided_moves(found, column, units, is_first_round, is_kept)
        rounds = rounds.of_rows(places[is_kept])
    found.notes.append(
        f"Each of the {len(firsts):,} values of {column} counts once, with the "
        f"{found.reading.combine} of its rows. To count each row, add --unit -."
    )
    if mixed := len(firsts) - is_kept.sum():
        found.notes.append(f"Left out {mixed:,} of them, which are in more than one arm.")
    return found.with_rewards(firsts[is_kept], rounds, _once_each(values[is_kept]))


def _increments(found: Observations) -> Observations:
    """Turn running totals into what each row adds to the previous row of its arm."""
    now, table, arm = found.amounts, found.table, str(found.reading.arm)
    # Without a column of rounds, the growing counts themselves give the order of the rows.
    times: Floats | Integers = found.rounds.places if found.rounds else now.size
    previous = previous_rows(found.series, times)

    def earlier(values: Floats) -> Floats:
        return np.where(previous < 0, 0, values[previous])

    before = Amounts(*map(earlier, now))
    size = now.size - before.size
    for row in np.flatnonzero(size < 0)[:1]:
        raise table.error(
            int(row),
            arm,
            f"counts less than line {table.lines[previous[row]]}, which no running total can. "
            "Correct one of the two. If each row stands alone, add --no-cumulative.",
        )
    mean = (now.total - before.total) / np.maximum(size, 1) * (size > 0)
    # A running total is the earlier total plus a new part. Its sum of squared deviations is the sum
    # of theirs, plus a term for how far their two means lie from its own. Subtracting the earlier
    # sum and that term leaves the new part's.
    between = before.size * (before.mean - now.mean) ** 2 + size * (mean - now.mean) ** 2
    return replace(
        found,
        amounts=Amounts(size, mean, now.squares - before.squares - between),
        outcomes=[(rewards, seen - earlier(seen)) for rewards, seen in found.outcomes],
        notes=[*found.notes, "The rows are taken as running totals."],
    )
