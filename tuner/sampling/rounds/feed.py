"""This module supplies the samples of each round, from a source that is called a feed.

A simulated feed draws each arm's totals for the round at once: a count, a mean and a variance. A
live feed reads those totals from a log. A feed of shared items, simulated or live, reads scores
from a table. In every case, `play_round` adds the samples to the run's standings. Those record
which arms are survivors (have not been dropped), and the differences between each pair's rewards.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import called, inlined
from tuner.core.draws import binomial, chi_square
from tuner.core.standings import (
    Standings,
    add_differences,
    add_scores,
    rounds,
    samples_each,
    survivor,
    survivors,
)
from tuner.core.streams import normal, word
from tuner.problems.totals import BINS
from tuner.sampling.rounds.recorded import MIXTURE_SHAPE, from_bins, mix

# These are the kinds of feed. The first three draw totals: of Gaussian rewards, of rewards of 0 or
# 1, and of recorded rewards that were put into bins. LOGGED reads totals, and ITEMS reads scores.
NORMAL, RATES, BINNED, LOGGED, ITEMS = range(5)
COUNT, MEAN, VARIANCE = range(3)  # These index an arm's totals for one round.

_ARM = np.dtype(
    [
        ("true_mean", np.float64),
        # This is its position in the problem or the recorded data, before the arms were shuffled.
        ("source", np.int64),
        ("row", np.int64),  # Its scores on shared items are in this row of `table`.
        ("key", np.uint64),  # This identifies its stream of random numbers.
        ("offset", np.float64),  # This is added to each of its scores on shared items.
        ("mixed_for", np.float64),  # Its entry of `mixtures` was last made for this mean.
        ("count", np.int64),  # It has had this many samples in simulated totals.
        ("total", np.float64),  # This is the sum of those samples.
    ],
    align=True,
)
_TOTALS = np.dtype([(name, np.float64) for name in ("count", "mean", "squared_error")])


class Feed(NamedTuple):
    """The source of one run's samples. Fields that its `law` does not need are left empty."""

    law: int  # This is one of the kinds above.
    noise: float  # This is the standard deviation of NORMAL rewards.
    # If arms differ in noise, an arm's is `noise` times the entry here at its `source`.
    noise_factors: Floats
    stretch: float  # This multiplies each reward's distance from its mean.
    # Drift multiplies all means by a factor that changes with the round, in a cycle. It scales
    # their distance from `zero`, which is how the rule sees a reward of 0. That is usually 0, but 1
    # when smaller is better, as the rule then sees 1 − x for a reward x.
    zero: float
    drift: Floats
    start: Integers  # The run begins at the index start[0] of `drift`.
    bins: Floats  # For each recorded arm, this has its rewards' histogram; see `Totals.bins`.
    mixtures: Floats  # Each arm's bins are reweighted here to its current mean; see `recorded.mix`.
    # log[round, arm] has the three totals. A LOGGED feed reads them, and any other feed writes
    # them, for as many rounds as there is room.
    log: Floats
    table: Floats  # This has a column for each item, with NaN for a live score that is missing.
    item_order: Integers  # The arms are scored on the columns of `table` in this order.
    arm: Records
    latest: Records  # This has the current round's totals, in the order of the survivors.


def new_feed(law: int, arms: int, **given: Any) -> Feed:
    """Return a feed with the `given` fields, and with empty or neutral values for the others."""
    return Feed(
        law,
        noise=0.0,
        noise_factors=np.zeros(0),
        stretch=1.0,
        zero=0.0,
        drift=np.ones(1),
        start=np.zeros(1, np.int64),
        bins=np.zeros((0, 4, BINS)),
        mixtures=np.zeros((arms if law == BINNED else 0, *MIXTURE_SHAPE)),
        log=np.zeros((0, arms, 3)),
        table=np.zeros((0, 0)),
        item_order=np.zeros(0, np.int64),
        arm=np.zeros(arms, _ARM),
        latest=np.zeros(arms, _TOTALS),
    )._replace(**given)


FEED_TYPE = numba.typeof(new_feed(NORMAL, 2))


