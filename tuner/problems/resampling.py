"""Turns histograms or summaries of recorded rewards into a distribution to draw from."""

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

Histogram = Counter[float]  # how often one arm gave each reward
_Arm = TypeVar("_Arm", bound=tuple[Any, ...])

_POOL_WORTH = 5  # an arm's experiment says as much about its noise as so many of its own rewards
_NO_LIMITS = (-1e15, 1e15)


class Sample(NamedTuple):
    """One histogram. The order of the fields sorts arms by their content alone."""

    mean: float
    size: int
    shares: list[tuple[float, float]]  # (reward, share), rising

    @staticmethod
    def of(histogram: Histogram) -> "Sample":
        size = histogram.total()
        shares = [(reward + 0.0, n / size) for reward, n in sorted(histogram.items()) if n]
        return Sample(math.fsum(reward * share for reward, share in shares), size, shares)

    @property
    def variance(self) -> float:
        return math.fsum(share * (reward - self.mean) ** 2 for reward, share in self.shares)


def resampling(
    experiments: Sequence[Sequence[Histogram]],
    uncertainty: bool,
    tolerance: float,
    controls: Sequence[int] = (),
) -> Distribution:
    """`controls` holds the place of one arm in each experiment, or nothing."""
    rewards = {reward for arms in experiments for seen in arms for reward in seen}
    rates = rewards <= {0, 1}
    limits = (0.0, 1.0) if rates else (min(rewards), max(rewards))
    seen = [[Sample.of(arm) for arm in arms] for arms in experiments]
    order, groups, incumbents = _by_content(seen, controls)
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
        population = Population.of(law, sizes, limits, means, np.concatenate(precisions), spreads)
    else:
        population = Population.of(LISTED, sizes, means=means)
    population = population._replace(controls=incumbents)
    if rates:
        return Distribution(population, BERNOULLI, deviation=deviation)

    samples = [*arms, *pools] if uncertainty else arms
    starts = np.cumsum([0, *(len(sample.shares) for sample in samples)])
    sources = np.zeros(len(arms), SOURCE)
    sources["start"], sources["stop"] = starts[: len(arms)], starts[1 : len(arms) + 1]
    if uncertainty:
        sources["pool_start"] = np.repeat(starts[len(arms) : -1], sizes)
        sources["pool_stop"] = np.repeat(starts[len(arms) + 1 :], sizes)
        sources["own_share"] = [arm.size / (arm.size + _POOL_WORTH) for arm in arms]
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
    """With none to resample, rewards are Gaussian, and as noisy as the noisiest arm's."""
    given = [list(zip(arms.mean, arms.size, arms.squares, strict=True)) for arms in experiments]
    _, ordered, incumbents = _by_content(given, controls)
    means, precisions, spreads, noise = [], [], [], 0.0
    for experiment in ordered:
        mean, size, squares = np.array(experiment).T
        if squares.sum() <= 0:
            raise Mistake(("path",), "holds an experiment without any noise. Check its spreads.")
        pooled = squares.sum() / (size - 1).sum()
        variances = (squares + _POOL_WORTH * pooled) / (size - 1 + _POOL_WORTH)
        noise = max(noise, math.sqrt(variances.max()))
        means.append(mean)
        precisions.append(size / variances)
        if uncertainty:
            deviation = math.sqrt(pooled + mean.var())
            spreads.append(likely_spreads(False, mean, size / variances, deviation, tolerance))
    sizes, seen = [len(mean) for mean in means], np.concatenate(means)
    if uncertainty:
        population = Population.of(
            UNCERTAIN_MEANS, sizes, _NO_LIMITS, seen, np.concatenate(precisions), spreads
        )
    else:
        population = Population.of(LISTED, sizes, means=seen)
    return Distribution(population._replace(controls=incumbents), GAUSSIAN, noise)


def _by_content(
    experiments: list[list[_Arm]], controls: Sequence[int]
) -> tuple[list[int], list[list[_Arm]], Integers]:
    """The experiments' order, their arms in order, and the controls' places among all arms.

    So neither names nor the order of rows is part of the distribution.
    """
    groups = [sorted(arms) for arms in experiments]
    places = [groups[k].index(experiments[k][place]) for k, place in enumerate(controls)]
    order = sorted(range(len(groups)), key=lambda k: (groups[k], places[k : k + 1]))
    starts = np.cumsum([0, *(len(groups[k]) for k in order)])
    found = [start + places[k] for start, k in zip(starts[:-1], order, strict=True) if places]
    return order, [groups[k] for k in order], np.array(found, np.int64)


def _pooled(histograms: Sequence[Histogram]) -> Sample:
    pooled: Histogram = Counter()
    for histogram in histograms:
        pooled.update(histogram)
    return Sample.of(pooled)


def _deviation(rate: Sample) -> float:
    """Of a reward of 0 or 1. Half a success keeps it above 0 where none was seen."""
    p = (rate.mean * rate.size + 0.5) / (rate.size + 1)
    return math.sqrt(p * (1 - p))


def _noise(arms: Sequence[Sample]) -> float:
    """The pooled standard deviation within arms, or else between them."""
    within = math.fsum(arm.size * arm.variance for arm in arms)
    if within == 0:
        return float(np.std([arm.mean for arm in arms]))
    return math.sqrt(within / sum(arm.size - 1 for arm in arms))


def _precisions(rates: bool, arms: Sequence[Sample], pool: Sample) -> Floats:
    sizes = np.array([arm.size for arm in arms], np.float64)
    if rates:
        return sizes
    squares = np.array([arm.size * arm.variance for arm in arms])
    noise = (math.fsum(squares) + pool.variance) / (pool.size - len(arms) + 1)
    return np.asarray(sizes * (sizes - 1 + _POOL_WORTH) / (squares + _POOL_WORTH * noise))


def _columns(sample: Sample) -> Floats:
    values, shares = np.array(sample.shares).T
    return np.array([values, np.cumsum(shares), np.cumsum(values * shares)])
