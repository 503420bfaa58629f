"""Finds how the traffic is split among the arms on each day, and checks the counts against that.

A split is even unless the user states another, which then holds from its first day until the next
one. Counts that stray from the split (a sample ratio mismatch) mean that visitors are getting lost
or misassigned, so the test's answer is withheld.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from tuner.core.arrays import Flags, Floats
from tuner.errors import InputError
from tuner.live.rounds.intervals import confidence_radius
from tuner.live.totals.data import WEEK, RoundTotals
from tuner.live.totals.options import Split
from tuner.live.totals.plan import Splits

# `mismatch` makes two tests. For each, this is about the highest chance that a sound experiment
# ever fails it.
_FALSE_ALARMS = 0.005


def weights(splits: Splits, totals: RoundTotals) -> Floats:
    """Return each arm's part of the traffic by day and arm, with one more row for tomorrow."""
    arms = totals.setup.arms
    parts = np.ones((len(totals.labels) + 1, len(arms)))
    for first, split in sorted(splits.items()):
        if {*split} - {*totals.setup.withdrawn} != {*arms}:
            raise InputError(
                f"--split needs a part for each of {', '.join(sorted(arms))}, and no other."
            )
        parts[first:] = [split[arm] for arm in arms]
    return parts


def with_stated(
    splits: Splits, stated: Mapping[int | None, Split], totals: RoundTotals, is_first: bool
) -> Splits:
    """Return the plan's `splits` together with those that were `stated` in today's call.

    A stated split is under the index of its first day, or under None if the user gave no day. An
    undated split holds from the start if this is the test's first call (`is_first`), or if dated
    ones come with it. Otherwise it is a change, which the user may report some days late. It then
    begins on the day that best explains the counts.
    """
    dated = {day: split for day, split in stated.items() if day is not None}
    if (split := stated.get(None)) is None:
        return splits | dated
    if dated or is_first:
        return splits | {0: split} | dated
    old, new = weights(splits, totals), weights({0: split}, totals)
    if np.allclose(old[-1] / old[-1].sum(), new[-1] / new[-1].sum()):
        return splits
    gains = _log_likelihoods(totals.counts, old[:-1]) - _log_likelihoods(totals.counts, new[:-1])
    first = int(np.argmax([0, *gains.cumsum()]))
    return {day: x for day, x in splits.items() if day < first} | {first: split}


def mismatch(totals: RoundTotals, days: Sequence[int], is_running: Flags, parts: Floats) -> str:
    """Return a warning if the counts of these `days` stray from the split, or else "".

    One test looks for a single bad day, and another for a small loss that builds up. `is_running`
    and the split's `parts` are by day and arm. Only running arms are compared with each other, so
    it does not matter whether a dropped arm still gets traffic.
    """
    counts, running_parts = totals.counts[days] * is_running, is_running * parts
    traffic = counts.sum(axis=1, keepdims=True)
    share = running_parts / np.maximum(running_parts.sum(axis=1, keepdims=True), 1e-300)
    # Small counts have a skewed distribution, so a normal approximation would raise false alarms.
    # So 1 is added to each variance.
    excess, variance = counts - traffic * share, traffic * share * (1 - share) + is_running
    alpha, numbers = _FALSE_ALARMS / counts.shape[1], np.arange(1, len(counts) + 1)[:, None]
    # Day k is tested at the level alpha / (k (k + 1)). Over all days, these add up to alpha.
    is_sudden = excess**2 > 2 * variance * np.log(numbers * (numbers + 1) / alpha)
    limit = confidence_radius(variance.cumsum(axis=0), WEEK * variance[0].max(), alpha)
    strays = is_sudden | (abs(excess.cumsum(axis=0)) > limit)
    if not strays.any():
        return ""
    last = int(strays.any(axis=1).argmax())
    first, when = (last, "") if is_sudden[last].any() else (0, "up to here, ")
    arm = int((abs(excess[first : last + 1].sum(axis=0)) * strays[last]).argmax())
    got, due = (x[first : last + 1, arm].sum() for x in (counts, traffic * share))
    return (
        f"{totals.place(days[last], arm)}: {when}{totals.setup.arms[arm]} has {got:,.0f} samples "
        f"where the {'stated' if np.ptp(parts) else 'even'} split gives {due:,.0f}, which is "
        "beyond chance. Samples may be getting lost or misassigned, which biases the "
        "differences. If you chose that split, add --uneven-split."
    )


def _log_likelihoods(counts: Floats, parts: Floats) -> Floats:
    """Return the log-likelihood of each day's counts under a split, among the arms with units."""
    whole = np.maximum((parts * (counts > 0)).sum(axis=1, keepdims=True), 1e-300)
    return np.asarray((counts * np.log(parts / whole)).sum(axis=1))