@inlined
def play_round(s: Standings, feed: Feed, each: int, spare: int) -> int:
    """Give `each` samples to every survivor, and one more to the first `spare` of them.

    Return the number of samples taken, or −1 if a live experiment does not have them yet. A LOGGED
    round has whatever counts the log gives it.
    """
    if feed.law == ITEMS:
        return _meet_items(s, feed, each)
    if feed.law == LOGGED and rounds(s) >= len(feed.log):
        return -1
    factor, spent = feed.drift[0], 0
    if len(feed.drift) > 1:
        factor = feed.drift[(feed.start[0] + rounds(s)) % len(feed.drift)]
    for place in range(survivors(s)):
        i, own = survivor(s, place), feed.latest[place]
        if feed.law == LOGGED:
            entry = feed.log[rounds(s), i]
            n, mean, variance = entry[COUNT], entry[MEAN], entry[VARIANCE]
        else:
            n = each + int(place < spare)
            mean, variance = _totals(feed, i, factor, int(n), rounds(s))
            _note(s, feed, i, n, mean, variance)
            feed.arm[i]["count"] += n
            feed.arm[i]["total"] += n * mean
        own["count"], own["mean"], own["squared_error"] = n, mean, variance / n
        spent += int(n)
    for place in range(1, survivors(s)):
        for ahead in range(place):
            _compare(
                s, survivor(s, place), feed.latest[place], survivor(s, ahead), feed.latest[ahead]
            )
    return spent


@inlined
def _compare(s: Standings, i: int, own: np.void, j: int, other: np.void) -> None:
    """Add one round's totals of arms `i` and `j` to the standings, as paired differences.

    The standings expect differences between one reward of each arm. So n rewards of one arm and m
    of the other are treated as 2nm/(n + m) such differences. Their spread is chosen so that their
    mean has the same standard error as the difference between the two arms' means.
    """
    n, m = own["count"], other["count"]
    if n and m:
        pairs, difference = 2 * n * m / (n + m), own["mean"] - other["mean"]
        within = (pairs - 1) * pairs * (own["squared_error"] + other["squared_error"])
        add_differences(s, i, j, pairs, pairs * difference, pairs * difference**2 + within)


@inlined
def _note(s: Standings, feed: Feed, i: int, n: float, mean: float, variance: float) -> None:
    """Write an arm's totals for this round into the feed's log, if that has room."""
    if rounds(s) < len(feed.log):
        entry = feed.log[rounds(s), i]
        entry[COUNT], entry[MEAN], entry[VARIANCE] = n, mean, variance


@called
def _meet_items(s: Standings, feed: Feed, size: int) -> int:
    """Score the survivors on the next `size` items.

    Return the number of scores taken, or −1 if any of them is NaN.
    """
    first = int(samples_each(s))
    items = feed.item_order[first : first + size]
    for place in range(survivors(s)):
        i = survivor(s, place)
        arm = feed.arm[np.uint64(i)]
        total = add_scores(
            s, i, feed.table[np.uint64(arm["row"])], items, feed.stretch, arm["offset"]
        )
        if math.isnan(total):
            return -1
        _note(s, feed, i, size, total / size, math.nan)
    return size * survivors(s)


@inlined
def _totals(feed: Feed, i: int, factor: float, n: int, round_: int) -> tuple[float, float]:
    """Draw the mean and the unbiased variance of `n` rewards of arm `i`, at the drift `factor`."""
    arm = feed.arm[np.uint64(i)]
    key, centre = word(arm["key"], round_), feed.zero + factor * (arm["true_mean"] - feed.zero)
    if feed.law == NORMAL:
        noise = feed.noise * (feed.noise_factors[arm["source"]] if len(feed.noise_factors) else 1)
        mean = centre + noise * normal(key, 0) / math.sqrt(n)
        squares = noise**2 * chi_square(n - 1, word(key, 1))
    elif feed.law == RATES:
        mean = binomial(n, centre, key) / n
        squares = n * mean * (1 - mean)
    else:
        bins, mixture = feed.bins[arm["source"]], feed.mixtures[i]
        if round_ == 0 or arm["mixed_for"] != centre:
            arm["mixed_for"] = centre
            mix(bins, centre, mixture)
        mean, squares = from_bins(bins, mixture, centre, n, key)
    if feed.stretch != 1:
        mean, squares = centre + feed.stretch * (mean - centre), feed.stretch**2 * squares
    return mean, squares / max(n - 1, 1)
