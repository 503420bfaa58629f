"""The `data` family: each arm's recorded rewards, resampled."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.problems.direction import Direction, oriented
from tuner.problems.distribution import Distribution
from tuner.problems.problem import MOST_ARMS, Problem, Terms
from tuner.problems.resampling import Histogram, resampling
from tuner.schema import Mistake, Real, Text
from tuner.tables.table import Table, read_table

Experiment = dict[str, Histogram]  # by arm

_SHAPES = ({"reward"}, {"successes", "trials"}, {"counts"})
_TOTAL_ROWS = {"total", "totals", "grand total", "sum"}


class Recorded(Problem):
    path: Text
    arm: Text
    reward: Text | None = None
    successes: Text | None = None
    trials: Text | None = None
    counts: Annotated[dict[Text, Real], Field(min_length=2)] | None = None
    group: Text | None = None
    uncertainty: bool = True

    def title(self) -> str:
        return Path(self.path).name

    def distribution(self, terms: Terms) -> Distribution:
        if {key for shape in _SHAPES for key in shape if getattr(self, key)} not in _SHAPES:
            raise Mistake(
                (),
                "needs exactly one of: `reward` (a row per observation), `successes` with "
                "`trials` (a row per arm), or `counts` (a column per rating).",
            )
        try:
            experiments = self._read(terms.folder / self.path, terms.direction)
        except InputError as error:
            raise Mistake(("path",), f"cannot be used. {error}") from None
        return resampling(
            [list(e.values()) for e in experiments], self.uncertainty, terms.tolerance
        )

    def _read(self, path: Path, direction: Direction) -> list[Experiment]:
        named = [
            self.arm,
            self.group,
            self.reward,
            self.successes,
            self.trials,
            *(self.counts or ()),
        ]
        columns = [column for column in named if column]
        if len(set(columns)) < len(columns):
            raise Mistake((), "uses one column for two purposes. Name a different one for each.")
        table = read_table(path, columns)
        # With a row per arm, a missing name loses nothing. Several suggest merged cells.
        arms = table.labels(self.arm, one_may_be_empty=not self.reward)
        groups = table.labels(self.group) if self.group else [""] * len(arms)
        experiments: dict[str, Experiment] = defaultdict(lambda: defaultdict(Counter))
        for rewards, times in self._observations(table):
            for group, arm, reward, n in zip(
                groups, arms, oriented(rewards, direction).tolist(), times.tolist(), strict=True
            ):
                experiments[group][arm][reward] += int(n)

        pairs = list(zip(groups, arms, strict=True))
        for group, arm in dict.fromkeys(pairs):
            if problem := self._flaw(experiments[group], arm):
                raise table.error(pairs.index((group, arm)), self.arm, problem)
        return list(experiments.values())

    def _observations(self, table: Table) -> list[tuple[Floats, Floats]]:
        """Pairs of columns: a reward for each row, and how many times it was seen there."""
        ones = np.ones(len(table.lines))
        if self.reward:
            return [(table.numbers(self.reward), ones)]
        if self.counts:
            return [(ones * r, table.numbers(name, whole=True)) for name, r in self.counts.items()]
        assert self.successes
        assert self.trials
        successes = table.numbers(self.successes, whole=True)
        failures = table.numbers(self.trials, whole=True) - successes
        if failures.min() < 0:
            problem = f"is larger than {self.trials}. Are the two columns swapped?"
            raise table.error(int(failures.argmin()), self.successes, problem)
        return [(ones, successes), (ones * 0, failures)]

    def _flaw(self, experiment: Experiment, arm: str) -> str | None:
        if not any(experiment[arm].values()):
            return f"{arm!r} has no observations. Delete its row."
        if not 2 <= len(experiment) <= MOST_ARMS:
            return f"its experiment has {len(experiment)} arm(s), and needs 2 to {MOST_ARMS:,}."
        if arm.casefold() in _TOTAL_ROWS or (not arm and _is_sum(experiment, arm)):
            return f"{arm!r} looks like a sum of the other rows. Delete it, or rename the arm."
        return None


def _is_sum(experiment: Experiment, arm: str) -> bool:
    return 2 * experiment[arm].total() == sum(seen.total() for seen in experiment.values())
