"""How a run draws its instance: the true means of its arms."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tuner.arrays import Floats, Integers, Records
from tuner.compiling import called, inlined
from tuner.simulation.streams import Key, uniform

LISTED, DIFFICULTY, RANDOM = range(3)

_LN10 = math.log(10)


class Population(NamedTuple):
    """The instances of one scenario, in a form that compiled code can draw from."""

    law: int
    settings: Floats  # DIFFICULTY: (difficulty, best, lowest mean). RANDOM: (low, high).
    group_starts: Integers  # a run draws one group g: the arms group_starts[g] to [g + 1] − 1
    means: Floats  # LISTED: by arm
    outcome_starts: Integers  # recorded rewards: where each arm's outcomes start, and the end

    @staticmethod
    def of(
        law: int,
        group_sizes: Sequence[int],
        settings: Sequence[float] = (),
        means: ArrayLike = (),
        outcome_starts: ArrayLike = (),
    ) -> "Population":
        return Population(
            law,
            np.array(settings, np.float64),
            np.cumsum([0, *group_sizes], dtype=np.int64),
            np.array(means, np.float64),
            np.array(outcome_starts, np.int64),
        )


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
    else:
        for i in range(n):
            arm[i]["true_mean"] = population.means[first + i]
    if len(population.outcome_starts) > 0:
        for i in range(n):
            arm[i]["start"] = population.outcome_starts[first + i]
            arm[i]["stop"] = population.outcome_starts[first + i + 1]
    return n


@inlined
def _draw_by_difficulty(settings: Floats, key: Key, arm: Records, n: int) -> None:
    """Thesis 4.1.1. Normalised exponential draws are a flat Dirichlet."""
    difficulty, best, lowest = settings[0], settings[1], settings[2]
    total = 0.0
    for i in range(1, n):
        total -= math.log(uniform(key, i))
    arm[0]["true_mean"] = best
    for i in range(1, n):
        share = n * difficulty * -math.log(uniform(key, i)) / total
        arm[i]["true_mean"] = max(best - gap_of_difficulty(share), lowest)


@inlined
def gap_of_difficulty(difficulty: float) -> float:
    """The gap Δ in (0, 1] with Δ⁻²·log₁₀(1 + log₁₀(1/Δ)) = `difficulty`."""
    # In x = log₁₀(1/Δ) the left side is convex and rising, so Newton's steps fall onto the root
    # from any start above it.
    x = min(difficulty * _LN10, max(1.0, 0.5 * math.log10(difficulty / 0.3)))
    step = math.inf
    while step > 1e-9 * x:
        excess = math.log1p(x) - difficulty * _LN10 * math.exp(-2 * _LN10 * x)
        step = excess / (2 * _LN10 * math.log1p(x) + 1 / (1 + x))
        x -= step
    return math.exp(-_LN10 * x)
