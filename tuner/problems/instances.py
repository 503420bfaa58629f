"""How a run draws its instance: the true means of its arms."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import called, inlined
from tuner.core.streams import Key, uniform, word
from tuner.problems.posterior import SPREADS_SHAPE, draw_means
from tuner.problems.variation import vary_instance

LISTED, DIFFICULTY, RANDOM, UNCERTAIN_RATES, UNCERTAIN_MEANS = range(5)

_LN10 = math.log(10)


class Population(NamedTuple):
    """The instances of one scenario, in a form that compiled code can draw from."""

    law: int
    settings: Floats  # DIFFICULTY: (difficulty, best, lowest mean). Others: the means' limits.
    group_starts: Integers  # a run draws one group g: the arms group_starts[g] to [g + 1] − 1
    means: Floats  # by arm: LISTED, or observed in uncertain data
    precisions: Floats  # of the observed means; see `posterior`
    spreads: Floats  # what follows from those two, by group
    controls: Integers  # the arms that are their groups' incumbents, if any are
    changes: Floats  # to each drawn instance, if any; see `variation`

    @staticmethod
    def of(
        law: int,
        group_sizes: Sequence[int],
        settings: Sequence[float] = (),
        means: ArrayLike = (),
        precisions: ArrayLike = (),
        spreads: ArrayLike = (),
    ) -> "Population":
        return Population(
            law,
            np.array(settings, np.float64),
            np.cumsum([0, *group_sizes], dtype=np.int64),
            np.array(means, np.float64),
            np.array(precisions, np.float64),
            np.array(spreads, np.float64).reshape(-1, *SPREADS_SHAPE),
            np.zeros(0, np.int64),
            np.zeros(0),
        )

    @staticmethod
    def listed(means: ArrayLike, first_is_control: bool = False) -> "Population":
        # Sorted, because runs shuffle the arms: their order is no part of the distribution.
        given = np.asarray(means, np.float64) + 0.0
        population = Population.of(LISTED, [len(given)], means=np.sort(given))
        controls = np.searchsorted(population.means, given[: int(first_is_control)])
        return population._replace(controls=controls.astype(np.int64))


@called
def draw_instance(population: Population, key: Key, arm: Records) -> int:
    """Fill in the true distributions of `arm`, and return how many arms this instance has."""
    group = int(uniform(key, 0) * (len(population.group_starts) - 1))
    first = population.group_starts[group]
    n = int(population.group_starts[group + 1] - first)
    if population.law == DIFFICULTY:
        _draw_by_difficulty(population.settings, key, arm, n)
    elif population.law == RANDOM:
        low, high = population.settings[0], population.settings[1]
        for i in range(n):
            arm[i]["true_mean"] = low + (high - low) * uniform(key, 1 + i)
    elif population.law == LISTED:
        for i in range(n):
            arm[i]["true_mean"] = population.means[first + i]
    else:
        seen = population.means[first : first + n], population.precisions[first : first + n]
        rates, limits = population.law == UNCERTAIN_RATES, population.settings
        draw_means(rates, *seen, population.spreads[group], limits, word(key, 1), arm)
    for i in range(n):
        arm[i]["source"] = first + i
    if len(population.changes):
        return vary_instance(population.changes, population.controls, word(key, -1), arm, n)
    return n


@inlined
def _draw_by_difficulty(settings: Floats, key: Key, arm: Records, n: int) -> None:
    """Thesis 4.1.1. Normalised exponential draws are a flat Dirichlet."""
    difficulty, best, lowest = settings[0], settings[1], settings[2]
    total = 0.0
    for i in range(1, n):
        arm[i]["true_mean"] = -math.log(uniform(key, i))
        total += arm[i]["true_mean"]
    arm[0]["true_mean"] = best
    for i in range(1, n):
        share = n * difficulty * arm[i]["true_mean"] / total
        arm[i]["true_mean"] = max(best - gap_of_difficulty(share), lowest)


_LEAST_LOG, _MOST_LOG, _PIECES, _DEGREE = -40, 80, 4, 8


def _pieces() -> Floats:
    """Δ as a polynomial in ln H, for each 1/`_PIECES` of that. It is exact to about 10⁻¹⁴."""
    nodes = np.polynomial.chebyshev.chebpts1(_DEGREE + 1) / 2
    middles = np.arange(_LEAST_LOG * _PIECES, _MOST_LOG * _PIECES + 1) + 0.5
    wanted = (middles + nodes[:, None]) / _PIECES
    x = np.geomspace(1e-18, 20, 1000)  # log₁₀(1/Δ)
    x = np.interp(wanted, 2 * _LN10 * x + np.log(np.log1p(x) / _LN10), x)
    for _ in range(4):  # Newton's steps
        excess = np.log1p(x) - _LN10 * np.exp(wanted - 2 * _LN10 * x)
        x -= excess / (2 * _LN10 * np.log1p(x) + 1 / (1 + x))
    return np.ascontiguousarray(np.linalg.solve(np.vander(nodes), np.exp(-_LN10 * x)).T)


_GAPS = _pieces()


@inlined
def gap_of_difficulty(difficulty: float) -> float:
    """The gap Δ in (0, 1] with Δ⁻²·log₁₀(1 + log₁₀(1/Δ)) = `difficulty`."""
    place = min(max(math.log(difficulty), _LEAST_LOG), _MOST_LOG) * _PIECES
    piece = math.floor(place)
    coefficients, gap = _GAPS[piece - _LEAST_LOG * _PIECES], 0.0
    for k in range(_DEGREE + 1):
        gap = gap * (place - piece - 0.5) + coefficients[k]
    return gap
