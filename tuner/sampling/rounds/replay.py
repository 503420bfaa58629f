"""This module replays a rule in rounds, on the results of a real experiment.

Live experiments use it to learn which arms the rule has dropped, and what it needs next. It runs
the same compiled loop as the simulations behind the rule's certificate. A survivor is an arm that
has not been dropped, and a feed is the object from which the loop reads each round's results.
"""

import math
from dataclasses import dataclass

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats, Integers
from tuner.core.standings import ANSWERED, CAPPED, CONTINUING
from tuner.problems.terms import Terms
from tuner.sampling.base import Status
from tuner.sampling.rounds import driver
from tuner.sampling.rounds.feed import COUNT, ITEMS, LOGGED, Feed, new_feed

STATUSES: dict[int, Status] = {CONTINUING: "continue", ANSWERED: "done", CAPPED: "inconclusive"}


@dataclass(frozen=True)
class Replay:
    """Where a rule in rounds stands after the given results."""

    status: Status
    rounds: int  # The rule has used this many rounds.
    # It has used this many samples in all. Any that an arm got after it was dropped do not count.
    spent: int
    # A survivor has had this many samples, on average. On shared items, that means that it was
    # scored on the first `each` items.
    each: float
    wanted: int  # Each survivor needs this many samples in the next round.
    survivors: list[int]  # The best comes first. With the status "done", they are the answer.
    dropped_in: Integers  # For each arm, this is the round after which it was dropped, or 0.
    sizes: Floats  # This has the number of samples that the present leader got in each round.


def replay_totals(
    configuration: Configuration, terms: Terms, max_samples: int, log: Floats, control: int | None
) -> Replay:
    """Run the rule on `log`, where log[round, arm] has a count, a mean and an unbiased variance.

    A larger mean must be better, so the caller converts the means when minimizing. A count may be
    0. An arm's entries from after it was dropped are ignored.
    """
    feed = new_feed(LOGGED, log.shape[1], log=np.ascontiguousarray(log, np.float64))
    return play(configuration, terms, max_samples, feed, math.inf, control)


def replay_items(
    configuration: Configuration, terms: Terms, max_samples: int, table: Floats, control: int | None
) -> Replay:
    """Run the rule on `table`, which has a row for each arm and a column for each item.

    The rule uses the items from left to right. NaN marks a score that has not arrived.
    """
    arms, items = table.shape
    scores, order = np.ascontiguousarray(table, np.float64), np.arange(items, dtype=np.int64)
    size = min(driver.rounds_of(terms).per_arm or 1, items)
    # `notes` records each round's results, so it needs room for every round. Some rules divide
    # their budget into phases, and drop arms after each. A round is cut short where a phase or the
    # budget ends, which adds to the number of rounds, but no rule has more phases than arms.
    notes = np.zeros((min(items, items // size + 2 * arms + 2), arms, 3))
    feed = new_feed(ITEMS, arms, table=scores, item_order=order, log=notes)
    feed.arm["row"] = range(arms)
    return play(configuration, terms, max_samples, feed, items, control)


def play(
    configuration: Configuration,
    terms: Terms,
    max_samples: int,
    feed: Feed,
    items: float,
    control: int | None,
) -> Replay:
    """Run the rule on the real results in `feed`, until it ends or they run out."""
    arms, cap = len(feed.arm), np.array([max_samples], np.int64)
    standings = driver.standings_for(configuration, terms, arms, items, 1.0, cap, control)
    wanted = driver.play_once(configuration, standings, feed)
    run = standings.run[0]
    return Replay(
        STATUSES[int(run["status"])],
        int(run["rounds"]),
        int(run["spent"]),
        float(run["each"]),
        wanted,
        standings.order[: run["survivors"]].tolist(),
        np.array(standings.arm["dropped_in"]),
        feed.log[: run["rounds"], standings.order[0], COUNT].copy(),
    )
