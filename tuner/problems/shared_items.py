"""The source of runs in which all arms are scored on the same test items, as prompts are.

An arm is called a *candidate* here. `item_families.py` builds a `SharedItems`, and the code in
`sampling/rounds` draws a table of scores from it for each run.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from tuner.core.arrays import Floats
from tuner.hashing import array_digest, digest
from tuner.problems.terms import Terms
from tuner.problems.variation import Vary


@dataclass(frozen=True, eq=False)
class SharedItems:
    """A recorded `table` of scores or, if it is empty, a recipe for making up 0/1 scores."""

    setting: ClassVar[str] = "rounds"
    encoding = plain_rewards = noisiest_means = None
    traffic: ClassVar[float] = 1.0

    terms: Terms
    # Each run draws this many candidates, and `items` items.
    drawn: int
    items: int
    # The table has a row for each candidate and a column for each item.
    table: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    # This is the control's row in the table, if the problem names one.
    control: int | None = None
    # This share of each candidate's scores is replaced by its scores on other items. That weakens
    # the correlation between candidates.
    shuffle: float = 0.0
    # In a made-up table, the candidates' means scatter around `accuracy` with the standard
    # deviation `spread`, and two candidates' scores on an item have this `correlation`.
    accuracy: float = 0.0
    spread: float = 0.0
    correlation: float = 0.0
    vary: Vary = field(default_factory=Vary)

    @cached_property
    def key(self) -> str:
        terms = self.terms
        rules = [terms.rounds and terms.rounds.meaning, terms.control, terms.top, terms.direction]
        table = [array_digest(self.table), len(self.table), self.control, self.shuffle]
        made_up = [self.accuracy, self.spread, self.correlation]
        vary = self.vary.model_dump(exclude_defaults=True)
        return digest("items", self.drawn, self.items, rules, table, made_up, vary)

    @cached_property
    def arms(self) -> int:
        return self.vary.arms or len(self.vary.listed(self.terms.direction)) or self.drawn

    @cached_property
    def means(self) -> Floats:
        """The mean score of each candidate in the recorded table."""
        return np.array([math.fsum(row) / len(row) for row in self.table])

    @property
    def fewest_arms(self) -> int:
        return self.arms

    @cached_property
    def reward_limits(self) -> tuple[float, float]:
        return (float(self.table.min()), float(self.table.max())) if self.table.size else (0, 1)

    @property
    def sigma(self) -> float:
        return (self.reward_limits[1] - self.reward_limits[0]) / 2

    @cached_property
    def reward_deviation(self) -> float:
        rate = self.accuracy
        variance = self.table.var(axis=1).mean() if self.table.size else rate * (1 - rate)
        return math.sqrt(variance) * self.vary.noise

    def varied(self, vary: Vary, terms: Terms) -> "SharedItems":
        return replace(self, vary=vary)

    def warnings(self, tolerance: float) -> Iterator[str]:
        return iter(())
