"""A scenario: one distribution of instances on which the accuracy constraint must hold."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tuner.arrays import Floats, Records
from tuner.hashing import array_digest, digest
from tuner.problems.contexts import Contexts
from tuner.problems.instances import LISTED, UNCERTAIN_RATES, Population
from tuner.problems.posterior import typical_error
from tuner.simulation.rewards import GAUSSIAN, MEAN_UP_TO, SOURCE


@dataclass(frozen=True, eq=False)
class Distribution:
    """The instances, and how their arms give rewards."""

    population: Population
    rewards: int
    noise: float = 0.0  # of Gaussian rewards
    sources: Records = field(default_factory=lambda: np.zeros(0, SOURCE))  # see `rewards`
    outcomes: Floats = field(default_factory=lambda: np.zeros((3, 0)))
    limits: tuple[float, float] = (0.0, 1.0)  # of rewards that are not Gaussian
    deviation: float | None = None  # of a recorded reward from its arm's mean

    @cached_property
    def key(self) -> str:
        """A hash of the distribution alone, which seeds its streams."""
        law, *arrays, _derived = self.population
        arrays += [self.sources["stop"], self.outcomes[:MEAN_UP_TO]]
        return digest(law, self.rewards, self.noise, [array_digest(array) for array in arrays])

    @cached_property
    def arms(self) -> int:
        """The most arms that an instance has."""
        return int(np.diff(self.population.group_starts).max())

    @property
    def fewest_arms(self) -> int:
        return int(np.diff(self.population.group_starts).min())

    @property
    def sigma(self) -> float:
        """The noise that an algorithm should assume."""
        return self.noise if self.rewards == GAUSSIAN else (self.limits[1] - self.limits[0]) / 2

    @property
    def reward_deviation(self) -> float:
        """The noise that rewards really have, where it is greatest."""
        if self.rewards == GAUSSIAN or self.deviation:
            return self.deviation or self.noise
        rates = self.population.means
        return float(np.sqrt(np.abs(rates * (1 - rates))).max(initial=0 if len(rates) else 0.5))

    @property
    def standard_error(self) -> float:
        """Of a typical arm's mean in uncertain data; otherwise 0."""
        if not len(self.population.precisions):
            return 0.0
        rates = self.population.law == UNCERTAIN_RATES
        return typical_error(rates, self.population.precisions, self.reward_deviation)

    @property
    def has_unit_rewards(self) -> bool:
        return self.rewards != GAUSSIAN and 0 <= self.limits[0] <= self.limits[1] <= 1

    @property
    def has_tied_best(self) -> bool:
        """Whether some listed instance has two best arms."""
        if self.population.law != LISTED:
            return False
        groups = np.split(self.population.means, self.population.group_starts[1:-1])
        return any(np.sum(means == means.max()) > 1 for means in groups)


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    problem: dict[str, Any]  # the space file's entry, with defaults resolved
    distribution: Distribution | Contexts
    tolerance: float
    max_samples: int
    runs: int  # for certification
    batch: int = 1  # how many pulls are requested before their rewards arrive

    @property
    def is_contextual(self) -> bool:
        """If so, a run scores a share from 0 to 1, where otherwise it is right or wrong."""
        return isinstance(self.distribution, Contexts)
