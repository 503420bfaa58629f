"""Whether an experiment in rounds is still like those that its certificate was measured on."""

from collections.abc import Callable, Sequence

import numpy as np

from tuner.core.arrays import Floats
from tuner.live.checks import Doubts
from tuner.live.rounds.intervals import boundary
from tuner.sampling.tuned import Tuned

_FALSE_ALARMS = 0.005  # of whole experiments, for each of the two tests of the split
_WEEK = 7
_MORE_ITEMS = 3  # a factor


def split_doubts(
    counts: Floats, weights: Floats, arms: Sequence[str], place: Callable[[int, int], str]
) -> Doubts:
    """A sample ratio mismatch, in one round or building up over all.

    Only the arms that are running are compared, so a dropped one may keep its traffic.
    """
    is_alive, traffic = counts > 0, counts.sum(axis=1, keepdims=True)
    share = is_alive * weights / (is_alive @ weights)[:, None]
    # Were the variance of a few samples taken as it is, their skew would raise false alarms.
    excess, variance = counts - traffic * share, traffic * share * (1 - share) + is_alive
    alpha, numbers = _FALSE_ALARMS / len(arms), np.arange(1, len(counts) + 1)[:, None]
    sudden = excess**2 > 2 * variance * np.log(numbers * (numbers + 1) / alpha)
    limit = boundary(variance.cumsum(axis=0), _WEEK * variance[0, 0], alpha)
    strays = sudden | (abs(excess.cumsum(axis=0)) > limit)
    if not strays.any():
        return
    r = int(strays.any(axis=1).argmax())
    rounds = slice(r if sudden[r].any() else 0, r + 1)
    arm = int((abs(excess[rounds].sum(axis=0)) * strays[r]).argmax())
    got, due = counts[rounds, arm].sum(), (traffic * share)[rounds, arm].sum()
    yield (
        "split",
        f"{place(r, arm)}: {'up to here, ' * (not sudden[r].any())}{arms[arm]} has {got:,.0f} "
        f"samples where the {'stated' if np.ptp(weights) else 'even'} split gives {due:,.0f}, "
        "which is beyond chance. Samples may be getting lost or misassigned, which biases the "
        "differences. If you chose that split, add --uneven-split (in Python, uneven_split=True).",
    )


def item_doubts(tuned: Tuned, items: int) -> Doubts:
    covered = max((s.items or 0 for s in tuned.covers.scenarios), default=0) if tuned.covers else 0
    if 0 < _MORE_ITEMS * covered < items:  # with fewer, it has fewer chances to err
        yield "items", f"There are {items:,} items, but the certificate is for {covered:,.0f}."
