"""Notices when the sums in an A/B/n test's export may not be what they seem, so that `decide` asks.

A row may be a sum over a segment, such as one day's phone users, and be taken for a single user. Or
a column may be a running total, which includes all earlier rows, and be taken for one day's own
sum. Either mistake can name a wrong winner.
"""

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.live.totals.data import RoundTotals
from tuner.question import Question
from tuner.tables.codes import combined
from tuner.tables.observations import Observations
from tuner.tables.suggesting.profiles import profiles_of, sample_of
from tuner.tables.suggesting.totals import only_grow
from tuner.tables.vocabulary import RUNNING, suggests

# Daily sums often rise for two or three days by chance: two arms both do so over three days in
# 1 test of 36. From this many rows on, a steady rise is suspect in itself.
_MANY_ROWS = 4
# If a column is a running total and its rate stays as in its first row, it rises by a predictable
# amount. These are the shares of that amount from which a running total counts as possible, and as
# clear. The small share allows for a rate that has fallen a lot.
_POSSIBLE_RISE, _CLEAR_RISE = 0.25, 0.75
_DAILY_ONLY = "Go on only if each row holds its own day or week alone."


def are_segments(found: Observations) -> bool:
    """Tell whether the rows look like sums over segments, such as one row a day, device and arm."""
    times = [found.table.codes(found.reading.round)] if found.reading.round else []
    if not (keys := [*times, *_segments(found)]):
        return False
    cells, rows = combined(keys), len(found.rows)
    has_one_row_an_arm = combined([cells, found.arms.codes]).max() + 1 == rows
    return bool(has_one_row_an_arm and rows >= 1.5 * (cells.max() + 1))


def ask_of_running_sums(found: Observations) -> None:
    """Ask the user if both the sums and the visitor counts look like running totals.

    These sums come without a standard deviation, so their noise is estimated from how the days
    differ. Rows of running totals share most of their users, so they would differ far too little.
    """
    series = combined([found.series, *_segments(found)])
    is_called_so = suggests(str(found.reading.reward), RUNNING) and np.bincount(series).max() > 1
    if is_called_so or only_grow(found, series):
        raise Question(
            f"The rows of {found.table.path} look like running totals, and a running sum does not "
            "show its noise. Export a row for each user, each day's own sums, or a running mean "
            f"with its standard deviation. {_DAILY_ONLY}",
            [{"cumulative": False}],
        )


def ask_of_running_column(
    totals: RoundTotals, name: str, own: Floats, other_name: str, other: Floats, is_decisive: bool
) -> None:
    """Ask if the column `name` may be a running total, although the column `other_name` is none.

    `own` and `other` are the two columns' sums by round and arm, such as conversions and visitors.
    A few rows cannot prove a running total, since a good week looks much the same. So if today's
    call `is_decisive`, which means that it would stop an arm, a possible one is enough to ask.
    The same holds once there are `_MANY_ROWS` rounds. Otherwise the rise must be clear, or many
    users with sound data would get the question on day 2.
    """
    # These select each arm's rows. They start once its sum has left 0, since until then a running
    # total is no different from a daily one.
    has_begun = (totals.counts > 0) & (own.cumsum(axis=0) > 0)
    has_begun[totals.skipped] = False
    arms = [(own[x, arm], other[x, arm]) for arm, x in enumerate(has_begun.T) if x.sum() > 1]
    # A running total does not fall, although a refund may lower it a little.
    if not arms or any(np.any(values[1:] < 0.99 * values[:-1]) for values, _ in arms):
        return
    steps = np.concatenate([np.diff(values) for values, _ in arms])
    first = sum(values[0] for values, _ in arms)
    expected = first * sum(x[1:].sum() for _, x in arms) / max(sum(x[0] for _, x in arms), 1e-9)
    if is_decisive or len(totals.labels) >= _MANY_ROWS:
        least = min(first, _POSSIBLE_RISE * expected)  # A sum that has doubled is always suspect.
    else:  # The second term is three standard errors of the difference between two counts.
        least = max(_CLEAR_RISE * expected, 3 * abs(2 * first + steps.sum()) ** 0.5)
    if steps.sum() >= least and np.mean(steps > 0) >= 0.5:
        raise Question(
            f"In {totals.source}, {name} grows like a running total, but {other_name} does not. "
            f"Export both in the same way. {_DAILY_ONLY}",
            [{"cumulative": False}],
        )


def _segments(found: Observations) -> list[Integers]:
    """Return each column of segments, such as the device, with a number in place of each value."""
    reading, profiles = found.reading, profiles_of(sample_of(found.table)).values()
    return [
        found.table.codes(p.name)
        for p in profiles
        if p.name not in (reading.arm, reading.round) and p.role != "round" and p.is_label
        if not p.is_numeric or p.name.casefold() == "hour"
    ]
