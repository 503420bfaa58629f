"""Candidates that all meet the same items, in the form that runs draw from."""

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
    """A recorded `table`; or, if it is empty, one of 0/1 scores that each run makes up."""

    setting: ClassVar[str] = "rounds"
    encoding: ClassVar[None] = None
    plain_rewards: ClassVar[None] = None
    noisiest_means: ClassVar[None] = None
    traffic: ClassVar[float] = 1.0

    terms: Terms
    drawn: int  # how many candidates a run draws
    items: int  # and how many items
    table: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (candidates, items)
    control: int | None = None  # its row
    shuffle: float = 0.0  # the share of each candidate's scores that come from other items
    accuracy: float = 0.0  # these three are of a made-up table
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
        """Of the recorded candidates."""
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

    def doubts(self, tolerance: float) -> Iterator[str]:
        yield from ()
