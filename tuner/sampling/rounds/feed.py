"""Where a round's samples come from: drawn as totals, read from a table of items, or from a log."""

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
from tuner.core.streams import Key, normal, word
from tuner.problems.totals import BIN_VALUE, BINS, LEFTOVER, OWN_SHARE, POOL_SHARE

NORMAL, RATES, BINNED, LOGGED, ITEMS = range(5)
COUNT, MEAN, VARIANCE = range(3)

_ARM = np.dtype(
    [
        ("true_mean", np.float64),
        ("source", np.int64),  # its row of `bins`, or of the recorded table
        ("row", np.int64),  # of `table`
        ("key", np.uint64),
        ("offset", np.float64),  # is added to its scores on items
    ],
    align=True,
)


class Feed(NamedTuple):
    law: int
    noise: float  # of NORMAL rewards
    stretch: float  # multiplies the distance of any others from their mean
    zero: float  # the user's 0 as a rule sees it, from which drift is measured
    drift: Floats
    start: Integers  # of length 1: a run's first place in `drift`
    bins: Floats  # see `Totals.bins`
    log: Floats  # (rounds, arms, 3): the totals of a real experiment, or room to note any others
    table: Floats  # (rows, items); NaN where a real experiment has no score yet
    item_order: Integers
    arm: Records
    latest: Floats  # by place among the survivors: the last round's totals


def new_feed(law: int, arms: int, **given: Any) -> Feed:
    blank = Feed(
        law,
        noise=0.0,
        stretch=1.0,
        zero=0.0,
        drift=np.ones(1),
        start=np.zeros(1, np.int64),
        bins=np.zeros((0, 4, BINS)),
        log=np.zeros((0, arms, 3)),
        table=np.zeros((0, 0)),
        item_order=np.zeros(0, np.int64),
        arm=np.zeros(arms, _ARM),
        latest=np.zeros((arms, 3)),
    )
    return blank._replace(**given)


FEED_TYPE = numba.typeof(new_feed(NORMAL, 2))


@inlined
def play_round(s: Standings, feed: Feed, each: int, spare: int) -> int:
    """Sample each survivor, and `spare` of them once more. Returns the samples, or −1 if a real
    experiment does not have them yet."""
    if feed.law == ITEMS:
        return _meet_items(s, feed, each)
    if feed.law == LOGGED and rounds(s) >= len(feed.log):
        return -1
    latest, spent = feed.latest, 0
    factor = feed.drift[(feed.start[0] + rounds(s)) % len(feed.drift)]
    for place in range(survivors(s)):
        i, own = survivor(s, place), latest[place]
        if feed.law == LOGGED:
            for field in range(3):
                own[field] = feed.log[rounds(s), i, field]
        else:
            n = each + int(place < spare)
            mean, variance = _totals(feed, feed.arm[i], factor, n, rounds(s))
            own[COUNT], own[MEAN], own[VARIANCE] = n, mean, variance
            _note(s, feed, i, n, mean, variance)
        spent += int(own[COUNT])
        for ahead in range(place):
            _compare(s, i, own, survivor(s, ahead), latest[ahead])
    return spent


@inlined
def _compare(s: Standings, i: int, own: Floats, j: int, other: Floats) -> None:
    n, m = own[COUNT], other[COUNT]
    if n and m:
        pairs, difference = 2 * n * m / (n + m), own[MEAN] - other[MEAN]
        within = (pairs - 1) * pairs * (own[VARIANCE] / n + other[VARIANCE] / m)
        add_differences(s, i, j, pairs, pairs * difference, pairs * difference**2 + within)


@inlined
def _note(s: Standings, feed: Feed, i: int, n: float, mean: float, variance: float) -> None:
    if rounds(s) < len(feed.log):
        entry = feed.log[rounds(s), i]
        entry[COUNT], entry[MEAN], entry[VARIANCE] = n, mean, variance


@called
def _meet_items(s: Standings, feed: Feed, size: int) -> int:
    first = int(samples_each(s))
    items = feed.item_order[first : first + size]
    for place in range(survivors(s)):
        i = survivor(s, place)
        arm = feed.arm[np.uint64(i)]
        total = add_scores(s, i, feed.table[arm["row"]], items, feed.stretch, arm["offset"])
        if math.isnan(total):
            return -1
        _note(s, feed, i, size, total / size, math.nan)
    return size * survivors(s)


@inlined
def _totals(feed: Feed, arm: np.void, factor: float, n: int, round_: int) -> tuple[float, float]:
    """The mean and the unbiased variance of `n` rewards."""
    key, centre = word(arm["key"], round_), feed.zero + factor * (arm["true_mean"] - feed.zero)
    if feed.law == NORMAL:
        mean = centre + feed.noise * normal(key, 0) / math.sqrt(n)
        squares = feed.noise**2 * chi_square(n - 1, word(key, 1))
    elif feed.law == RATES:
        mean = binomial(n, centre, key) / n
        squares = n * mean * (1 - mean)
    else:
        mean, squares = _from_bins(feed.bins[arm["source"]], centre, n, key)
    if feed.stretch != 1:
        mean, squares = centre + feed.stretch * (mean - centre), feed.stretch**2 * squares
    return mean, squares / max(n - 1, 1)


@called
def _from_bins(bins: Floats, centre: float, n: int, key: Key) -> tuple[float, float]:
    """A multinomial draw. As with single rewards, just enough of it comes from the far side of
    `centre` to move the mean there: a dip in revenue is fewer purchases."""
    own_mean = 0.0
    for b in range(BINS):
        own_mean += bins[OWN_SHARE, b] * bins[BIN_VALUE, b]
    far_share = far_sum = 0.0
    for b in range(BINS):
        if (bins[BIN_VALUE, b] - centre) * (centre - own_mean) > 0:
            far_share += bins[POOL_SHARE, b]
            far_sum += bins[POOL_SHARE, b] * bins[BIN_VALUE, b]
    tilt = (centre - own_mean) / (far_sum / far_share - own_mean) if far_share else 0.0
    origin = centre if far_share else own_mean  # past the last bin, only a shift can reach it

    left, share_left, total, squares = n, 1.0, 0.0, 0.0
    for b in range(BINS):
        is_far = (bins[BIN_VALUE, b] - centre) * (centre - own_mean) > 0
        share = (1 - tilt) * bins[OWN_SHARE, b]
        share += tilt * bins[POOL_SHARE, b] / far_share if is_far and far_share else 0.0
        count = (
            left
            if share >= share_left - 1e-12
            else binomial(left, share / share_left, word(key, b))
        )
        total += count * (bins[BIN_VALUE, b] - origin)
        squares += count * (bins[BIN_VALUE, b] - origin) ** 2
        left, share_left = left - count, share_left - share
        if not left:
            break
    leftover = bins[LEFTOVER, 0]
    mean = centre + total / n + math.sqrt(leftover / n) * normal(key, BINS)
    return mean, max(squares - total**2 / n, 0.0) + (n - 1) * leftover
