"""The source of runs for ordinary problems, where each arm has one true mean throughout a run.

A `Distribution` has two parts. Its `Population` says how a run draws an *instance*, which is the
true means of its arms. Its other fields say how a pull then gives a reward, and `core/rewards.py`
does the drawing. Recorded data may hold several experiments, called *groups*, of which each run
draws one.

`vary` is the key of a space file that changes one aspect of a problem, such as its number of arms,
its gaps or its noise. A `Vary` holds those changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.rewards import (
    BERNOULLI,
    GAUSSIAN,
    MEAN_UP_TO,
    RECORDED,
    REWEIGHTED,
    SHARE_UP_TO,
    SOURCE,
    VALUE,
)
from tuner.hashing import array_digest, digest
from tuner.problems.instances import LISTED, RANDOM, UNCERTAIN_RATES, Population
from tuner.problems.posterior import typical_error
from tuner.problems.terms import Terms
from tuner.problems.variation import Vary


@dataclass(frozen=True, eq=False)
class Distribution:
    """A population of instances, and the way in which their arms give rewards."""

    setting: ClassVar[str] = "sequential"
    encoding = None

    population: Population
    # The kind of rewards is one of the constants of `core/rewards.py`, such as GAUSSIAN.
    rewards: int
    # Gaussian rewards have this standard deviation. If the arms differ, it is the largest.
    noise: float = 0.0
    # If the arms differ in more than their means, each has a record here. It gives the arm's noise,
    # or the columns of `outcomes` that hold the histogram of its recorded rewards.
    sources: Records = field(default_factory=lambda: np.zeros(0, SOURCE))
    outcomes: Floats = field(default_factory=lambda: np.zeros((3, 0)))
    # Rewards that are not Gaussian lie between these limits.
    limits: tuple[float, float] = (0.0, 1.0)
    # This is the standard deviation of one recorded or Bernoulli reward. If it is None, it is
    # computed from the rates of the population.
    deviation: float | None = None
    # Under `vary`, each reward's distance from its arm's mean may be multiplied by this.
    stretch: float | None = None

    @cached_property
    def key(self) -> str:
        """A hash of the distribution, from which its random numbers are seeded.

        A stored study must keep its seeds. So a field that is added later may enter the hash only
        when it is not at its default.
        """
        p = self.population
        arrays: list[ArrayLike] = [p.settings, p.group_starts, p.means, p.precisions]
        arrays += [self.sources["stop"], self.outcomes[:MEAN_UP_TO]]
        optional = p.controls, p.changes, [self.stretch] if self.stretch else [], self.noise_factors
        arrays += [x for x in optional if len(x)]
        return digest(p.law, self.rewards, self.noise, [array_digest(array) for array in arrays])

    @cached_property
    def noise_factors(self) -> Floats:
        """Each arm's noise as a share of `noise`, if Gaussian arms differ in it, or else empty."""
        return np.array(self.sources["noise_factor"] if self.rewards == GAUSSIAN else [], float)

    @cached_property
    def arms(self) -> int:
        return int(self._sizes.max())

    @cached_property
    def room(self) -> int:
        """The most arms that an instance has while it is drawn, before `vary` leaves any out."""
        return max(self.arms, int(np.diff(self.population.group_starts).max()))

    @property
    def fewest_arms(self) -> int:
        return int(self._sizes.min())

    @property
    def _sizes(self) -> Integers:
        """The numbers of arms that an instance can have.

        `changes[0]` is the number of arms that `vary` asks for, or 0 if it asks for none.
        """
        resized = self.population.changes[:1].astype(np.int64)
        return resized if resized.any() else np.diff(self.population.group_starts)

    @property
    def sigma(self) -> float:
        return self.noise if self.rewards == GAUSSIAN else (self.limits[1] - self.limits[0]) / 2

    @property
    def reward_deviation(self) -> float:
        if self.rewards == GAUSSIAN:
            return self.noise
        return (self.deviation or _deviation_of_rates(self.population)) * (self.stretch or 1)

    @property
    def reward_limits(self) -> tuple[float, float] | None:
        return None if self.rewards == GAUSSIAN or self.stretch else self.limits

    @property
    def plain_rewards(self) -> dict[str, Any] | None:
        if self.rewards == GAUSSIAN and not len(self.noise_factors):
            return {"rewards": "gaussian", "sigma": self.noise}
        return {"rewards": "bernoulli"} if self.rewards == BERNOULLI else None

    @property
    def standard_error(self) -> float:
        """The standard error of a typical arm's recorded mean, or 0 if the means count as exact."""
        if not len(self.population.precisions):
            return 0.0
        rates = self.population.law == UNCERTAIN_RATES
        return typical_error(rates, self.population.precisions, self.reward_deviation)

    @property
    def has_unit_rewards(self) -> bool:
        """Whether every reward lies between 0 and 1."""
        return (
            self.rewards != GAUSSIAN
            and not self.stretch
            and 0 <= self.limits[0] <= self.limits[1] <= 1
        )

    @property
    def has_tied_best(self) -> bool:
        """Whether the means are fixed, and two arms of one instance tie for the best."""
        if self.population.law != LISTED or len(self.population.changes):
            return False
        groups = np.split(self.population.means, self.population.group_starts[1:-1])
        return any(np.sum(means == means.max()) > 1 for means in groups)

    def varied(self, vary: Vary, terms: Terms) -> "Distribution":
        source = self._with_means(vary, terms) if vary.means else self
        is_bounded = self.rewards in (BERNOULLI, REWEIGHTED)
        changes = vary.packed(terms.direction, self.limits if is_bounded else None)
        source = replace(source, population=source.population._replace(changes=changes))
        if self.rewards == GAUSSIAN:
            return replace(source, noise=self.noise * vary.noise)
        if self.rewards == BERNOULLI and (vary.means or vary.shift):
            shift = vary.signed_shift(terms.direction)
            source = replace(source, deviation=_deviation_of_rates(source.population, shift))
        # RECORDED rewards are drawn straight from a histogram, and ignore the arm's true mean.
        # Setting `stretch`, even to 1, makes them follow a changed mean: a reward is then the new
        # mean plus `stretch` times the draw's distance from the histogram's mean.
        is_moved = self.rewards == RECORDED and vary != Vary(arms=vary.arms)
        return replace(source, stretch=vary.noise if is_moved or vary.noise != 1 else None)

    @property
    def noisiest_means(self) -> Floats | None:
        return self.population.means[self._by_noise] if len(self.sources) else None

    @cached_property
    def _by_noise(self) -> Integers:
        """The arms of the noisiest group, in order of rising noise.

        A group's noise is judged by the sum of the variances of its two noisiest arms.
        """
        variances = self.noise_factors**2
        if not len(variances):
            variances = np.array([_variance(source, self.outcomes) for source in self.sources])
        groups = np.split(np.arange(len(variances)), self.population.group_starts[1:-1])
        arms = max(groups, key=lambda arms: np.sort(variances[arms])[-2:].sum())
        return arms[np.argsort(variances[arms], kind="stable")]

    def _with_means(self, vary: Vary, terms: Terms) -> "Distribution":
        """Return a copy whose means are those that `vary` lists.

        With recorded data, each new arm borrows the rewards of a recorded one, its *lender*. The
        lenders are spread evenly over the largest group, from its lowest mean to its highest. If
        `vary.noisiest` names an arm, they are spread over the noisiest group in order of noise, and
        the named arm gets the noisiest lender.
        """
        means, starts = vary.listed(terms.direction), self.population.group_starts
        listed = replace(self, population=Population.listed(means, terms.control))
        if not len(self.sources):
            return listed
        group = int(np.diff(starts).argmax())
        arms = self._by_noise if vary.noisiest else np.arange(starts[group], starts[group + 1])
        lenders = arms[np.linspace(0, len(arms) - 1, len(means)).round().astype(int)]
        if vary.noisiest:
            place = np.argsort(np.argsort(means, kind="stable"))[vary.noisiest - 1]
            lenders = np.insert(lenders[:-1], place, lenders[-1])
        return replace(listed, sources=self.sources[lenders])

    def warnings(self, tolerance: float) -> Iterator[str]:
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


