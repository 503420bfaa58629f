"""A scenario: one distribution of instances on which the accuracy constraint must hold."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tuner.arrays import Floats
from tuner.hashing import digest
from tuner.problems.instances import Population
from tuner.simulation.arms import GAUSSIAN


@dataclass(frozen=True, eq=False)
class Distribution:
    """The instances, and how their arms give rewards."""

    population: Population
    rewards: int
    noise: float = 0.0  # of Gaussian rewards
    outcomes: Floats = field(default_factory=lambda: np.zeros((2, 0)))  # see `Arms`
    half_range: float = 0.5  # of bounded rewards

    @cached_property
    def key(self) -> str:
        """A hash of the distribution alone, which seeds its streams."""
        law, *arrays = self.population
        contents = [
            hashlib.sha256(np.asarray(array, "<f8").tobytes()).hexdigest()
            for array in (*arrays, self.outcomes)
        ]
        return digest(law, self.rewards, self.noise, contents)

    @cached_property
    def arms(self) -> int:
        """The most arms that an instance has."""
        return int(np.diff(self.population.group_starts).max())

    @property
    def sigma(self) -> float:
        """The noise that an algorithm should assume."""
        return self.noise if self.rewards == GAUSSIAN else self.half_range

    @property
    def has_tied_best(self) -> bool:
        """Whether some listed instance has two best arms."""
        groups = np.split(self.population.means, self.population.group_starts[1:-1])
        return any(len(means) and np.sum(means == means.max()) > 1 for means in groups)


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    problem: dict[str, Any]  # the space file's entry, with defaults resolved
    distribution: Distribution
    tolerance: float
    max_samples: int
    runs: int  # for certification
