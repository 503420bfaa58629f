"""Instances whose arms have fixed means, in the form that runs draw from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tuner.core.arrays import Floats, Records
from tuner.core.rewards import GAUSSIAN, MEAN_UP_TO, SOURCE
from tuner.hashing import array_digest, digest
from tuner.problems.instances import LISTED, UNCERTAIN_RATES, Population
from tuner.problems.posterior import typical_error


@dataclass(frozen=True, eq=False)
class Distribution:
    """The instances, and how their arms give rewards."""

    setting: ClassVar[str] = "sequential"
    encoding: ClassVar[None] = None

    population: Population
    rewards: int
    noise: float = 0.0  # of Gaussian rewards
    sources: Records = field(default_factory=lambda: np.zeros(0, SOURCE))  # see `rewards`
    outcomes: Floats = field(default_factory=lambda: np.zeros((3, 0)))
    limits: tuple[float, float] = (0.0, 1.0)  # of rewards that are not Gaussian
    deviation: float | None = None  # of a recorded reward from its arm's mean

    @cached_property
    def key(self) -> str:
        """Stored studies rest on it: a new field may enter only where it is not at its default."""
        p = self.population
        arrays: list[ArrayLike] = [p.settings, p.group_starts, p.means, p.precisions]
        arrays += [self.sources["stop"], self.outcomes[:MEAN_UP_TO]]
        return digest(p.law, self.rewards, self.noise, [array_digest(array) for array in arrays])

    @cached_property
    def arms(self) -> int:
        return int(np.diff(self.population.group_starts).max())

    @property
    def fewest_arms(self) -> int:
        return int(np.diff(self.population.group_starts).min())

    @property
    def sigma(self) -> float:
        return self.noise if self.rewards == GAUSSIAN else (self.limits[1] - self.limits[0]) / 2

    @property
    def reward_deviation(self) -> float:
        if self.rewards == GAUSSIAN or self.deviation:
            return self.deviation or self.noise
        rates = self.population.means
        return float(np.sqrt(np.abs(rates * (1 - rates))).max(initial=0 if len(rates) else 0.5))

    @property
    def reward_limits(self) -> tuple[float, float] | None:
        return None if self.rewards == GAUSSIAN else self.limits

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

    def doubts(self, tolerance: float) -> Iterator[str]:
        error = self.standard_error
        if not tolerance and self.has_tied_best:
            yield "has tied best arms, which may take max_samples to tell apart. Set a `tolerance`."
        if error and not tolerance:
            yield (
                "is uncertain data, so some runs draw arms that all but tie, and take max_samples. "
                "Set a `tolerance`."
            )
        elif error > tolerance:
            yield (
                f"is too small a pilot to resolve the tolerance of {tolerance:g}: an arm's mean is "
                f"known to ±{error:.2g}. The result leans on the prior, and may be cautious. About "
                f"{(error / tolerance) ** 2:,.1f} times the data would resolve it."
            )
