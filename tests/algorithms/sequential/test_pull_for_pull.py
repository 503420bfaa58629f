import itertools

import numpy as np
import pytest

from tests.algorithms.sequential import plain
from tests.algorithms.sequential.variants import FOR_ANY_REWARDS, FOR_RATES, PLAIN
from tests.support import make_space, next_reward, only_configuration, play, start
from tuner.core.arms import own_stream
from tuner.sampling.sequential.driver import compiled_loop, workspace

GAUSSIAN = [
    ("{family: difficulty, arms: 2, difficulty: 4}", 0),
    ("{family: difficulty, arms: 7, difficulty: 2}", 0.05),
]
# These tie all the time, and land exactly on the stopping rules' boundaries.
BERNOULLI = [
    ("{family: means, means: [0.8, 0.5, 0.5, 0.3, 0.1], rewards: bernoulli}", 0),
    ("{family: random, arms: 9, rewards: bernoulli}", 0.125),
]
CASES = [
    *itertools.product(FOR_ANY_REWARDS, GAUSSIAN + BERNOULLI),
    *itertools.product(FOR_RATES, BERNOULLI),
]


def both_runs(space, seed):
    configuration, scenario = only_configuration(space), space.scenarios[0]
    arms = start(scenario, seed)
    bandit = plain.Bandit(
        len(arms.arm),
        scenario.tolerance,
        scenario.max_samples,
        lambda i: next_reward(arms, i),
        lambda: np.uint64(own_stream(arms)),
    )
    expected = plain.run(configuration.algorithm.name, bandit, configuration.parameters)
    return play(configuration, scenario, seed), expected


@pytest.mark.parametrize(("search", "problem"), CASES, ids=str)
def test_compiled_loop_equals_plain_python(search, problem):
    space = make_space(problem[0], search, tolerance=problem[1], max_samples=1500)
    answers = []
    for seed in range(3 if search in FOR_RATES else 8):
        compiled, expected = both_runs(space, seed)
        assert compiled == expected
        answers.append(expected[1])
    assert set(answers) != {None}, "the stopping rule was never reached"


@pytest.mark.parametrize("rewards", ["gaussian", "bernoulli"])
@pytest.mark.parametrize("search", ["top_two: {threshold_scale: 0.4}", "heuristic: {}"])
def test_enough_arms_for_vector_instructions(search, rewards):
    problem = f"{{family: random, arms: 75, rewards: {rewards}}}"
    space = make_space(problem, search, tolerance=0.125, max_samples=1500)
    for seed in range(3):
        compiled, expected = both_runs(space, seed)
        assert compiled == expected


@pytest.mark.parametrize("search", [x for x in FOR_ANY_REWARDS if x.startswith("lil_ucb")])
@pytest.mark.parametrize("problem", [GAUSSIAN[1][0], BERNOULLI[0][0]])
@pytest.mark.parametrize("cap", [150, 5000])
def test_streaks_of_pulls_equal_single_ones(search, problem, cap):
    """Only a run that keeps no log of its pulls takes them in streaks."""
    space = make_space(problem, search, max_samples=cap)
    configuration, scenario = only_configuration(space), space.scenarios[0]
    reused = workspace(configuration, scenario.distribution.arms)
    for seed in range(20):
        arms = start(scenario, seed, cap)
        answer = compiled_loop(configuration)(arms, *reused)
        pulls, expected = play(configuration, scenario, seed)
        assert arms.arm["count"].tolist() == np.bincount(pulls).tolist()
        assert (None if arms.run[0]["halted"] else answer) == expected


def test_enough_arms_to_load_them_ahead():
    space = make_space("{family: sparse, arms: 5000, gap: 1}", max_samples=5060)
    compiled, expected = both_runs(space, seed=0)
    assert compiled == expected


def test_runs_longer_than_the_remembered_counts():
    problem = "{family: means, means: [0.5, 0.497]}"
    space = make_space(problem, "heuristic: {gap_scale: 3, tail_scale: 2, gap_exponent: 0.55}")
    compiled, expected = both_runs(space, seed=1)
    assert len(expected[0]) > 2**17
    assert compiled == expected


def test_every_algorithm_is_compared():
    assert {search.partition(":")[0] for search, _ in CASES} == set(PLAIN)
