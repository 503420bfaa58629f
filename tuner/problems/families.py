"""The families of made-up problems, whose rewards are Gaussian or Bernoulli.

Each class lists the keys of one `family` in a space file, which is one kind of problem. It builds a
`Population`, the distribution from which each run draws its true means. A *gap* is the distance of
an arm's mean from the best one. When minimizing, `oriented` converts the user's means so that
larger is better.
"""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from tuner.core.rewards import BERNOULLI, GAUSSIAN, SOURCE
from tuner.problems.direction import Direction, oriented
from tuner.problems.distribution import Distribution
from tuner.problems.instances import DIFFICULTY, RANDOM, Population
from tuner.problems.problem import MOST_ARMS, ArmCount, Problem
from tuner.problems.terms import Terms
from tuner.schema import AnyCase, Mistake, Positive, Real


class Synthetic(Problem):
    """The keys that all made-up families share, which say how noisy the rewards are."""

    rewards: Annotated[Literal["gaussian", "bernoulli"], AnyCase] = "gaussian"
    sigma: Positive = 0.5

    def title(self) -> str:
        if self.rewards == "bernoulli":
            return f"{self.shape()}, Bernoulli"
        return self.shape() if self.sigma == 0.5 else f"{self.shape()}, noise {self.sigma:g}"

    def unused_keys(self) -> set[str]:
        return {"sigma"} if self.rewards == "bernoulli" else set()

    def distribution(self, terms: Terms) -> Distribution:
        if self.rewards == "gaussian":
            return Distribution(self.population(terms), GAUSSIAN, noise=self.sigma)
        return Distribution(self.population(terms), BERNOULLI)

    @abstractmethod
    def shape(self) -> str:
        """Describe the means in a few words, which begin the scenario's name."""

    @abstractmethod
    def population(self, terms: Terms) -> Population:
        """Return the population from which each run draws its true means."""

    def _behind(self, best: float, gap: float, key: str, direction: Direction) -> float:
        """Return the mean that is worse than `best` by `gap`, converted so that larger is better.

        If that is a Bernoulli mean outside 0 to 1, the error names the space file's `key` as the
        cause.
        """
        mean = oriented(best, direction) - gap
        self._check_mean(key, oriented(mean, direction))
        return mean

    def _check_mean(self, key: str, value: float) -> None:
        # A mean that should be exactly 0 may come out just below it, through rounding.
        if self.rewards == "bernoulli" and not -1e-12 <= value <= 1:
            raise Mistake(
                (key,), f"gives a mean of {value:g}, but a Bernoulli mean is a rate from 0 to 1."
            )


class Means(Synthetic):
    """The family `means`, whose means are listed in the file."""

    single_values: ClassVar[set[str]] = {*Problem.single_values, "means", "sigmas"}

    means: Annotated[list[Real], Field(min_length=2, max_length=MOST_ARMS)]
    # These give each arm a noise of its own, in the order of `means`.
    sigmas: list[Positive] | None = None

    def title(self) -> str:
        if not self.sigmas:
            return super().title()
        return f"{self.shape()}, noise {min(self.sigmas):g} to {max(self.sigmas):g}"

    def unused_keys(self) -> set[str]:
        return {"sigma"} if self.sigmas else super().unused_keys()

    def distribution(self, terms: Terms) -> Distribution:
        if self.sigmas is None:
            return super().distribution(terms)
        if self.rewards == "bernoulli" or "sigma" in self.model_fields_set:
            other = "`rewards: bernoulli`" if self.rewards == "bernoulli" else "`sigma`"
            raise Mistake(("sigmas",), f"cannot go with {other}, which sets the noise. Remove one.")
        if len(self.sigmas) != len(self.means):
            counts = f"has {len(self.sigmas)} entries for {len(self.means)} means"
            raise Mistake(("sigmas",), f"{counts}. Give one noise for each arm.")
        # The population sorts its means, so the noises must be put in the same order.
        order = np.lexsort([np.array(self.sigmas), oriented(np.array(self.means), terms.direction)])
        population = self.population(terms)
        if terms.control:
            population = population._replace(controls=np.flatnonzero(order == 0))
        sources = np.zeros(len(order), SOURCE)
        sources["noise_factor"] = np.array(self.sigmas)[order] / max(self.sigmas)
        return Distribution(population, GAUSSIAN, max(self.sigmas), sources)

    def shape(self) -> str:
        if len(self.means) > 4:
            return f"{len(self.means)} listed means"
        return "means " + ", ".join(f"{mean:g}" for mean in self.means)

    def population(self, terms: Terms) -> Population:
        self._check_mean("means", min(self.means))
        self._check_mean("means", max(self.means))
        return Population.listed(oriented(np.array(self.means), terms.direction), terms.control)


