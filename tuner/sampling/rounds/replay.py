"""Feeds a real experiment's rounds to the compiled loop that the simulations ran."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats, Integers
from tuner.core.standings import ANSWERED, CAPPED, CONTINUING, NOBODY
from tuner.problems.terms import Terms
from tuner.sampling.rounds import driver
from tuner.sampling.rounds.feed import COUNT, ITEMS, LOGGED, Feed, new_feed

Status = Literal["continue", "done", "inconclusive"]

STATUSES: dict[int, Status] = {CONTINUING: "continue", ANSWERED: "done", CAPPED: "inconclusive"}


@dataclass(frozen=True)
class Replay:
    status: Status
    rounds: int  # that were used
    spent: int  # the survivors' samples in those
    each: float  # the samples of a survivor; with shared items, the first so many were used
    wanted: int  # for each survivor in the next round
    survivors: list[int]  # from the best; once it is done, the answer
    dropped_in: Integers  # by arm, the round after which it was dropped, or 0
    sizes: Floats  # by round, the samples of an arm that survived


def replay_totals(
    configuration: Configuration, terms: Terms, max_samples: int, log: Floats, control: int | None
) -> Replay:
    """`log` is (rounds, arms, 3): a count, a mean as the rule sees it, and an unbiased variance.

    A count may be 0. What an arm gets after it was dropped is not used.
    """
    feed = new_feed(LOGGED, log.shape[1], log=np.ascontiguousarray(log, np.float64))
    return play(configuration, terms, max_samples, feed, math.inf, control)


def replay_items(
    configuration: Configuration, terms: Terms, max_samples: int, table: Floats, control: int | None
) -> Replay:
    """`table` is (arms, items), in the order in which items are met, with NaN for no score yet."""
    arms, items = table.shape
    assert terms.rounds
    scores, order = np.ascontiguousarray(table, np.float64), np.arange(items, dtype=np.int64)
    size = min(terms.rounds.per_arm or 1, items)
    # A round is cut short only where a phase or the budget ends.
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
    arms, cap = len(feed.arm), np.array([max_samples], np.int64)
    standings = driver.standings_for(configuration, terms, arms, items, 1.0, cap)
    run = standings.run[0]
    run["control"] = NOBODY if control is None else control
    step, workspace = driver.compiled_step(configuration), driver.workspace(configuration, arms)
    wanted = driver.compiled_race()(step, standings, *workspace, feed)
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
