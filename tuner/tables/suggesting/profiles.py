"""A `Profile` describes one column by its name and its values, for the rest of this package.

It answers questions such as whether the column holds numbers, counts, dates or ids. Its "role" is
what it probably is for, such as "arm" or "trials", and is a key of `vocabulary.ROLES`. The role
"aside" is for numbers that are never results, such as p-values, and "group" for a column that tells
experiments apart. To save time, callers may profile just the rows that `sample_of` takes from a
long table.
"""

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.tables.cells import NO_VALUE, ParsedNumber, read_number
from tuner.tables.codes import combined
from tuner.tables.table import Table
from tuner.tables.timeline import SINCE_1970, is_date
from tuner.tables.vocabulary import AN_ID, GRADES, PERCENT, role_of, suggests

NO_RESULTS = ("aside", "id", "round", "group")  # A column with such a role is never a result.
OUTCOMES = ("successes", "failures", "reward", "mean", "rate")  # These roles are those of results.
_FIRST = 1000  # This many of the first rows, or different cells, decide what kind a column is.
# `sample_of` takes this many rows from the top, about as many at random, and the last `_FIRST`.
_SAMPLE = 10_000


@dataclass(eq=False)
class Profile:
    """The column `name` of a table. Each fact about it is worked out when it is first needed."""

    table: Table
    name: str

    @property
    def codes(self) -> Integers:
        return self.table.codes(self.name)

    @property
    def rows(self) -> int:
        return len(self.table.lines)

    @cached_property
    def cells(self) -> list[str]:
        """The different texts in the column, except for the empty one."""
        return [cell for cell in self.table.spellings(self.name) if cell]

    @property
    def distinct(self) -> int:
        return len(self.cells)

    @cached_property
    def role(self) -> str | None:
        """The role that the name suggests, corrected if the cells are dates or percentages."""
        role, first, is_id = role_of(self.name), self.cells[:_FIRST], suggests(self.name, AN_ID)
        if role in ("arm", "label") or (role == "id" and (is_id or not self.is_time)):
            return role
        if self.is_time and (role == "round" or not first[0].isdecimal() or is_date(first[0])):
            return "round"
        if self.is_time:
            return "aside"  # Unix times count as rounds only if the name says so.
        is_percent = PERCENT.search(self.name) or "%" in self._units
        return "rate" if is_percent and role in (None, "successes", "failures") else role

    @cached_property
    def is_time(self) -> bool:
        """Whether the column holds dates, times of day or Unix times."""
        first = self.cells[:100]
        are_stamps = bool(first) and all(map(SINCE_1970.fullmatch, first))
        return are_stamps or 2 * sum(map(is_date, first)) > len(first)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells are numbers.

        A column of results with one stray word must still count as numeric. That word is reported
        with its line when the rows are read.
        """
        words = [cell for cell in self.cells[:_FIRST] if cell.casefold() not in NO_VALUE]
        if role_of(self.name) in ("arm", "label"):  # Arms may be called control, 10% and 20%.
            return len(self._numbers) == len(words) > 0
        if not any(re.search(r"\d", cell) for cell in words):
            # No cell has a digit, but `read_number` reads words for yes and no as 1 and 0. The arms
            # C and T must not pass for numbers just because T can mean true. So the column is
            # numeric only if all its words mean yes or no, or all are grades such as C (correct)
            # and I (incorrect), or it has one word for yes, one for no and one other.
            are_grades = {"C", "I"} <= {*self.cells[:9]} <= GRADES.keys() | NO_VALUE
            has_one_stray = len({*self._numbers}) == 2 and len(words) == 3
            return len(self._numbers) == len(words) > 0 or are_grades or has_one_stray
        if 2 * len(self._numbers) >= len(words):
            return bool(self._numbers)
        # Most of the different texts are no numbers, but most of the rows may still be.
        numeric = [cell for cell in words if read_number(cell[:100])]
        return bool(self.table.is_in(self.name, numeric).mean() >= 0.5)

    @cached_property
    def values(self) -> Floats:
        """The number in each row, or NaN if it has none. This never refuses a cell."""
        # The cell 1.000 may mean a thousand in a column of counts, and means one in most others.
        # The role decides which way of reading is tried first.
        counts, scores = (
            partial(self.table.numbers, whole=True, may_be_empty=True),
            self.table.scores,
        )
        is_counted = self.role in ("trials", "successes", "failures")
        for read in (counts, scores) if is_counted else (scores, counts):
            with contextlib.suppress(InputError):
                return read(self.name)
        numbers = map(read_number, self.table.spellings(self.name))
        return np.array([x.value() if x else np.nan for x in numbers])[self.codes]

    @cached_property
    def is_count(self) -> bool:
        """Whether the column holds whole numbers from 0 up, without a unit."""
        if not self.is_numeric or self._units:
            return False
        known = self.values[~np.isnan(self.values)]
        return bool(np.all((known >= 0) & (known == np.floor(known))))

    @property
    def is_label(self) -> bool:
        """Whether the column has several values, with at least two rows for each on average."""
        return 1 < self.distinct <= self.rows / 2

    @property
    def is_binary(self) -> bool:
        """Whether the column holds only 0 and 1. This is quick even for a whole long table."""
        numbers = (read_number(cell) for cell in self.cells if cell.casefold() not in NO_VALUE)
        are_flags = (
            x and not (x.unit or x.ambiguous_mark) and x.value() in (0, 1) for x in numbers
        )
        return self.is_numeric and all(are_flags)

    @property
    def is_fraction(self) -> bool:
        """Whether all numbers in the column are from 0 to 1."""
        return not np.any((self.values < 0) | (self.values > 1))

    @property
    def is_serial(self) -> bool:
        """Whether the numbers look like ids.

        They must be whole and all different. They must also be sorted, or have many digits, or fill
        about half of their range or more. Under a name that suggests rewards, only being sorted
        counts.
        """
        if not self.is_count or self.distinct < max(self.rows, 20 if self.role else 4):
            return False
        is_sorted = abs(np.sign(np.diff(self.values)).sum()) == self.distinct - 1
        lengths = {*map(len, self.cells)}
        is_long = max(lengths) > (3 if len(lengths) == 1 else 5)
        is_dense = np.ptp(self.values) < 2 * self.distinct
        return bool(is_sorted or (self.role != "reward" and (is_long or is_dense)))

    def counts_up(self, arm: "Profile | None" = None) -> bool:
        """Return whether the numbers go in steps of 1, down the table or within each arm."""
        if not self.is_count or self.is_binary or self.rows < 4:
            return False
        values = self.values[:_FIRST]
        steps = [np.diff(values)]
        if arm:
            order = np.argsort(arm.codes[:_FIRST], kind="stable")
            steps.append(np.diff(values[order])[np.diff(arm.codes[order]) == 0])
        return any({*found.tolist()} in ({1}, {-1}) for found in steps)

    def pairs_with(self, *others: "Profile") -> int:
        """Return how many different combinations of cells this column and the others have."""
        return int(combined([p.codes for p in (self, *others)]).max(initial=-1)) + 1

    @cached_property
    def _numbers(self) -> list[ParsedNumber]:
        """The numbers among the column's first `_FIRST` distinct texts."""
        return [x for cell in self.cells[:_FIRST] if len(cell) < 100 and (x := read_number(cell))]

    @cached_property
    def _units(self) -> set[str]:
        return {number.unit for number in self._numbers} - {""}


def profiles_of(table: Table) -> dict[str, Profile]:
    return {name: Profile(table, name) for name in table.columns}


def sample_of(table: Table) -> Table:
    """Return a short table whole. Of a long one, return its two ends and some random rows."""
    rows = len(table.lines)
    if rows <= 3 * _SAMPLE:
        return table
    is_taken = np.zeros(rows, bool)
    is_taken[:_SAMPLE] = is_taken[-_FIRST:] = True
    is_taken[np.random.default_rng(0).integers(rows, size=_SAMPLE)] = True
    return table.only(is_taken)
