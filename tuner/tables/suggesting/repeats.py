"""Finds rows that are not independent, and would make a result look more certain than it is.

They may belong to one unit, which is whatever was randomised, such as a user. They may be a round
(such as a day) that was pasted twice. Or they may list the same visitors under several segments,
which are the parts of a breakdown, such as devices.

`samples.suggest` calls these checks while it completes a `Reading`, whose keys say what each column
means. Its key `distinct` lists columns, and rows that agree in all of them count once. In a table
of "totals", each row sums up many samples.
"""

from typing import Any

import numpy as np

from tuner.core.arrays import Integers
from tuner.question import Question
from tuner.tables.applying import is_in_one_arm, read_amounts
from tuner.tables.codes import combined, first_rows
from tuner.tables.reading import NO_COLUMN, Reading
from tuner.tables.suggesting.profiles import Profile
from tuner.tables.table import Table
from tuner.tables.timeline import timeline
from tuner.tables.vocabulary import AN_ID, UNIT, suggests

_NEARLY_ALL = 0.9  # A pattern counts if more than this share of the cases shows it.
MANY_UNITS = 10  # A column with fewer repeating values more likely holds categories than ids.
# If every row of a round occurs more often than this, that is taken to be intended, and no mistake
# in pasting.
_MOST_PASTES = 3
# A round counts as pasted only if it has more different rows than this, since a few rows could all
# occur twice by chance.
_MANY_ROWS = 20


def unit_column(table: Table, reading: Reading, spare: list[Profile], is_live: bool) -> str | None:
    """Return the column of ids that repeat within one arm, if there is one. Ask if that is unclear.

    `spare` holds the columns that have no other use, as profiles that may have been made from only
    some rows of `table`. `is_live` says that the table is the log of a running experiment.
    """
    arm, found, question = str(reading.arm), {}, None
    for p in spare:
        is_named = p.role in ("id", None) and suggests(p.name, UNIT)
        is_id = is_named or (p.role == "id" and suggests(p.name, AN_ID))
        # A column's role is guessed from its name. The word "user" suggests a count of users, so a
        # column of ids called user_hash gets the role "trials".
        could_be_id = p.role in ("id", "trials", None) and (p.is_count or not p.is_numeric)
        # A subset of the rows could miss the repeats, so a likely id is examined in the whole
        # table.
        source = table if is_id else p.table
        if (
            not (is_named or (could_be_id and not reading.is_totalled))
            or p.distinct <= len(p.table.spellings(arm))
            or (reading.reward and all(x.columns[p.name].is_unique() for x in (p.table, source)))
        ):
            continue
        units = source.codes(p.name)
        sizes, is_pure = np.bincount(units), is_in_one_arm(units, source.codes(arm))
        choices = [{"unit": p.name}, {"unit": NO_COLUMN}]
        if is_id and is_pure.mean() >= 0.5:
            # Of several ids, prefer one that is named like a user, and then the one with the fewest
            # values, so that a customer's id is preferred to an order's.
            found[p.name] = not is_named, len(sizes)
        elif is_id and reading.reward and len(sizes) >= 2 * MANY_UNITS:
            raise Question(
                f"Most values of {p.name} in {table.path} are in several arms. They may be items "
                "that all arms meet, units to leave out, or of no account.",
                choices if is_live else [{"item": p.name}, *choices],
            )
        elif np.sum(sizes > 1) >= MANY_UNITS and is_pure[sizes > 1].mean() > _NEARLY_ALL:
            question = Question(
                f"The rows of each {p.name} in {table.path} stay within one arm. If it was "
                "randomised, they count as one.",
                choices,
            )
    if question and not found:
        raise question
    unit = min(found, key=found.__getitem__, default=None)
    if unit and reading.is_totalled:
        raise Question(
            f"{table.path} has totals for each {unit}, whose samples are not independent. Name "
            f"the result of one {unit} with --reward, or say that each sample was randomised.",
            [{"unit": NO_COLUMN}],
        )
    return unit


def how_to_combine(table: Table, unit: str, column: str) -> str:
    """Return how the results in the rows of one unit become a single reward.

    For results of 0 or 1 that is "max", so that any 1 is a conversion. For others, the user is
    asked.
    """
    if Profile(table, column).is_binary:
        return "max"
    raise Question(
        f"One {unit} may have several rows in {table.path}. Is its {column} their sum (as for "
        "revenue), their mean (as for latency), or the largest (as for a running total)?",
        [{"combine": how} for how in ("sum", "mean", "max")],
    )


