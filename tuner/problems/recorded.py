"""The `data` family: each arm's recorded rewards, resampled."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import ClassVar

import numpy as np

from tuner.errors import InputError
from tuner.problems.direction import Direction, oriented
from tuner.problems.distribution import Distribution
from tuner.problems.problem import MOST_ARMS, Problem, Terms
from tuner.problems.resampling import Histogram, resampling, summarised
from tuner.schema import Mistake, Text
from tuner.tables import traps
from tuner.tables.columns import Columns
from tuner.tables.shapes import Amounts, Rows, numbered, read_rows
from tuner.tables.table import read_table

_TOTAL_ROWS = {"total", "totals", "grand total", "sum"}
_LEAVE_OUT = "Delete it, or list it under `skip`."


class _InFile(Problem):
    path: Text


class Recorded(Columns, _InFile):
    single_values: ClassVar[set[str]] = {*Problem.single_values, "rewards"}

    uncertainty: bool = True

    def title(self) -> str:
        return Path(self.path).name

    def distribution(self, terms: Terms) -> Distribution:
        self.check()
        try:
            wanted = list(dict.fromkeys([*self.used(), *(self.skip or ())]))
            rows = read_rows(read_table(terms.folder / self.path, wanted), self)
            distribution = self.distribution_of(rows, terms)
            self._warn_of_traps(rows)
        except InputError as error:
            raise Mistake(("path",), f"cannot be used. {error}") from None
        return distribution

    def distribution_of(self, rows: Rows, terms: Terms) -> Distribution:
        keys, amounts = rows.by_arm()
        experiments: dict[str, list[int]] = defaultdict(list)
        for place, (group, _) in enumerate(keys):
            experiments[group].append(place)
        for places in experiments.values():
            everything = amounts.size[places].sum()
            for place in places:
                if flaw := _flaw(keys[place][1], amounts.size[place], len(places), everything):
                    row = list(zip(rows.groups, rows.arms, strict=True)).index(keys[place])
                    raise rows.table.error(rows.origins[row], self.arm or keys[place][1], flaw)
        if rows.outcomes:
            seen = _histograms(rows, terms.direction)
            histograms = [[seen[place] for place in places] for places in experiments.values()]
            return resampling(histograms, self.uncertainty, terms.tolerance)
        amounts = amounts._replace(mean=oriented(amounts.mean, terms.direction))
        summaries = [Amounts(*(x[places] for x in amounts)) for places in experiments.values()]
        return summarised(summaries, self.uncertainty, terms.tolerance)

    def _warn_of_traps(self, rows: Rows) -> None:
        """For files written by hand, which are read as they say."""
        if not (self.arm and self.is_totalled):
            return
        if self.skip is None:
            for name in traps.summed_totals(rows.table, self, [self.arm]).get(self.arm, ()):
                problem = f"{name!r} counts as an arm, but is the sum of the other rows."
                rows.table.warn(rows.arms.index(name), self.arm, f"{problem} {_LEAVE_OUT}")
        series = numbered(rows.groups, rows.arms)[1]
        if self.cumulative is None and traps.rising_rounds(rows, series):
            problem = "has rows that only grow, and were added up. Say `cumulative: true` if they"
            rows.table.warn(0, self.arm, f"{problem} are running totals, and `false` if not.")


def _histograms(rows: Rows, direction: Direction) -> list[Histogram]:
    """In the order of `rows.by_arm`."""
    keys, into = numbered(rows.groups, rows.arms)
    histograms: list[Histogram] = [Counter() for _ in keys]
    for rewards, times in rows.outcomes:
        seen = oriented(rewards, direction).tolist(), times.astype(np.int64).tolist()
        for place, reward, n in zip(into.tolist(), *seen, strict=True):
            histograms[place][reward] += n
    return histograms


def _flaw(arm: str, size: float, arms: int, everything: float) -> str | None:
    if not size:
        return f"{arm!r} has no observations. Delete its row."
    if not 2 <= arms <= MOST_ARMS:
        return f"its experiment has {arms} arm(s), and needs 2 to {MOST_ARMS:,}."
    if arm.casefold() in _TOTAL_ROWS or (not arm and 2 * size == everything):
        return f"{arm!r} looks like a sum of the other rows. {_LEAVE_OUT}"
    return None
