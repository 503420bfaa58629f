"""Single instances and single runs, in full."""

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats
from tuner.core.standings import CAPPED, NOBODY
from tuner.core.streams import child
from tuner.errors import InputError
from tuner.sampling.base import MOST_ROWS, Trace
from tuner.sampling.rounds import driver
from tuner.sampling.rounds.feed import COUNT, MEAN, VARIANCE
from tuner.sampling.rounds.instances import compiled_draw, prepared
from tuner.simulation.scenario import Scenario


def true_means(scenario: Scenario, key: int, runs: range) -> list[Floats]:
    """Any control comes first."""
    recipe, feed = prepared(driver.source_of(scenario))
    found = []
    for run in runs:
        n, control = compiled_draw(feed)(recipe, feed, child(key, run))
        found.append(np.roll(feed.arm["true_mean"][:n], -max(control, 0)))
    return found


def trace(configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
    """A row for each survivor in each round, whose `reward` is the mean of its `samples`."""
    source = driver.source_of(scenario)
    recipe, feed = prepared(source)
    n, control = compiled_draw(feed)(recipe, feed, child(key, run))
    cap = np.array([scenario.max_samples], np.int64)
    standings = driver.standings_for(
        configuration, source.terms, n, source.items, source.traffic, cap
    )
    standings.run["control"] = control
    rule = (driver.compiled_step(configuration), standings, *driver.workspace(configuration, n))
    driver.compiled_race()(*rule, feed)
    state = standings.run[0]
    if (state["rounds"]) * n > MOST_ROWS:
        raise InputError(f"That run has more than {MOST_ROWS:,} rows. Set a lower max_samples.")
    log = np.zeros((state["rounds"], n, 3))
    driver.compiled_race()(*rule, feed._replace(log=log))  # again, now that there is room
    rank = np.argsort(np.argsort(-feed.arm["true_mean"][:n], kind="stable"))
    rounds, arms = np.nonzero(log[:, :, COUNT])
    columns = {
        "round": rounds + 1,
        "arm": rank[arms],
        "samples": log[rounds, arms, COUNT].astype(int),
    }
    columns |= {"reward": log[rounds, arms, MEAN], "variance": log[rounds, arms, VARIANCE]}
    chosen = rank[standings.order[: source.terms.top]].tolist()
    outcome = {"answer": chosen[0], "chosen": chosen, "capped": bool(state["status"] == CAPPED)}
    return Trace(columns, outcome | {"control": None if control == NOBODY else int(rank[control])})
