"""This module looks inside single simulated runs in rounds.

It gives a run's true means and its trace, which lists its samples round by round. A run is
identified by the `key` of its random numbers and by its number, as in `driver.simulate`.
"""

from typing import Any

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats, Integers
from tuner.core.standings import CAPPED, NOBODY
from tuner.core.streams import child
from tuner.errors import InputError
from tuner.sampling.base import MOST_ROWS, Trace
from tuner.sampling.rounds import driver
from tuner.sampling.rounds.feed import COUNT, MEAN, VARIANCE, Feed
from tuner.sampling.rounds.instances import compiled_draw, prepared
from tuner.simulation.scenario import Scenario


def true_means(scenario: Scenario, key: int, runs: range) -> list[Floats]:
    """Return the arms' true means in each of the numbered `runs`, with any control first."""
    recipe, feed = prepared(driver.source_of(scenario))
    found = []
    for run in runs:
        n, control = compiled_draw(feed)(recipe, feed, child(key, run))
        found.append(np.roll(feed.arm["true_mean"][:n], -max(control, 0)))
    return found


def trace(configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
    """Return a row for each arm that was sampled in each round.

    A row's `samples` is the number of rewards that the arm got in that round, and `reward` is their
    mean.
    """
    source = driver.source_of(scenario)
    recipe, feed = prepared(source)
    n, control = compiled_draw(feed)(recipe, feed, child(key, run))
    cap = np.array([scenario.max_samples], np.int64)
    standings = driver.standings_for(
        configuration, source.terms, n, source.items, source.traffic, cap, control
    )
    # The run is played twice. The first time only shows how many rounds the log must hold.
    driver.play_once(configuration, standings, feed)
    state = standings.run[0]
    if state["rounds"] * n > MOST_ROWS:
        raise InputError(f"That run has more than {MOST_ROWS:,} rows. Set a lower max_samples.")
    log = np.zeros((state["rounds"], n, 3))
    driver.play_once(configuration, standings, feed._replace(log=log))
    rounds, arms = np.nonzero(log[:, :, COUNT])
    columns = {
        "round": rounds + 1,
        "arm": arms,
        "samples": log[rounds, arms, COUNT].astype(int),
        "reward": log[rounds, arms, MEAN],
        "variance": log[rounds, arms, VARIANCE],
    }
    return as_trace(columns, feed, state, standings.order)


def as_trace(columns: dict[str, Any], feed: Feed, state: np.void, order: Integers) -> Trace:
    """Add a finished run's outcome to its `columns`, and renumber the arms by their true means.

    The truly best arm gets the number 0. `state` is the record of the run's status and sizes,
    `order` is the rule's final ranking of the arms, and `feed` has their true means.
    """
    rank = np.argsort(np.argsort(-feed.arm["true_mean"][: state["arms"]], kind="stable"))
    chosen = rank[order[: state["top"]]].tolist()
    outcome = {
        "answer": chosen[0],
        "chosen": chosen,
        "capped": bool(state["status"] == CAPPED),
        "control": None if state["control"] == NOBODY else int(rank[state["control"]]),
    }
    return Trace(columns | {"arm": rank[columns["arm"]]}, outcome)
