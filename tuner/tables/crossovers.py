"""Checks that leaving out the users who were in several arms treats all arms alike.

Only users who return can change arms, and they tend to spend the most. If a ramp from 10% to 50%
moves some of them from A to B, leaving those out lowers A's mean alone, and B looks better.
"""

import numpy as np
from scipy.special import chdtrc

from tuner.core.arrays import Flags, Integers
from tuner.errors import InputError
from tuner.tables.observations import Observations

# The arms' shares of users who moved may differ by this much, or by as much as chance explains at
# this level of significance. The bias is of about the same size as that difference.
_HARMLESS, _LEVEL = 0.005, 0.001


def refuse_one_sided_moves(
    found: Observations, column: str, units: Integers, is_first_round: Flags, is_kept: Flags
) -> None:
    """Refuse the table if far more users moved out of one arm than out of another.

    `units` numbers each row's user, who is named in `column`, and `is_first_round` says whether the
    row is from that user's first round. `is_kept` says whether each user stayed in one arm.
    """
    assert found.rounds
    arms, places = found.arms.codes, found.rounds.places
    # A user may have several rows in their first round, even in different arms, and the order of
    # those rows need not say which came first. So each user counts once, shared among those rows.
    users, first_arms = units[is_first_round], arms[is_first_round]
    weights = 1 / np.bincount(users)[users]
    began = np.bincount(first_arms, weights)
    moved = np.bincount(first_arms, weights * ~is_kept[users])
    # An arm without rows in the last round has been stopped, so its users had to move.
    running = np.intersect1d(first_arms, arms[places == places.max()])
    if len(running) < 2:
        return
    began, moved = began[running], moved[running]
    shares, pooled = moved / began, moved.sum() / began.sum()
    if np.ptp(shares) <= _HARMLESS:
        return
    chi_squared = (began * (shares - pooled) ** 2).sum() / (pooled * (1 - pooled))
    if chdtrc(len(running) - 1, chi_squared) < _LEVEL:
        most, least = (found.arms.names[running[k]] for k in (shares.argmax(), shares.argmin()))
        raise InputError(
            f"{found.table.path}: {shares.max():.1%} of the values of {column} that began in "
            f"{most} are later in another arm, against {shares.min():.1%} in {least}. A change of "
            "the split can do that. Leaving them out would bias the result. Give all of a user's "
            "rows the arm that they saw first, or start the export on the day of that change."
        )