class Difficulty(Synthetic):
    """The family `difficulty`, whose gaps are random but have a given mean difficulty.

    A gap Δ has the difficulty Δ⁻²·log₁₀(1 + log₁₀(1/Δ)), which is about 30 for a gap of 0.1. The
    difficulties of the gaps add up to `arms` times `difficulty`.
    """

    arms: ArmCount
    difficulty: Positive
    best: Real = 0.9

    def shape(self) -> str:
        return f"difficulty {self.difficulty:g}, {self.arms} arms"

    def population(self, terms: Terms) -> Population:
        self._check_mean("best", self.best)
        lowest = 0.0 if self.rewards == "bernoulli" else -math.inf
        return Population.of(
            DIFFICULTY,
            [self.arms],
            settings=[self.difficulty, oriented(self.best, terms.direction), lowest],
        )


class Random(Synthetic):
    """The family `random`, whose means are drawn uniformly from `low` to `high`."""

    arms: ArmCount
    low: Real = 0.0
    high: Real = 1.0

    def shape(self) -> str:
        return f"random {self.low:g} to {self.high:g}, {self.arms} arms"

    def population(self, terms: Terms) -> Population:
        if self.low >= self.high:
            raise Mistake(("low",), f"must be below high, which is {self.high:g}.")
        self._check_mean("low", self.low)
        self._check_mean("high", self.high)
        return Population.of(
            RANDOM,
            [self.arms],
            settings=sorted(oriented(x, terms.direction) for x in (self.low, self.high)),
        )


class Sparse(Synthetic):
    """The family `sparse`, in which all other arms lie `gap` behind the best."""

    arms: ArmCount
    gap: Annotated[Real, Field(ge=0)]
    best: Real = 0.5

    def shape(self) -> str:
        return f"sparse, gap {self.gap:g}, {self.arms} arms"

    def population(self, terms: Terms) -> Population:
        gaps = {"best": 0, "gap": self.gap}
        best, other = (self._behind(self.best, x, key, terms.direction) for key, x in gaps.items())
        return Population.listed([best, *[other] * (self.arms - 1)])


class CloseRival(Synthetic):
    """The family `close_rival`: one arm trails the best by `gap`, and all others by `rest`."""

    arms: ArmCount
    gap: Annotated[Real, Field(ge=0)]
    rest: Annotated[Real, Field(ge=0)]
    best: Real = 0.5

    def shape(self) -> str:
        return f"close rival, gap {self.gap:g}, {self.arms} arms"

    def population(self, terms: Terms) -> Population:
        gaps = {"best": 0, "gap": self.gap, "rest": self.rest}
        best, rival, other = (
            self._behind(self.best, x, key, terms.direction) for key, x in gaps.items()
        )
        return Population.listed([best, rival, *[other] * (self.arms - 2)])


class Power(Synthetic):
    """The family `power`, in which arm i of n has the mean 1 − (i/n)^alpha, counting from i = 0."""

    arms: ArmCount
    alpha: Positive

    def shape(self) -> str:
        return f"power {self.alpha:g}, {self.arms} arms"

    def population(self, terms: Terms) -> Population:
        # The means are rounded, because the last digit of a power differs between machines, and the
        # seeds of the runs come from a hash of the means.
        means = [round(1 - (i / self.arms) ** self.alpha, 12) for i in range(self.arms)]
        return Population.listed(oriented(np.array(means), terms.direction))
