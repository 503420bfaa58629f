"""This module looks inside single runs of a rule that pulls one arm at a time.

It gives a run's true means and its trace, which is the list of its pulls. A run is identified by
the `key` of its random numbers and by its number, and is the same run that `driver.py` simulates.
"""

import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.sequential.tournament import clear, enter, top_but, tree_size
from tuner.core.arms import PULL, Arms, rewind
from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import entry_point, uncompiled
from tuner.core.streams import child
from tuner.errors import InputError
from tuner.problems.distribution import Distribution
from tuner.sampling.base import MOST_ROWS, Trace
from tuner.sampling.sequential import driver
from tuner.simulation.scenario import Scenario

_NO_LIMIT = 2**62


def begin(source: Distribution, tolerance: float, cap: int, key: int, run: int) -> Arms:
    """Return the arms of one run before its first pull, for a run of at most `cap` pulls."""
    arms = driver.arms_for(source, tolerance, np.array([cap], np.int64))
    driver.compiled_start()(arms, source.population, child(key, run))
    return arms


def true_means(scenario: Scenario, key: int, runs: range) -> list[Floats]:
    """Return the arms' true means in each of the numbered `runs`."""
    source, found = driver.source_of(scenario), []
    arms = driver.arms_for(source, 0.0, np.zeros(1, np.int64))
    for run in runs:
        driver.compiled_start()(arms, source.population, child(key, run))
        found.append(means_of(arms))
    return found


def means_of(arms: Arms) -> Floats:
    return np.array(arms.arm["true_mean"][: arms.run[0]["arms"]])


def play(configuration: Configuration, arms: Arms, room: int) -> tuple[int, Records]:
    """Play a run to its end. Return the answer, and a log of up to `room` of its first pulls."""
    # Pulls are logged only in the mode `replaying`. That mode gives a guessed reward for any pull
    # beyond an arm's `requested` count, so the count is made too large to reach.
    arms.run["replaying"], arms.arm["requested"] = True, _NO_LIMIT
    log = np.zeros(room, PULL)
    return restart_and_play(configuration, arms._replace(log=log)), log[: arms.run[0]["pulls"]]


def restart_and_play(configuration: Configuration, arms: Arms) -> int:
    """Play a run from its first pull, and return the answer."""
    entry_point(uncompiled(rewind))(arms)
    loop = driver.compiled_loop(configuration)
    return loop(arms, *driver.workspace(configuration, len(arms.arm)))


def trace(configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
    """Return a row for each pull of one run, with the arms numbered by true mean, best first."""
    cap = min(scenario.max_samples, MOST_ROWS)
    arms = begin(driver.source_of(scenario), scenario.tolerance, cap, key, run)
    answer, log = play(configuration, arms, room=cap)
    capped = bool(arms.run[0]["halted"])
    if capped and cap < scenario.max_samples:
        raise InputError(f"That run has more than {MOST_ROWS:,} pulls. Set a lower max_samples.")
    means = means_of(arms)
    rank = np.argsort(np.argsort(-means, kind="stable"))
    leaders = np.empty((len(log), 2), np.int64)
    entry_point(_follow)(log, np.zeros((2, len(means))), np.zeros(tree_size(len(means))), leaders)
    first, second = leaders.T
    columns = {"pull": np.arange(1, len(log) + 1), "arm": rank[log["arm"]], "reward": log["reward"]}
    columns |= {"first": rank[first], "second": np.ma.array(rank[second], mask=second < 0)}
    return Trace(columns, {"answer": int(rank[answer]), "capped": capped})


def _follow(log: Records, sums: Floats, row: Floats, result: Integers) -> None:
    """Write into `result` the two arms with the best average rewards after each pull of the `log`.

    The second is −1 while only one arm has been pulled. `sums` starts as zeros, and collects each
    arm's total reward and count. `row` is memory for a tournament tree, a binary tree in which each
    node holds the better of its two children.
    """
    tree = row, sums.shape[1]
    clear(tree)
    for k, pull in enumerate(log):
        i = pull["arm"]
        sums[0, i] += pull["reward"]
        sums[1, i] += 1
        first = enter(tree, i, sums[0, i] / sums[1, i])[0]
        second, mean = top_but(tree, first)
        result[k, 0], result[k, 1] = first, second if mean > -np.inf else -1
