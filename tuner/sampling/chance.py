"""This module computes the chance that a run's answer is right, given the rewards that it saw.

Averaging that chance measures a rule's accuracy far more precisely than counting right answers.
Every run deals the true means to the arms at random, so before any reward, all assignments of the
means are equally likely. Afterwards, the chance of an assignment is in proportion to its
likelihood. For any rule that sees only its rewards, the resulting chance of being right has the
same expectation as the plain 0 or 1, and a much smaller variance (Rao–Blackwell).

There are too many assignments to visit them all. So means are exchanged only within a block of
arms, made of the answer and its rivals. The rivals are the arms that the rewards separate least
from the answer. Every other arm keeps its own true mean. The block must be chosen without looking
at the true means, or the result would be biased.

A block has at most 10 arms. A control keeps its mean, and means are exchanged only among arms of
equal noise. The method needs Gaussian or Bernoulli rewards, and works for a user's own rules too.
In these cases no chance is computed, and runs are only counted as right or wrong: rewards that are
drawn from a user's data, Bernoulli rewards whose noise was rescaled, shared items, means that
drift, an answer that names several arms, and a user's simulator.

The code that uses the chances checks them. If their sum and the count of right answers disagree by
more than noise explains, it reports the count, and a certificate must then pass on both. From n
runs, the chances cannot measure an error rate far below 1/n. So a rule that errs so rarely is shown
as 100% accurate, together with a lower confidence bound.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import called, inlined
from tuner.core.rewards import BERNOULLI, GAUSSIAN
from tuner.problems.distribution import Distribution
from tuner.simulation.outcomes import ROUNDING

_SMALLEST_BLOCK, _LARGEST_BLOCK = 4, 10  # These count arms. Each further arm doubles the time.
# A block of n arms takes about n·2ⁿ⁻¹ steps of summing. It grows beyond the smallest size only
# while that is at most this many steps for each pull of the run. That adds at most a third to the
# run's time.
_STEPS_PER_PULL = 5
# A likelihood ratio below exp(−69), or 10⁻³⁰, counts as 0. Products of smaller ones would become
# subnormal floats, on which processors are very slow.
_NEGLIGIBLE = -69.0

# A subset of a block is written as an integer, with a bit for each member. These tables give its
# number of members, and the index of its lowest bit.
_SIZE = np.array([subset.bit_count() for subset in range(1 << _LARGEST_BLOCK)])
_FIRST_MEMBER = np.array([(s & -s).bit_length() - 1 for s in range(1 << _LARGEST_BLOCK)])


class Likelihood(NamedTuple):
    """The model of a scenario's rewards, together with working memory for one thread."""

    is_bernoulli: bool
    noise: float  # This is the standard deviation of Gaussian rewards.
    # If arms differ in noise, an arm's is `noise` times the entry here at its `source`, which is
    # the arm's position in the problem before the arms were shuffled.
    noise_factors: Floats
    block: Integers  # This lists the arms of the block, beginning with the answer.
    distances: Floats  # This has the z-score, times the noise, by which each trails the answer.
    weights: Floats  # [i, j] is the likelihood of member i's rewards under member j's true mean.
    # For each subset of the block's means, this sums the likelihoods of all ways to deal them to as
    # many rivals. `_sum_over_assignments` fills it in.
    permanents: Floats

    @staticmethod
    def of(source: Distribution) -> "Likelihood":
        return Likelihood(
            source.rewards == BERNOULLI,
            float(source.noise),
            source.noise_factors,
            np.zeros(_LARGEST_BLOCK, np.int64),
            np.zeros(_LARGEST_BLOCK),
            np.zeros((_LARGEST_BLOCK, _LARGEST_BLOCK)),
            np.zeros(1 << _LARGEST_BLOCK),
        )


# Compiled loops need an argument of this type even where runs are only counted.
NO_LIKELIHOOD = Likelihood(
    False, 0.0, np.zeros(0), np.zeros(0, np.int64), np.zeros(0), np.zeros((0, 0)), np.zeros(0)
)
LIKELIHOOD_TYPE = numba.typeof(NO_LIKELIHOOD)


def has_likelihood(source: Distribution) -> bool:
    """Return whether the likelihood of an arm's mean follows from two figures alone.

    Those are the arm's number of pulls and the sum of its rewards. That holds for Gaussian and
    Bernoulli rewards, unless `source.stretch` rescales their distances from the mean.
    """
    return source.rewards in (GAUSSIAN, BERNOULLI) and not source.stretch


