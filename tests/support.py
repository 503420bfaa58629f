"""Ways to make spaces, and to look inside single runs."""

import tempfile
from pathlib import Path

from tuner.core.arms import last_reward, pull
from tuner.sampling.sequential import inspection
from tuner.simulation.evidence import Evidence
from tuner.simulation.runner import parallel_simulator
from tuner.space import load_space

ROOT = Path(__file__).parents[1]
TWO_ARMS = "{family: means, means: [0.6, 0.4]}"
HOSTILE_NAME = "</script><img src=x onerror=alert(1)> ${oc.env:HOME}"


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
    return inspection.begin(scenario.distribution, scenario.tolerance, cap, seed, 0)


def true_means(scenario, seed):
    return inspection.means_of(start(scenario, seed))


def next_reward(arms, i):
    """Pull arm `i` as an algorithm would, and return the reward."""
    assert pull(arms, i)
    return last_reward(arms)


def play(configuration, scenario, seed):
    """One compiled run: the arms that it pulls, and its answer, or None if it is capped."""
    arms = start(scenario, seed, scenario.max_samples)
    answer, log = inspection.play(configuration, arms, scenario.max_samples)
    return log["arm"].tolist(), None if arms.run[0]["halted"] else answer


def whole_config(search, tolerance=0, max_samples=100_000, problem=TWO_ARMS):
    """What a best.json would hold for the only algorithm of `search`."""
    configuration = only_configuration(make_space(problem, search, tolerance=tolerance))
    return {
        "format": 1,
        "algorithm": configuration.algorithm.name,
        "parameters": configuration.parameters,
        "delta": 0.05,
        "tolerance": tolerance,
        "max_samples": max_samples,
        "certified": True,
        "certificate": {
            "covers": {"arms": [2, 1000], "noise": 100, "tolerance": tolerance, "max_samples": 2}
        },
    }
