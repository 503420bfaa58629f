"""Draws the *instance* of each simulated run, which is the true means of its arms.

Each kind of problem in a space file builds a `Population`, which says how to draw its means, and
the compiled loops in `sampling/` call `draw_instance` on it at the start of each run.
"""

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

# A population's law says where its means come from. LISTED means are fixed, and RANDOM ones are
# uniform. DIFFICULTY draws gaps whose difficulties have a given sum, where a gap Δ has the
# difficulty Δ⁻²·log₁₀(1 + log₁₀(1/Δ)). The two UNCERTAIN laws draw true means that are plausible
# given recorded data (a Bayesian posterior), for rewards that are 0 or 1 and for other rewards.
LISTED, DIFFICULTY, RANDOM, UNCERTAIN_RATES, UNCERTAIN_MEANS = range(5)

_LN10 = math.log(10)


class Population(NamedTuple):
    """All instances of one scenario, as plain arrays that compiled code can read.

    The arms are divided into groups, and each run draws one group. Recorded data have a group for
    each experiment, and made-up problems have only one.
    """

    law: int
    # For DIFFICULTY these are the difficulty per arm, the best mean and the lowest allowed mean.
    # For the other laws that draw means, they are the lowest and the highest mean.
    settings: Floats
    # Group g has the arms from group_starts[g] to group_starts[g + 1] − 1.
    group_starts: Integers
    # Each arm has its true mean here if the law is LISTED, or else its observed mean, if any.
    means: Floats
    # The precisions say how well each observed mean is known. For a rate that is its number of
    # samples, and for another mean it is one over its squared standard error.
    precisions: Floats
    # Under the UNCERTAIN laws, a group's true means scatter around a common centre. For each group,
    # this lists equally likely cases of that centre and of how widely the means scatter.
    # `posterior.likely_spreads` computes them.
    spreads: Floats
    # This holds each group's control arm, or is empty if the problem names no control.
    controls: Integers
    # A problem's key `vary` can change each drawn instance, for example in its number of arms or
    # its gaps. `Vary.packed` writes those changes into this array, which is empty without `vary`.
    changes: Floats

    @staticmethod
    def of(
        law: int,
        group_sizes: Sequence[int],
        settings: Sequence[float] = (),
        means: ArrayLike = (),
        precisions: ArrayLike = (),
        spreads: ArrayLike = (),
        controls: ArrayLike = (),
    ) -> "Population":
        """Build a population whose arrays have the exact types that compiled code expects."""
        return Population(
            law,
            np.array(settings, np.float64),
            np.cumsum([0, *group_sizes], dtype=np.int64),
            np.array(means, np.float64),
            np.array(precisions, np.float64),
            np.array(spreads, np.float64).reshape(-1, *SPREADS_SHAPE),
            np.array(controls, np.int64),
            np.zeros(0),
        )

    @staticmethod
    def listed(means: ArrayLike, first_is_control: bool = False) -> "Population":
        """Build a population whose only instance has these `means`."""
        # The seeds of the runs come from a hash of the means, so equal problems must have equal
        # bytes. Adding 0.0 turns −0.0 into 0.0, and sorting removes the order, which each run
        # shuffles anyway.
        given = np.asarray(means, np.float64) + 0.0
        rising = np.sort(given)
        controls = np.searchsorted(rising, given[:1] if first_is_control else [])
        return Population.of(LISTED, [len(given)], means=rising, controls=controls)


@called
def draw_instance(population: Population, key: Key, arm: Records) -> int:
    """Draw one instance into the records `arm`, and return its number of arms.

    Each record gets a `true_mean`, and as its `source` the arm's position in the population.
    """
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
    """Draw `n` true means, whose gaps have difficulties that add up to n times `settings[0]`.

    That total is divided at random among the n − 1 arms behind the best, as in section 4.1.1 of the
    thesis that the README mentions. Exponential draws that are divided by their sum make every
    division equally likely. Each arm's part is then converted into its gap. A mean that would fall
    below the lowest allowed one is raised to it, which changes the total.
    """
    difficulty, best, lowest = settings[0], settings[1], settings[2]
    total = 0.0
    for i in range(1, n):
        arm[i]["true_mean"] = -math.log(uniform(key, i))
        total += arm[i]["true_mean"]
    arm[0]["true_mean"] = best
    for i in range(1, n):
        share = n * difficulty * arm[i]["true_mean"] / total
        arm[i]["true_mean"] = max(best - gap_of_difficulty(share), lowest)


# The formula for a gap's difficulty has no closed inverse, and solving it for every arm of every
# run would be slow. So the inverse is tabulated for ln(difficulty) from −40 to 80. Each unit of
# that range is cut into 4 pieces, and each piece gets a polynomial of degree 8.
_LEAST_LOG, _MOST_LOG, _PIECES, _DEGREE = -40, 80, 4, 8


def _pieces() -> Floats:
    """Return a row of coefficients for each piece, which give the gap Δ to about 10⁻¹⁴.

    Each polynomial passes through exact solutions at Chebyshev points of its piece.
    """
    nodes = np.polynomial.chebyshev.chebpts1(_DEGREE + 1) / 2
    middles = np.arange(_LEAST_LOG * _PIECES, _MOST_LOG * _PIECES + 1) + 0.5
    wanted = (middles + nodes[:, None]) / _PIECES
    # The unknown is x = log₁₀(1/Δ). Interpolation gives a first guess, and Newton's method refines
    # it.
    x = np.geomspace(1e-18, 20, 1000)
    x = np.interp(wanted, 2 * _LN10 * x + np.log(np.log1p(x) / _LN10), x)
    for _ in range(4):
        excess = np.log1p(x) - _LN10 * np.exp(wanted - 2 * _LN10 * x)
        x -= excess / (2 * _LN10 * np.log1p(x) + 1 / (1 + x))
    return np.ascontiguousarray(np.linalg.solve(np.vander(nodes), np.exp(-_LN10 * x)).T)


_GAPS = _pieces()


@inlined
def gap_of_difficulty(difficulty: float) -> float:
    """Return the gap Δ in (0, 1] for which Δ⁻²·log₁₀(1 + log₁₀(1/Δ)) = `difficulty`."""
    place = min(max(math.log(difficulty), _LEAST_LOG), _MOST_LOG) * _PIECES
    piece = math.floor(place)
    coefficients, gap = _GAPS[piece - _LEAST_LOG * _PIECES], 0.0
    for k in range(_DEGREE + 1):
        gap = gap * (place - piece - 0.5) + coefficients[k]
    return gap