def _deviation_of_rates(population: Population, shift: float = 0.0) -> float:
    """Return the largest standard deviation √(p(1 − p)) among the population's rates p.

    `shift` is first added to each rate. The result is 0.5, the largest possible, if the rates are
    not known in advance.
    """
    rates = population.means + shift
    if population.law == RANDOM:
        rates = np.clip([0.5], *(population.settings + shift))
    return float(np.sqrt(np.abs(rates * (1 - rates))).max(initial=0 if len(rates) else 0.5))


def _variance(source: np.void, outcomes: Floats) -> float:
    """Return the variance of one recorded arm's rewards.

    If each run draws new true means for the recorded arms, an arm's rewards come from its own
    histogram with the weight `own_share`, and otherwise from that of its whole experiment. The two
    variances are then averaged with the same weights.
    """

    def of_histogram(start: int, stop: int) -> float:
        values, shares = outcomes[VALUE, start:stop], outcomes[SHARE_UP_TO, start:stop]
        return float(np.diff(shares, prepend=0) @ (values - outcomes[MEAN_UP_TO, stop - 1]) ** 2)

    own, share = of_histogram(source["start"], source["stop"]), float(source["own_share"])
    return (
        share * own + (1 - share) * of_histogram(source["pool_start"], source["pool_stop"])
        if share
        else own
    )
