"""Tests whether each arm's rewards come in random order, as every certificate assumes.

One test looks for streaks of high rewards, which arise when a user sorts a batch or enters "30 of
100" as 30 ones followed by 70 zeros. The other looks for drift, which is a change of the means over
time. Both see only which rewards lie above their arm's mean, so the shape of the noise cannot
mislead them. Each test gives a number, called its evidence, which is about minus the natural
logarithm of a p-value. A streak is an unbroken series of an arm's high rewards, so sorting leaves
fewer and longer streaks than chance does.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from tuner.core.arrays import Flags, Floats, Integers

# A test warns above this evidence. Both limits were set by `python -m benchmarks live-checks`, and
# allow for the tests being repeated as the log grows.
_EVIDENCE_OF_STREAKS = 6.5
_EVIDENCE_OF_DRIFT = 11.5
# A rule keeps pulling the arms that began well, so their first rewards tend to be higher than their
# later ones. Summed over many arms, that would look like drift. So only the most pulled arms are
# tested, and the test for drift leaves out each one's first pulls.
_MOST_PULLED = 8
_LUCKY_START = 10
# Rewards look sorted if they have less than this share of the streaks that a random order would
# give. Drift seldom leaves so few streaks.
_SORTED_BELOW = 0.6
# The test for drift cuts the log into this many equal parts. It examines every window, which is a
# range of consecutive parts.
_STRETCHES = 48


class _ArmHistory(NamedTuple):
    """When one arm was pulled, and which of its rewards lay above its mean."""

    times: Integers  # These are indices among all arms' rewards.
    is_high: Flags


def order_warnings(arms: Integers, rewards: Floats) -> Iterator[tuple[str, str]]:
    """Yield a warning if the rewards look sorted, or else if they drift.

    The warning is paired with its kind, "order" or "drift". `arms` and `rewards` describe the pulls
    in the order of their requests.
    """
    histories = _histories(arms, rewards)
    evidence, streaks, expected = _streaks(histories)
    drift, window = _drift(histories, len(arms))
    is_drifting = drift > _EVIDENCE_OF_DRIFT
    if evidence > _EVIDENCE_OF_STREAKS and (streaks < _SORTED_BELOW * expected or not is_drifting):
        yield (
            "order",
            f"The rewards look sorted, as when a batch is typed from totals: high ones come in "
            f"{streaks:,.0f} streak(s), where chance gives {expected:,.0f}. The rule reads them "
            "one by one. Log them as they occurred, or shuffle "
            "each batch.",
        )
    elif is_drifting:
        yield (
            "drift",
            f"The rewards drift: rewards {window.start + 1:,} to {window.stop:,} of the log differ "
            "from the same arms' others. Arms are pulled at different times, so a trend or a "
            "weekday effect looks like a gap between them.",
        )


def looks_sorted(arms: Integers, rewards: Floats) -> bool:
    """Return whether the streaks are so few that sorted batches are the likely cause."""
    evidence, streaks, expected = _streaks(_histories(arms, rewards))
    return evidence > _EVIDENCE_OF_STREAKS and streaks < _SORTED_BELOW * expected


def ends_of_batches(by_arm: Sequence[Floats]) -> Integers:
    """Return the indices in these arms' rewards at which a sorted batch gives way to the next.

    In batches that are sorted upwards, that is wherever a high reward is followed by a low one.
    """
    steps = [np.diff(1 * (own > np.nanmean(own)))[~np.isnan(own[1:])] for own in by_arm]
    # An arm's first change between low and high rewards lies within a batch, so it shows whether
    # the batches are sorted upwards or downwards.
    way = 1 if sum(own[own != 0][:1].sum() for own in steps) >= 0 else -1
    return np.unique(np.concatenate([np.flatnonzero(own == -way) + 1 for own in steps]))


def _histories(arms: Integers, rewards: Floats) -> list[_ArmHistory]:
    """Return the histories of the most pulled arms."""
    return [
        _ArmHistory(times, rewards[times] > rewards[times].mean())
        for arm in np.argsort(-np.bincount(arms), kind="stable")[:_MOST_PULLED]
        if len(times := np.flatnonzero(arms == arm)) > 2
    ]


def _streaks(histories: list[_ArmHistory]) -> tuple[float, float, float]:
    """Return the evidence for too few streaks of high rewards, and the streaks seen and expected.

    This is the runs test of Wald and Wolfowitz, summed over the arms.
    """
    n = np.array([len(arm.is_high) for arm in histories], float)
    high = np.array([arm.is_high.sum() for arm in histories], float)
    seen = high.sum() - sum(np.sum(arm.is_high[1:] & arm.is_high[:-1]) for arm in histories)
    expected = np.sum(high * (n - high + 1) / n)
    variance = np.sum(high * (high - 1) * (n - high) * (n - high + 1) / (n**2 * (n - 1)))
    if not variance or seen >= expected:
        return 0.0, seen, expected
    # Bound the p-value by Bennett's inequality, since the count of streaks is far from normally
    # distributed if high rewards are rare.
    excess = (expected - seen) / variance
    return variance * ((1 + excess) * np.log1p(excess) - excess), seen, expected


def _drift(histories: list[_ArmHistory], length: int) -> tuple[float, range]:
    """Return the evidence for drift, and the window of the log that differs most from the rest.

    Each arm's share of high rewards inside a window is compared with that same arm's share outside
    it. `length` is the number of rewards in the log.
    """
    edges = np.linspace(0, length, _STRETCHES + 1).astype(int)
    starts, stops = np.triu_indices(len(edges), 1)
    excess, variance = np.zeros((2, len(starts)))
    # For each window, the four rows are the counts expected without drift of: high rewards inside
    # it, low inside, low outside and high outside.
    expected = np.zeros((4, len(starts)))
    for times, is_high in histories:
        times, is_high = times[_LUCKY_START:], is_high[_LUCKY_START:]
        if (n := len(times)) < 2:
            continue
        pulls, highs = times.searchsorted(edges), times[is_high].searchsorted(edges)
        inside, rate = pulls[stops] - pulls[starts], is_high.mean()
        excess += highs[stops] - highs[starts] - inside * rate
        variance += inside * (n - inside) / (n - 1) * rate * (1 - rate)
        outside = n - inside
        expected += [inside * rate, inside * (1 - rate), outside * (1 - rate), outside * rate]
    if not len(usable := np.flatnonzero(variance >= 1)):
        return 0.0, range(0)
    # The evidence is the log likelihood ratio of the 2 × 2 table of high or low against inside or
    # outside, summed over the arms. That table overstates how much its counts vary by chance, since
    # arms differ in their shares of high rewards. So the ratio is multiplied by the variance that
    # the table implies, and divided by the sum of the arms' own variances.
    expected = expected[:, usable]
    seen = np.maximum(expected + np.outer([1, -1, 1, -1], excess[usable]), 0)
    ratio = xlogy(seen, seen / expected).sum(axis=0)
    evidence = ratio / (1 / expected).sum(axis=0) / variance[usable]
    window = usable[evidence.argmax()]
    return float(evidence.max()), range(edges[starts[window]], edges[stops[window]])
