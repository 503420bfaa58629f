"""Turns recorded rewards into a `Distribution` that simulated runs can draw from.

`recorded.py` calls `resampling` if the table has the rewards themselves, and `summarised` if it has
only each arm's mean, number of rewards (its *size*) and standard deviation. Both take one or more
experiments, of which each run draws one. With `uncertainty`, each run also draws its true means
from their Bayesian posterior, which allows for the noise in the observed means (see
`posterior.py`). An experiment's *pool* is the rewards of all its arms together.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.core.rewards import BERNOULLI, GAUSSIAN, RECORDED, REWEIGHTED, SOURCE
from tuner.problems.distribution import Distribution
from tuner.problems.instances import LISTED, UNCERTAIN_MEANS, UNCERTAIN_RATES, Population
from tuner.problems.posterior import likely_spreads
from tuner.schema import Mistake
from tuner.tables.observations import Amounts

# A histogram counts how often one arm gave each reward.
Histogram = Counter[float]
_Arm = TypeVar("_Arm", bound=tuple[Any, ...])

# An arm with few rewards gives a poor estimate of its own noise, so its rewards are blended with
# its experiment's pool. The pool counts as much as this many of the arm's own rewards.
_POOL_WEIGHT = 5
_NO_LIMITS = (-1e15, 1e15)


class Empirical(NamedTuple):
    """The observed distribution of one arm's rewards, or of a pool's.

    These tuples sort by their mean first, and then by the rest of their content.
    """

    mean: float
    size: int
    # Each pair is a reward and its share of the observations, in rising order of reward.
    shares: list[tuple[float, float]]

    @staticmethod
    def of(histogram: Histogram) -> "Empirical":
        size = histogram.total()
        shares = [(reward + 0.0, n / size) for reward, n in sorted(histogram.items()) if n]
        return Empirical(math.fsum(reward * share for reward, share in shares), size, shares)

    @property
    def variance(self) -> float:
        return math.fsum(share * (reward - self.mean) ** 2 for reward, share in self.shares)


def resampling(
    experiments: Sequence[Sequence[Histogram]],
    uncertainty: bool,
    tolerance: float,
    controls: Sequence[int] = (),
) -> Distribution:
    """Return a distribution whose arms give the rewards of these histograms.

    `controls` holds the position of the control in each experiment, or is empty.
    """
    rewards = {reward for arms in experiments for seen in arms for reward in seen}
    rates = rewards <= {0, 1}
    limits = (0.0, 1.0) if rates else (min(rewards), max(rewards))
    seen = [[Empirical.of(arm) for arm in arms] for arms in experiments]
    order, groups, control_places = _by_content(seen, controls)
    pools = [_pooled(experiments[k]) for k in order]
    ordered = list(zip(groups, pools, strict=True))
    if not rates and any(len(pool.shares) == 1 for pool in pools):
        raise Mistake(("path",), "holds an experiment whose rewards are all equal. No arm is best.")

    arms = [arm for group in groups for arm in group]
    sizes, means = [len(group) for group in groups], [arm.mean for arm in arms]
    deviation = _deviation(_pooled([a for e in experiments for a in e])) if rates else _noise(arms)
    if uncertainty:
        precisions = [_precisions(rates, group, pool) for group, pool in ordered]
        spreads = [
            likely_spreads(
                rates,
                np.array([arm.mean for arm in group]),
                precision,
                _deviation(pool) if rates else math.sqrt(pool.variance),
                tolerance,
            )
            for (group, pool), precision in zip(ordered, precisions, strict=True)
        ]
        law = UNCERTAIN_RATES if rates else UNCERTAIN_MEANS
        population = Population.of(
            law, sizes, limits, means, np.concatenate(precisions), spreads, control_places
        )
    else:
        population = Population.of(LISTED, sizes, means=means, controls=control_places)
    if rates:
        return Distribution(population, BERNOULLI, deviation=deviation)

    # All histograms are laid side by side in `outcomes`: first the arms', and then the pools'. Each
    # arm's record in `sources` says where its own and its pool's begin and end.
    samples = [*arms, *pools] if uncertainty else arms
    starts = np.cumsum([0, *(len(sample.shares) for sample in samples)])
    sources = np.zeros(len(arms), SOURCE)
    sources["start"], sources["stop"] = starts[: len(arms)], starts[1 : len(arms) + 1]
    if uncertainty:
        sources["pool_start"] = np.repeat(starts[len(arms) : -1], sizes)
        sources["pool_stop"] = np.repeat(starts[len(arms) + 1 :], sizes)
        sources["own_share"] = [arm.size / (arm.size + _POOL_WEIGHT) for arm in arms]
    return Distribution(
        population,
        REWEIGHTED if uncertainty else RECORDED,
        sources=sources,
        outcomes=np.ascontiguousarray(np.hstack([_columns(sample) for sample in samples])),
        limits=limits,
        deviation=deviation,
    )


def summarised(
    experiments: Sequence[Amounts],
    uncertainty: bool,
    tolerance: float,
    controls: Sequence[int] = (),
) -> Distribution:
    """Return a distribution for arms known only by their mean, size and standard deviation.

    There are no rewards to resample, so they are Gaussian. To be cautious, every arm gets the noise
    of the noisiest.
    """
    given = [list(zip(arms.mean, arms.size, arms.squares, strict=True)) for arms in experiments]
    _, ordered, control_places = _by_content(given, controls)
    means, precisions, spreads, noise = [], [], [], 0.0
    for experiment in ordered:
        mean, size, squares = np.array(experiment).T
        if squares.sum() <= 0:
            raise Mistake(("path",), "holds an experiment without any noise. Check its spreads.")
        pooled = squares.sum() / (size - 1).sum()
        variances = (squares + _POOL_WEIGHT * pooled) / (size - 1 + _POOL_WEIGHT)
        noise = max(noise, math.sqrt(variances.max()))
        means.append(mean)
        precisions.append(size / variances)
        if uncertainty:
            deviation = math.sqrt(pooled + mean.var())
            spreads.append(likely_spreads(False, mean, size / variances, deviation, tolerance))
    sizes, seen = [len(mean) for mean in means], np.concatenate(means)
    if uncertainty:
        population = Population.of(
            UNCERTAIN_MEANS,
            sizes,
            _NO_LIMITS,
            seen,
            np.concatenate(precisions),
            spreads,
            control_places,
        )
    else:
        population = Population.of(LISTED, sizes, means=seen, controls=control_places)
    return Distribution(population, GAUSSIAN, noise)


def _by_content(
    experiments: list[list[_Arm]], controls: Sequence[int]
) -> tuple[list[int], list[list[_Arm]], Integers]:
    """Sort the experiments, and the arms within each, by their data alone.

    The seeds of the runs come from a hash of the distribution, and renaming an arm or reordering
    the rows should not change those. The result has the experiments' old positions, the sorted
    experiments, and each control's new position among the arms of all experiments.
    """
    groups = [sorted(arms) for arms in experiments]
    places = [groups[k].index(experiments[k][place]) for k, place in enumerate(controls)]
    order = sorted(range(len(groups)), key=lambda k: (groups[k], places[k : k + 1]))
    starts = np.cumsum([0, *(len(groups[k]) for k in order)])
    found = [start + places[k] for start, k in zip(starts[:-1], order, strict=True) if places]
    return order, [groups[k] for k in order], np.array(found, np.int64)


def _pooled(histograms: Sequence[Histogram]) -> Empirical:
    pooled: Histogram = Counter()
    for histogram in histograms:
        pooled.update(histogram)
    return Empirical.of(pooled)


def _deviation(rate: Empirical) -> float:
    """Return the standard deviation of rewards that are 0 or 1.

    Half a success and half a failure are added, so that the result is never 0.
    """
    p = (rate.mean * rate.size + 0.5) / (rate.size + 1)
    return math.sqrt(p * (1 - p))


def _noise(arms: Sequence[Empirical]) -> float:
    """Return the pooled standard deviation within arms or, if that is 0, that of their means."""
    within = math.fsum(arm.size * arm.variance for arm in arms)
    if within == 0:
        return float(np.std([arm.mean for arm in arms]))
    return math.sqrt(within / sum(arm.size - 1 for arm in arms))


def _precisions(rates: bool, arms: Sequence[Empirical], pool: Empirical) -> Floats:
    """Return each arm's size for rates, and otherwise one over its squared standard error."""
    sizes = np.array([arm.size for arm in arms], np.float64)
    if rates:
        return sizes
    squares = np.array([arm.size * arm.variance for arm in arms])
    noise = (math.fsum(squares) + pool.variance) / (pool.size - len(arms) + 1)
    return np.asarray(sizes * (sizes - 1 + _POOL_WEIGHT) / (squares + _POOL_WEIGHT * noise))


def _columns(sample: Empirical) -> Floats:
    """Lay out a histogram as three rows, with a column for each distinct reward.

    The rows are the reward, the cumulative share, and the cumulative sum of share × reward.
    """
    values, shares = np.array(sample.shares).T
    return np.array([values, np.cumsum(shares), np.cumsum(values * shares)])