@called
def chance_of_being_right(
    model: Likelihood, arm: Records, answer: int, control: int, tolerance: float, work: float
) -> float:
    """Return the chance that `answer` is correct, given the rewards of a finished run.

    `arm` has each arm's `count` of pulls, `total` reward, `true_mean` and `source`. The rule knows
    which arm is the `control` (−1 for none), so that arm's mean is never exchanged. Any other
    answer is correct only if it beats the control. `work` is the time that the run took, in units
    of one simulated pull, and a longer run gets a larger block.
    """
    best, to_beat = -math.inf, -math.inf
    for i in range(len(arm)):
        best = max(best, arm[i]["true_mean"])
    if control >= 0 and control != answer:
        to_beat = arm[control]["true_mean"] + ROUNDING

    room = _SMALLEST_BLOCK if answer != control else 1
    while 1 < room < _LARGEST_BLOCK and (room + 1) << room <= _STEPS_PER_PULL * work:
        room += 1
    size = _choose_block(model, arm, answer, control, room)
    _weigh(model, arm, size)
    _sum_over_assignments(model, size)

    # The answer may have any member j's true mean. The likelihood of that is the likelihood of its
    # own rewards, times the sum over all ways to deal the other means to its rivals.
    right = total = 0.0
    for j in range(size):
        weight = model.weights[0, j] * model.permanents[(1 << size) - 1 - (1 << j)]
        mean = arm[model.block[j]]["true_mean"]
        right += weight * (best - mean <= tolerance + ROUNDING and mean > to_beat)
        total += weight
    return right / total if total else 0.0


@inlined
def _choose_block(model: Likelihood, arm: Records, answer: int, control: int, room: int) -> int:
    """Fill the block with the answer and its closest rivals by z-score, and return its size."""
    block, distances, size = model.block, model.distances, 1
    block[0], distances[0] = answer, -math.inf
    leader = arm[answer]
    for i in range(len(arm)):
        # Means are exchanged only among arms of equal noise. Otherwise the spread of an arm's
        # rewards would reveal which mean it has, and counts and totals do not capture that.
        if i in (answer, control) or _noise(model, arm[i]) != _noise(model, leader):
            continue
        n, m, distance = leader["count"], arm[i]["count"], 0.0
        if n and m:
            distance = (leader["total"] / n - arm[i]["total"] / m) / math.sqrt(1 / n + 1 / m)
        if size == room and distance >= distances[size - 1]:
            continue
        # Insert the arm in order of distance. If the block is full, its farthest member falls out.
        size = min(size + 1, room)
        place = size - 1
        while distances[place - 1] > distance:
            block[place], distances[place] = block[place - 1], distances[place - 1]
            place -= 1
        block[place], distances[place] = i, distance
    return size


@inlined
def _noise(model: Likelihood, arm: np.void) -> float:
    factors = model.noise_factors
    return float(model.noise * factors[arm["source"]]) if len(factors) else model.noise


@inlined
def _weigh(model: Likelihood, arm: Records, size: int) -> None:
    """Fill in `weights`, with each row scaled so that its largest entry is 1."""
    weights, noise = model.weights, _noise(model, arm[model.block[0]])
    for j in range(size):
        mean = arm[model.block[j]]["true_mean"]
        hit = miss = 0.0
        if model.is_bernoulli:
            hit, miss = math.log(max(mean, 1e-300)), math.log(max(1 - mean, 1e-300))
        for i in range(size):
            count, total = arm[model.block[i]]["count"], arm[model.block[i]]["total"]
            if model.is_bernoulli:
                weights[i, j] = total * hit + (count - total) * miss
            else:
                weights[i, j] = -0.5 * ((total - count * mean) / noise) ** 2 / max(count, 1)
    for i in range(size):
        largest = -math.inf
        for j in range(size):
            largest = max(largest, weights[i, j])
        for j in range(size):
            log_ratio = weights[i, j] - largest
            weights[i, j] = math.exp(log_ratio) if log_ratio > _NEGLIGIBLE else 0.0


@inlined
def _sum_over_assignments(model: Likelihood, size: int) -> None:
    """For each subset of the block's means, sum the likelihoods of all ways to deal them out.

    A subset of s means is dealt to the first s rivals. Such a sum is the permanent (a determinant
    without the minus signs) of a part of `weights`. It is built up from the subsets that are one
    smaller, by giving each of the means in turn to rival s. Nothing is subtracted, so no digits are
    lost.
    """
    permanents, weights, one = model.permanents, model.weights, np.uint64(1)
    permanents[0] = 1.0
    for number in range(1, (1 << size) - 1):
        subset = left = np.uint64(number)
        rival, total = np.uint64(_SIZE[subset]), 0.0
        while left:
            # This clears the lowest bit, so `subset - left + rest` is the subset without that
            # member.
            rest = left & (left - one)
            total += (
                weights[rival, np.uint64(_FIRST_MEMBER[left])] * permanents[subset - left + rest]
            )
            left = rest
        permanents[subset] = total