def pasted_rounds(table: Table, reading: Reading) -> list[str] | None:
    """Return all columns, for `distinct`, if a round of single observations was pasted again.

    Two equal rows may well be two observations. But if every row of a round occurs twice, the round
    is taken to have been pasted twice. Return None if no round was.
    """
    places, result = timeline(table, str(reading.round), True).places, reading.results()[0]
    # If a round was pasted two or three times, then however its rows are sorted into kinds, each
    # kind's count is a multiple of 2 or 3. So a quick count by just the arm and one result shows
    # that most tables have no such round.
    kinds = [table.codes(reading.arm or result), table.is_in(result, [table.cell(0, result)])]
    if not (is_suspect := _copies(places, kinds)[0] > 1).any():
        return None
    suspects, own = table.only(is_suspect[places]), places[is_suspect[places]]
    copies, different = _copies(own, [*map(suspects.codes, table.columns)], len(is_suspect))
    copies = np.where((copies <= _MOST_PASTES) & (different > _MANY_ROWS), copies, 1)[places]
    if copies.max() == 1:
        return None
    rows = combined([*map(table.codes, table.columns)])
    # Dropping duplicates is safe only if the copies are the only rows that are alike.
    if np.any(np.bincount(rows)[rows] != copies):
        table.refuse(
            copies > 1,
            str(reading.round),
            "has each of its rows more than once. Delete the copy of that round.",
        )
    return list(table.columns)


def _copies(rounds: Integers, columns: list[Any], length: int = 0) -> tuple[Integers, Integers]:
    """Return for each round how many copies of it there may be, and its number of different rows.

    Rows are compared in these `columns`. The number of copies is the greatest common divisor of how
    often each different row occurs.
    """
    codes = combined([rounds, *columns])
    different = np.bincount(own := rounds[first_rows(codes)], minlength=length)
    np.gcd.at(divisors := np.zeros_like(different), own, np.bincount(codes))
    return divisors, different


def segments_and_repeats(
    table: Table, reading: Reading, spare: list[Profile]
) -> tuple[list[str], list[str] | None]:
    """Find out why a table of totals has several rows for the same round and arm.

    Return the columns of segments that tell such rows apart. If some rows agree even in those, also
    return the columns for `distinct`, which makes them count once.
    """
    names = [name for name in (reading.group, reading.arm) if name]
    cells = combined([timeline(table, str(reading.round), False).places, *map(table.codes, names)])
    sizes = np.bincount(cells)
    segments = [
        p.name
        for p in spare
        if np.mean(sizes > 1) > 0.5 and p.codes.any()
        if not p.is_numeric
        or p.role == "group"
        or p.name.casefold() == "hour"
        or (p.role in (None, "id", "label", "aside") and p.distinct <= sizes.max())
    ]
    for name in segments:
        _refuse_equal_counts(table, reading, cells, name)
    has_repeats = combined([cells, *map(table.codes, segments)]).max() + 1 < len(cells)
    return segments, [str(reading.round), *names, *segments] if has_repeats else None


def _refuse_equal_counts(table: Table, reading: Reading, cells: Integers, segment: str) -> None:
    """Refuse segments that have equal counts throughout, as they list the same visitors again."""
    # A cell is a pair of round and arm, and a part is one segment within a cell.
    parts = combined([cells, table.codes(segment)])
    rows, size = first_rows(parts), read_amounts(table, reading)[0].pooled(parts).size
    # For each part, this is the first part of the same cell.
    firsts = first_rows(cells[rows])[cells[rows]]
    later = np.flatnonzero(firsts != np.arange(len(rows)))
    twins = later[size[later] == size[firsts[later]]]
    # A count that was planned, such as 500 or 501 for each, may well be the same in all segments.
    are_planned = np.ptp(size) <= 1 or (len({*size}) <= 2 and not np.any(size % 10))
    if len(twins) > _NEARLY_ALL * len(later) and not are_planned:
        raise table.error(
            rows[twins[0]],
            segment,
            f"has the count of line {table.lines[rows[firsts[twins[0]]]]}, as rows that differ in "
            f"{segment} do throughout. If they are the same samples, keep the rows of one "
            f"{segment}. If not, add them up.",
        )
