"""Ways to make spaces, and to look inside single runs."""

import tempfile
from pathlib import Path

import numpy as np

from tuner.simulation import driver
from tuner.simulation.arms import pull
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import parallel_simulator
from tuner.space import load_space

TWO_ARMS = "{family: means, means: [0.6, 0.4]}"


def space_text(problem=TWO_ARMS, search="heuristic: {}", **settings):
    lines = [f"{key}: {value}" for key, value in settings.items()]
    return "\n".join([f"problems: [{problem}]", f"search: {{{search}}}", *lines, ""])


def write_space(*arguments, name="space.yaml", **settings):
    Path(name).write_text(space_text(*arguments, **settings), encoding="utf-8")
    return name


def make_space(*arguments, **settings):
    """A space that needs no data file."""
    with tempfile.TemporaryDirectory() as folder:
        return load_space(write_space(*arguments, name=Path(folder, "space.yaml"), **settings))


def only_configuration(space):
    (entry,) = space.entries.values()
    return entry.configuration({})


def measure(space, runs, jobs=None):
    """The tally of the space's only algorithm on its first scenario."""
    with parallel_simulator(space.seed, jobs) as simulator:
        evidence = Evidence(simulator, only_configuration(space), space.scenarios, "test")
        evidence.extend({0: runs})
    return evidence.tallies[0]


def start(scenario, seed, cap=10**9):
    """The arms of a run, before its first pull."""
    arms = driver.arms_for(scenario, np.array([cap]))
    driver.start_run(arms, scenario.distribution.population, np.uint64(seed))
    return arms


def true_means(scenario, seed):
    arms = start(scenario, seed)
    return arms.arm["true_mean"][: arms.run[0]["arms"]]


def next_reward(arms, i):
    """Pull arm `i` as an algorithm would, and return the reward."""
    slot = arms.arm[i]["count"] % arms.buffer.shape[1]
    assert pull(arms, i)
    return float(arms.buffer[i, slot])


def play(configuration, scenario, seed, cap):
    """One compiled run: its answer and its arms."""
    arms = start(scenario, seed, cap)
    rule, _ = driver.compiled(configuration)
    return rule(arms, *driver.workspace(configuration, scenario)), arms


def pulls_in_order(configuration, scenario, seed):
    """The arms that a compiled run pulls, found by capping it after each pull; and its answer.

    The answer is None if the scenario's own cap ends the run.
    """
    order, counts = [], 0
    for cap in range(1, scenario.max_samples + 1):
        answer, arms = play(configuration, scenario, seed, cap)
        (pulled,) = np.flatnonzero(arms.arm["count"] - counts)
        order.append(int(pulled))
        counts = arms.arm["count"]
        if not arms.run[0]["halted"]:
            return order, answer
    return order, None
