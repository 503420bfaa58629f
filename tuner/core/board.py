"""This module holds the state of a run of the rule `challenge`, which is called its board.

Several arms (such as prompts) are scored on the same items (test cases), each in an order of its
own. An arm has met an item once it has been scored on it. Scores lie in [0, 1], larger is better,
and the rule sees only those that it has asked for. The run begins with a short tournament, the
scouting, whose winner is scored on all items and is called the incumbent.

The rule then draws items for the other arms, forecasts their scores, and bets play money that each
arm is no better than the incumbent. An arm is dropped once the winnings against it, called the
wealth, are too large to be luck. `algorithms/rounds/challenge.py` and `betting.py` have the
details.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import called, inlined
from tuner.core.standings import CONTINUING

FAILED = math.inf  # This stands in for a score if the call to compute it failed.

_RUN = np.dtype(
    [
        # These fields are fixed during a run.
        ("arms", np.int64),
        ("items", np.int64),
        ("top", np.int64),  # The answer names this many arms.
        ("control", np.int64),  # This is the arm in use today, or −1 if there is none.
        ("per_arm", np.int64),  # An arm that is bet against meets this many items in a round.
        ("tolerance", np.float64),
        # These fields change as the run goes on.
        ("rounds", np.int64),
        ("spent", np.int64),  # This counts the scores of all arms.
        ("survivors", np.int64),  # This many arms have not been dropped.
        ("scouts", np.int64),  # This many arms are still in the scouting.
        ("status", np.int64),
    ],
    align=True,
)
_ARM = np.dtype(
    [
        ("met", np.int64),  # The arm has been scored on this many items.
        ("wanted", np.int64),  # `met` will have this value when the current round is complete.
        ("scouted", np.int64),  # It met this many items in the scouting.
        ("drawn", np.int64),  # This many of its items have bets that are not settled yet.
        ("failed", np.int64),  # This many of its scores failed.
        ("total", np.float64),  # This is the sum of its scores, where a failed one counts as 1.
        ("estimate", np.float64),  # This forecasts its total over all items.
        ("wealth", np.float64),  # This is the log wealth from bets against it after the scouting.
        ("sort_key", np.float64),
        ("dropped_in", np.int64),  # It was dropped after this round, or 0 if it survives.
    ],
    align=True,
)
# A bet may use only what was known just before its item was drawn, so that is recorded here. The
# bet's result depends on the draw's surprise, which is defined as (score − forecast)/chance.
_DRAW = np.dtype(
    [
        ("forecast", np.float64),
        ("chance", np.float64),  # The item had this probability of being drawn.
        ("expected", np.float64),  # This is the sum of the forecasts of all unmet items.
        ("variance", np.float64),  # This estimates the variance of the surprise.
        ("worst", np.float64),  # No surprise can be larger than this.
    ],
    align=True,
)
_ITEM = np.dtype(
    [
        ("takers", np.float64),  # This many arms have been scored on the item.
        ("total", np.float64),  # This is the sum of their scores.
        # `betting.forecast` overwrites these two fields for one arm at a time. `ease` says how far
        # above average the other arms scored on the item, and `forecast` predicts this arm's score.
        ("ease", np.float64),
        ("forecast", np.float64),
    ],
    align=True,
)


class Board(NamedTuple):
    """The state of one run. Its tables have a row for each arm, and a column for each item."""

    run: Records  # This has length 1, because compiled code cannot assign to a tuple.
    arm: Records
    item: Records
    # This ranks the arms. Those that are not dropped come first, from the best. The dropped arms
    # follow, starting with the one that was dropped last.
    order: Integers
    scores: Floats  # A score is NaN until the arm has met the item.
    sequence: Integers  # A row lists the items in the order in which the arm meets them.
    # To draw an arm's items at random, each item has a clock that runs down, and the first to reach
    # 0 is drawn (see `betting.draw_items`). The clocks start as independent standard exponential
    # draws, and the rule uses no other random numbers.
    clocks: Floats
    weights: Floats  # Each clock ran at this speed in the arm's last round.
    draws: Records  # This has a column for each item of the current round only.
    due: Floats  # This is working memory for the times at which one arm's clocks reach 0.
    cap: Integers  # This is the most scores allowed. Another thread sets it to 0 to cancel the run.


def new_board(arms: int, items: int, per_arm: int, cap: Integers) -> Board:
    """Allocate a board. It must be cleared before each run."""
    # Threads slow each other down if they write to the same cache line. The unused records on both
    # sides keep this thread's counters away from any other thread's.
    run, cells, per_arm = np.zeros(3, _RUN)[1:2], (arms, items), min(per_arm, items)
    run["arms"], run["items"], run["per_arm"] = arms, items, per_arm
    return Board(
        run,
        np.zeros(arms, _ARM),
        np.zeros(items, _ITEM),
        np.zeros(arms, np.int64),
        np.zeros(cells),
        np.zeros(cells, np.int64),
        np.zeros(cells),
        np.zeros(cells),
        np.zeros((arms, per_arm), _DRAW),
        np.zeros(items),
        cap,
    )


BOARD_TYPE = numba.typeof(new_board(2, 2, 2, np.zeros(1, np.int64)))


@called
def clear(b: Board) -> None:
    """Forget all scores and bets, and bring back all arms."""
    run = b.run[0]
    run["spent"], run["status"] = 0, CONTINUING
    run["survivors"] = run["scouts"] = run["arms"]
    for j in range(run["items"]):
        b.item[j]["takers"] = b.item[j]["total"] = 0.0
    for i in range(run["arms"]):
        arm, b.order[i] = b.arm[i], i
        arm["met"] = arm["wanted"] = arm["scouted"] = arm["drawn"] = 0
        arm["failed"] = arm["dropped_in"] = 0
        arm["total"] = arm["wealth"] = 0.0
        for j in range(run["items"]):
            b.scores[i, j], b.sequence[i, j], b.weights[i, j] = math.nan, j, 1.0


@inlined
def enter(b: Board, i: int, score: float) -> None:
    """Record arm `i`'s score on the next item of its sequence."""
    arm = b.arm[i]
    j = b.sequence[i, arm["met"]]
    if score == FAILED:
        arm["failed"] += 1
        score = 1.0
    b.scores[i, j] = score
    b.item[j]["takers"] += 1
    b.item[j]["total"] += score
    arm["met"] += 1
    arm["total"] += score
    b.run[0]["spent"] += 1


@inlined
def sure_total(arm: np.void) -> float:
    """Return the least that an arm's total can be, by counting each failed score as 0."""
    return float(arm["total"] - arm["failed"])
