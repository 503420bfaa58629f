"""The state of a run on shared items in which each candidate meets them in an order of its own.

Scores lie in [0, 1], and larger is better. A rule sees only those that it has asked for.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import called, inlined
from tuner.core.standings import CONTINUING

FAILED = math.inf  # in place of a score that cannot be had

_RUN = np.dtype(
    [
        # Fixed for a run:
        ("arms", np.int64),
        ("items", np.int64),
        ("top", np.int64),
        ("control", np.int64),
        ("per_arm", np.int64),
        ("tolerance", np.float64),
        # So far:
        ("rounds", np.int64),
        ("spent", np.int64),
        ("survivors", np.int64),
        ("scouts", np.int64),  # the candidates that are still in the scouting
        ("status", np.int64),
    ],
    align=True,
)
_ARM = np.dtype(
    [
        ("met", np.int64),  # items
        ("wanted", np.int64),  # `met` at the end of this round
        ("scouted", np.int64),
        ("drawn", np.int64),  # the items of this round that are bet on
        ("failed", np.int64),
        ("total", np.float64),  # of its scores, with 1 for each that failed
        ("estimate", np.float64),  # of its total over all items
        ("wealth", np.float64),  # the logarithm, without that from the scouting
        ("rank", np.float64),  # what `sort` goes by
        ("dropped_in", np.int64),
    ],
    align=True,
)
# What was known just before an item was drawn. Sums are over the items that were left.
_DRAW = np.dtype(
    [
        ("forecast", np.float64),
        ("chance", np.float64),
        ("expected", np.float64),  # the sum of the forecasts
        ("variance", np.float64),  # of a surprise: (score − forecast)/chance
        ("worst", np.float64),  # no surprise can be larger
    ],
    align=True,
)
_ITEM = np.dtype(
    [
        ("takers", np.float64),
        ("total", np.float64),
        # Of the candidate that was last forecast:
        ("ease", np.float64),
        ("forecast", np.float64),
    ],
    align=True,
)


class Board(NamedTuple):
    run: Records  # of length 1
    arm: Records
    item: Records
    order: Integers  # the survivors from the best, and then the others from the last dropped
    scores: Floats  # (arms, items); NaN until it is met
    sequence: Integers  # (arms, items): the items of each arm, in the order in which it meets them
    clocks: Floats  # (arms, items): independent standard exponential draws, all of a run's chance
    weights: Floats  # (arms, items): how fast each clock ran in the arm's last round
    draws: Records  # (arms, per_arm)
    due: Floats  # by item, room for the times at which one arm's clocks run out
    cap: Integers  # of length 1; another thread zeroes it to cancel the run


def new_board(arms: int, items: int, per_arm: int, cap: Integers) -> Board:
    # Spare records keep this thread's counters off any other thread's cache line.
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
    """Arm `i`'s on the next item of its sequence."""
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
    """With 0 for each score that failed."""
    return float(arm["total"] - arm["failed"])


@called
def sort(b: Board, start: int, stop: int) -> None:
    """These places of the order, by falling rank; among equals, by index."""
    for place in range(start + 1, stop):
        i = b.order[place]
        while place > start:
            other = b.order[place - 1]
            lead = b.arm[other]["rank"] - b.arm[i]["rank"]
            if lead > 0 or (lead == 0 and other < i):
                break
            b.order[place] = other
            place -= 1
        b.order[place] = i


@inlined
def drop(b: Board, place: int) -> None:
    """Survivors at later places move up."""
    run, i = b.run[0], b.order[place]
    run["survivors"] -= 1
    for later in range(place, run["survivors"]):
        b.order[later] = b.order[later + 1]
    b.order[run["survivors"]], b.arm[i]["dropped_in"] = i, run["rounds"]
