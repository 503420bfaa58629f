"""The source of runs whose samples arrive in rounds, as one sum of rewards for each arm.

A day of an A/B test is such a round. `Totals` wraps the `Distribution` of single rewards, and the
code in `sampling/rounds` draws a whole round's sums (its *totals*) from it at once. To make that
possible for recorded rewards, they are first grouped into a few bins.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.rewards import BERNOULLI, SHARE_UP_TO, VALUE
from tuner.hashing import digest
from tuner.problems.direction import oriented
from tuner.problems.distribution import Distribution
from tuner.problems.instances import RANDOM
from tuner.problems.terms import Terms
from tuner.problems.variation import Vary

BINS = 16
# These name the four rows that each arm has in `Totals.bins`, whose docstring describes them.
BIN_VALUE, OWN_SHARE, POOL_SHARE, LEFTOVER = range(4)


@dataclass(frozen=True, eq=False)
class Totals:
    """A problem without contexts, of whose rewards a rule sees only each round's totals."""

    setting: ClassVar[str] = "rounds"
    encoding = None
    # Unlike shared test items, these samples never run out.
    items: ClassVar[float] = math.inf

    # This is the distribution of single rewards.
    single: Distribution
    terms: Terms
    # In successive rounds, all means are multiplied by these factors, whose average is 1.
    drift: tuple[float, ...]
    # The size of each round is multiplied by this.
    traffic: float

    @cached_property
    def key(self) -> str:
        rounds, terms = self.terms.rounds, self.terms
        drift = (
            [[round(x, 12) for x in self.drift], terms.direction] if len(self.drift) > 1 else None
        )
        return digest(
            self.single.key,
            rounds and rounds.meaning,
            terms.control,
            terms.top,
            drift,
            self.traffic,
        )

    @property
    def arms(self) -> int:
        return self.single.arms

    @property
    def fewest_arms(self) -> int:
        return self.single.fewest_arms

    @property
    def sigma(self) -> float:
        """The noise that a rule should assume.

        For rewards from 0 to 1 it is half their range, and for others their standard deviation.
        Without rounds, half the range is used for all bounded rewards. For skewed ones such as
        revenue, that is so large that it would outweigh the noise that a rule in rounds estimates
        from its data.
        """
        return self.single.sigma if self.single.has_unit_rewards else self.reward_deviation

    @property
    def reward_deviation(self) -> float:
        return self.single.reward_deviation

    @property
    def reward_limits(self) -> tuple[float, float] | None:
        return self.single.reward_limits

    @property
    def plain_rewards(self) -> dict[str, Any] | None:
        return self.single.plain_rewards

    @property
    def noisiest_means(self) -> Floats | None:
        return self.single.noisiest_means

    def varied(self, vary: Vary, terms: Terms) -> "Totals":
        return replace(self, single=self.single.varied(vary, terms))

    def warnings(self, tolerance: float) -> Iterator[str]:
        yield from self.single.warnings(tolerance)
        population = self.single.population
        rates = population.settings if population.law == RANDOM else population.means
        highest = oriented(rates, self.terms.direction).max(initial=0) * max(self.drift)
        if self.single.rewards == BERNOULLI and highest > 1:
            yield (
                f"has a drift that takes a rate to {highest:.3g}. At 1, no arms differ. Give the "
                "rates and the drift of the opposite outcome, with the opposite `direction`."
            )

    @cached_property
    def bins(self) -> Floats:
        """The recorded rewards in bins, as an array of the shape (recorded arms, 4, BINS).

        The recorded data may hold several experiments, and all arms of one use the same bins. An
        arm's four rows hold each bin's mean reward, the arm's share in each bin, the whole
        experiment's share in each, and the variance that is left within the bins. That variance is
        simulated as normal noise. If there is any, the bins are ordered by their distance from the
        mean, with the farthest first.
        """
        single = self.single
        result = np.zeros((len(single.sources), 4, BINS))
        starts = single.population.group_starts if single.outcomes.size else np.zeros(0, np.int64)
        for first, stop in itertools.pairwise(starts):
            sources = single.sources[first:stop]
            columns = [single.outcomes[:, s["start"] : s["stop"]] for s in sources]
            shares = [np.diff(own[SHARE_UP_TO], prepend=0) for own in columns]
            values = np.concatenate([own[VALUE] for own in columns])
            order = np.argsort(values, kind="stable")
            weights = np.concatenate(shares)[order] / len(sources)
            edges, means, pool, leftover = _binned(values[order], weights)
            for arm, own, share, source in zip(
                result[first:stop], columns, shares, sources, strict=True
            ):
                seen = np.bincount(np.searchsorted(edges, own[VALUE], "right"), share, len(pool))
                own_weight = source["own_share"] or 1
                arm[:LEFTOVER, : len(pool)] = (
                    means,
                    own_weight * seen + (1 - own_weight) * pool,
                    pool,
                )
                arm[LEFTOVER] = leftover
                if leftover:
                    arm[:] = arm[:, np.argsort(-abs(means - pool @ means), kind="stable")]
        return result


def _binned(rising: Floats, weights: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Group sorted rewards into at most `BINS` bins, whose means keep most of their variance.

    The bin with the most variance is split at its mean, again and again, so rare large rewards get
    bins of their own. The result has the lowest reward of each bin but the first, the bins' means,
    their shares, and the variance that is left within them.
    """

    def measured(start: int, stop: int) -> tuple[float, int, int, float]:
        x, w = rising[start:stop], weights[start:stop]
        mean = float(np.average(x, weights=w)) if x[0] < x[-1] else float(x[0])
        return float(w @ (x - mean) ** 2), start, stop, mean

    bins = [measured(0, len(rising))]
    while len(bins) < BINS and max(bins)[0] > 0:
        bins.remove(widest := max(bins))
        _, start, stop, mean = widest
        # The cut is kept above the bin's least reward and at or below its largest, so that rounding
        # cannot leave one half empty.
        cut = int(
            np.searchsorted(
                rising, min(max(mean, np.nextafter(rising[start], np.inf)), rising[stop - 1])
            )
        )
        bins += [measured(start, cut), measured(cut, stop)]
    variances, starts, _, means = zip(*sorted(bins, key=lambda bin: bin[1]), strict=True)
    shares = np.add.reduceat(weights, starts)
    return rising[list(starts[1:])], np.array(means), shares, sum(variances)
