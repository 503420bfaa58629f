"""This module simulates single rewards, for rules that pull one arm at a time.

An arm's k-th reward depends only on k, on the arm's distribution and on its key, which is the seed
of its random numbers. So all rules meet the same rewards, in whatever order they pull (common
random numbers). Besides Gaussian and Bernoulli rewards, the module can resample those that a user
recorded in an earlier experiment.
"""

import math

import numpy as np

from tuner.core.arrays import Floats, Records
from tuner.core.compiling import called, inlined
from tuner.core.streams import Key, normal, uniform, word

# These are the kinds of rewards. The number of each kind goes into hashes that stored studies keep,
# so the order must not change.
# - GAUSSIAN and BERNOULLI rewards are drawn around the arm's true mean.
# - RECORDED ones are drawn from the histogram of the arm's recorded rewards.
# - REWEIGHTED ones are recorded values too, with probabilities that give them a chosen mean.
# - REPLAYED ones are not drawn. They are read in order from a real experiment's results.
# - STRETCHED ones are of another kind, with their distance from the mean multiplied by a factor.
# - UNEQUAL_GAUSSIAN ones have a noise that differs by arm. A scenario describes them as GAUSSIAN
#   with a `noise_factor` for each arm, and the simulation then switches to this kind.
GAUSSIAN, BERNOULLI, RECORDED, REWEIGHTED, REPLAYED, STRETCHED, UNEQUAL_GAUSSIAN = range(7)

# The array `outcomes` holds histograms side by side, each with a column for every distinct reward,
# in rising order. Its three rows are that reward, the share of the rewards that are at most that
# large, and the cumulative sum of each reward times its own share. So a histogram's mean is the
# MEAN_UP_TO of its last column.
VALUE, SHARE_UP_TO, MEAN_UP_TO = range(3)

# A source says where in `outcomes` one recorded arm's rewards are.
SOURCE = np.dtype(
    [
        ("start", np.int64),  # The arm has the columns from start to stop − 1.
        ("stop", np.int64),
        # REWEIGHTED rewards blend the arm's histogram, with the weight `own_share`, and the pooled
        # histogram of all arms in its experiment.
        ("pool_start", np.int64),
        ("pool_stop", np.int64),
        ("own_share", np.float64),
        # This is the arm's noise divided by that of the noisiest arm.
        ("noise_factor", np.float64),
    ]
)


@inlined
def reward(arm: np.void, k: int, run: np.void, sources: Records, outcomes: Floats) -> float:
    """Return the arm's reward number `k`, counting from 0."""
    if run["rewards"] == GAUSSIAN:
        return float(arm["true_mean"] + run["noise"] * normal(arm["key"], k))
    if run["rewards"] == BERNOULLI:
        return 1.0 if uniform(arm["key"], k) < arm["true_mean"] else 0.0
    return _from_data(arm, k, run, sources, outcomes)


@called
def _from_data(arm: np.void, k: int, run: np.void, sources: Records, outcomes: Floats) -> float:
    """Return a reward of one of the less common kinds, or NaN if a REPLAYED one is missing."""
    if run["rewards"] == STRETCHED:
        return _stretched(arm, k, run, sources, outcomes)
    source = sources[arm["source"]]
    if run["rewards"] == UNEQUAL_GAUSSIAN:
        noise = run["noise"] * source["noise_factor"]
        return float(arm["true_mean"] + noise * normal(arm["key"], k))
    if run["rewards"] == RECORDED:
        return _recorded(source, outcomes, uniform(arm["key"], k))
    if run["rewards"] == REWEIGHTED:
        return _reweighted(source, outcomes, arm["true_mean"], word(arm["key"], k))
    column = source["start"] + k
    return float(outcomes[VALUE, column]) if column < source["stop"] else math.nan


@inlined
def _recorded(source: np.void, outcomes: Floats, level: float) -> float:
    """Return the quantile at `level` of an arm's recorded rewards."""
    column = first_above(outcomes[SHARE_UP_TO], source["start"], source["stop"], level)
    return float(outcomes[VALUE, column])


@called
def _stretched(arm: np.void, k: int, run: np.void, sources: Records, outcomes: Floats) -> float:
    """Draw a reward of the underlying kind, and scale its deviation by the factor `noise`.

    The deviation is measured from the underlying distribution's mean, and added to the true mean.
    """
    mean = centre = arm["true_mean"]
    if run["stretched"] == BERNOULLI:
        drawn = 1.0 if uniform(arm["key"], k) < mean else 0.0
    elif run["stretched"] == REWEIGHTED:
        drawn = _reweighted(sources[arm["source"]], outcomes, mean, word(arm["key"], k))
    else:
        source = sources[arm["source"]]
        drawn = _recorded(source, outcomes, uniform(arm["key"], k))
        centre = outcomes[MEAN_UP_TO, source["stop"] - 1]
    return float(mean + run["noise"] * (drawn - centre))


@called
def _reweighted(source: np.void, outcomes: Floats, true_mean: float, key: Key) -> float:
    """Draw one of the recorded rewards, with probabilities that give it the mean `true_mean`.

    The arm's own histogram is blended with that of its whole experiment, so that an arm with few
    observations still has realistic noise. If the blend's mean is too low, just enough draws are
    taken from the pooled rewards above `true_mean` to make up for it, and likewise from those below
    if it is too high. Unlike adding a constant, this gives only values that can really occur.
    """
    start, stop, own_share = source["pool_start"], source["pool_stop"], source["own_share"]
    pool_mean = outcomes[MEAN_UP_TO, stop - 1]
    blend_mean = own_share * outcomes[MEAN_UP_TO, source["stop"] - 1] + (1 - own_share) * pool_mean
    split = max(first_above(outcomes[VALUE], start, stop, true_mean) - 1, start)
    share_below, mean_below = outcomes[SHARE_UP_TO, split], outcomes[MEAN_UP_TO, split]
    # The draws that correct the mean come from the pooled rewards on one side of `true_mean`. Those
    # are the quantiles from low to low + width, and their mean is far_mean/width.
    if true_mean > blend_mean:
        low, width, far_mean = share_below, 1 - share_below, pool_mean - mean_below
    else:
        low, width, far_mean = 0.0, share_below, mean_below
    level = uniform(key, 0)
    if uniform(key, 1) * abs(far_mean / width - blend_mean) < abs(true_mean - blend_mean):
        level = low + width * level
    elif uniform(key, 2) < own_share:
        start, stop = source["start"], source["stop"]
    return float(outcomes[VALUE, first_above(outcomes[SHARE_UP_TO], start, stop, level)])


@inlined
def first_above(rising: Floats, start: int, stop: int, level: float) -> int:
    """Return the first index from `start` on whose value exceeds `level`, at most `stop` − 1.

    This binary search takes the same steps for every `level`, so the processor never mispredicts a
    branch.
    """
    length = stop - start
    while length > 1:
        half = length >> 1
        start += half * (rising[np.uint64(start + half - 1)] <= level)
        length -= half
    return start
