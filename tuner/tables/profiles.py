"""What one column looks like, by its name and its values."""

import contextlib
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.tables.cells import Number, read_number
from tuner.tables.dates import is_date
from tuner.tables.table import Table
from tuner.tables.vocabulary import PERCENT, role_of

_LONG = 200_000  # rows
_SAMPLE = 1000  # cells that decide a column's kind
_TIMESTAMP = re.compile(r"1[5-9]\d{8}(\d{3}|\.\d+)?")  # in seconds or milliseconds since 1970


@dataclass(eq=False)
class Profile:
    table: Table
    name: str

    @cached_property
    def cells(self) -> list[str]:
        return self.table.columns[self.name]

    @cached_property
    def distinct(self) -> int:
        cells = {*self.cells}
        return len(cells) - ("" in cells)

    @cached_property
    def role(self) -> str | None:
        role = role_of(self.name)
        if role in ("arm", "label", "id"):
            return role
        if self._filled and 2 * sum(map(is_date, self._filled)) > len(self._filled):
            return "round"
        if role != "round" and self._filled and all(map(_TIMESTAMP.fullmatch, self._filled)):
            return "id"
        is_percent = PERCENT.search(self.name) or "%" in self._units
        return "rate" if is_percent and role in (None, "successes", "failures") else role

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of it is, so that a stray word is reported and does not hide the column."""
        if not any(character.isdigit() for cell in self._filled for character in cell):
            # Arms may be called C and T, and T alone makes no column of true and false.
            is_whole = len(self._numbers) == len(self._filled) > 0
            return is_whole or (len({*self._numbers}) == 2 and self.distinct == 3)
        return bool(self._numbers) and 2 * len(self._numbers) >= len(self._filled)

    @cached_property
    def values(self) -> Floats:
        """NaN where a cell is no number."""
        is_count = self.role in ("trials", "successes", "failures")
        for whole in (is_count, not is_count):
            with contextlib.suppress(InputError):
                return self.table.numbers(self.name, whole, may_be_empty=True)
        return np.array([x.value() if (x := read_number(cell)) else np.nan for cell in self.cells])

    @cached_property
    def is_count(self) -> bool:
        known = self.values[~np.isnan(self.values)]
        return not self._units and bool(np.all((known >= 0) & (known == np.floor(known))))

    @cached_property
    def is_binary(self) -> bool:
        return self.is_count and not np.any(self.values > 1)

    @property
    def is_fraction(self) -> bool:
        return not np.any((self.values < 0) | (self.values > 1))

    @property
    def is_serial(self) -> bool:
        """Whether it could be ids: whole, all different, and either in order or long."""
        if not self.is_count or self.distinct < len(self.cells) or self.distinct < 4:
            return False
        is_sorted = abs(np.sign(np.diff(self.values)).sum()) == self.distinct - 1
        lengths = {*map(len, self.cells)}
        is_long = max(lengths) > (3 if len(lengths) == 1 else 5)
        return bool(is_sorted or is_long or np.ptp(self.values) < 2 * self.distinct)

    def counts_up(self, arms: list[str]) -> bool:
        """Whether it goes in steps of 1, down the table or within each arm, as row numbers do."""
        if not self.is_count or self.is_binary or len(self.cells) < 4:
            return False
        series = defaultdict(list)
        for arm, value in zip(arms, self.values.tolist(), strict=True):
            series[arm].append(value)
        steps = {b - a for values in series.values() for a, b in pairwise(values)}
        return any(found in ({1}, {-1}) for found in (steps, {*np.diff(self.values).tolist()}))

    @cached_property
    def is_mostly_unique(self) -> bool:
        """Whether over half its cells differ. In a long table, a sample of them decides."""
        if len(self.cells) > _LONG:
            sample = random.Random(0).sample(self.cells, _LONG // 10)
            if len({*sample}) == len(sample):
                return True
        return 2 * self.distinct > len(self.cells)

    def pairs_with(self, other: "Profile") -> int:
        """How many different pairs of cells the two have."""
        return len({*zip(self.cells, other.cells, strict=True)})

    def splits_like(self, other: "Profile") -> bool:
        return self.pairs_with(other) == len({*self.cells}) == len({*other.cells})

    @cached_property
    def _filled(self) -> list[str]:
        return list(islice(filter(None, self.cells), _SAMPLE))

    @cached_property
    def _numbers(self) -> list[Number]:
        return [number for cell in self._filled if (number := read_number(cell))]

    @cached_property
    def _units(self) -> set[str]:
        return {number.unit for number in self._numbers} - {""}
