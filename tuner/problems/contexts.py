"""The source of runs for contextual problems, where the best arm depends on the context.

A *context* is a row of features that is seen before each pull. A run explores on some contexts, and
is then judged by the arms that it recommends for other, unseen ones. `problems/contextual.py`
builds a `Contexts`, and `sampling/contextual` simulates the runs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Never

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.core.compiling import called, entry_point
from tuner.core.streams import Key, normal, uniform, word
from tuner.hashing import array_digest, digest
from tuner.problems.direction import Direction, oriented
from tuner.problems.terms import Terms
from tuner.problems.variation import Vary
from tuner.schema import Mistake


class Episode(NamedTuple):
    """The contexts that one run may meet, a row for each, with the reward of every arm.

    The first rows are the *test rows*, on which the run is judged. It explores on the rest.
    """

    # The contexts have the shape (rows, features).
    contexts: Floats
    # The rewards have the shape (rows, arms). Made-up rewards have no noise in the test rows.
    rewards: Floats
    # Each run shuffles the arms. This gives the original arm of each column of `rewards`.
    order: Integers


@dataclass(frozen=True, eq=False)
class Contexts:
    """The contexts and rewards of a user's table or, if `features` is empty, made-up ones.

    The made-up ones are those of the family `sine`, whose means are sine waves of one feature.
    """

    setting: ClassVar[str] = "contextual"
    plain_rewards = noisiest_means = None

    arms: int
    # A run is judged on this many contexts.
    tests: int
    sigma: float = 0.0
    # Each column of the features is standardised: its mean is subtracted, and it is divided by its
    # standard deviation. `encoding` records those two numbers for each column.
    features: Floats = field(default_factory=lambda: np.zeros((0, 1)))
    rewards: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    encoding: dict[str, Any] | None = None
    direction: Direction = "maximize"

    @cached_property
    def key(self) -> str:
        arrays = [array_digest(self.features), array_digest(self.rewards)]
        if self.direction != "maximize":
            arrays.append(self.direction)
        return digest("contexts", self.arms, self.tests, self.sigma, arrays)

    @property
    def fewest_arms(self) -> int:
        return self.arms

    @property
    def reward_deviation(self) -> float:
        return self.sigma

    @property
    def reward_limits(self) -> tuple[float, float] | None:
        rewards = oriented(self.rewards, self.direction)
        return (float(rewards.min()), float(rewards.max())) if rewards.size else None

    @property
    def largest_budget(self) -> float:
        """The most pulls that a run can make, since each pull uses up one row of the table."""
        return len(self.features) - self.tests if len(self.features) else math.inf

    def varied(self, vary: Vary, terms: Terms) -> Never:
        raise Mistake(("vary",), "needs arms with fixed means, which contexts do not have.")

    def warnings(self, tolerance: float) -> Iterator[str]:
        return iter(())

    def episode(self, key: Key, budget: int) -> Episode:
        """Draw the rows of the run whose random numbers have this `key`.

        `budget` is the most pulls that the run may make. A larger one only adds rows at the end, so
        rules with different budgets are compared on the same contexts.
        """
        rows = self.tests + budget
        order = _shuffled(self.arms, self.arms, key, 0)
        if len(self.features):
            chosen = _shuffled(len(self.features), rows, key, 1)
            rewards = np.ascontiguousarray(self.rewards[np.ix_(chosen, order)])
            return Episode(self.features[chosen], oriented(rewards, self.direction), order)
        episode = Episode(np.empty((rows, 1)), np.empty((rows, self.arms)), order)
        entry_point(_fill_with_sines)(*episode, self.tests, self.sigma, key)
        return episode._replace(rewards=oriented(episode.rewards, self.direction))


def _shuffled(size: int, wanted: int, key: Key, stream: int) -> Integers:
    """Return `wanted` different numbers below `size`, in random order."""
    items = np.arange(size, dtype=np.int64)
    entry_point(_shuffle_start)(items, wanted, key, stream)
    return items[:wanted]


def _shuffle_start(items: Integers, wanted: int, key: Key, stream: int) -> None:
    """Do the first `wanted` steps of a Fisher–Yates shuffle, in place."""
    for i in range(wanted):
        j = i + int(uniform(word(key, stream), i) * (len(items) - i))
        items[i], items[j] = items[j], items[i]


def _fill_with_sines(
    contexts: Floats, rewards: Floats, order: Integers, tests: int, sigma: float, key: Key
) -> None:
    """Draw each context x uniformly from 0 to 2π. Arm a = 1, 2, … has the mean sin(a·x)."""
    for row in range(len(contexts)):
        x = contexts[row, 0] = 2 * math.pi * uniform(word(key, 1), row)
        for column, arm in enumerate(order):
            noise = sigma * _noise(key, arm, row) if row >= tests else 0.0
            rewards[row, column] = math.sin((arm + 1) * x) + noise


@called
def _noise(key: Key, arm: int, row: int) -> float:
    return normal(word(word(key, 2), arm), row)
