import pytest

from tests.algorithms import plain
from tests.support import make_space, next_reward, only_configuration, play, pulls_in_order, start
from tuner.algorithms import ALGORITHMS

VARIANTS = [
    ("heuristic", ""),
    ("heuristic", "gap_exponent: 0.8, gap_scale: 5, tail_exponent: 1.4, tail_scale: 7, warmup: 3"),
    ("heuristic", "dynamic_tail: false, tail_scale: 2"),
    ("heuristic", "tail_stop: false, sigma: 0.3"),
    ("heuristic", "demand_sampling: false, gap_scale: 2, tail_exponent: 1"),
    ("lil_ucb", ""),
    ("lil_ucb", "epsilon: 0.1, beta: 0, delta: 0.5, lambda: 0.4, lambda_arms: 3, sigma: 0.4"),
    ("lil_ucb", "lambda: 0"),
    ("top_two", ""),
    ("top_two", "threshold_scale: 0.5, leader_share: 0.3, warmup: 4, delta: 0.2, sigma: 0.4"),
]
# Bernoulli rewards tie all the time, and land exactly on the stopping rules' boundaries.
PROBLEMS = [
    ("{family: difficulty, arms: 2, difficulty: 4}", 0),
    ("{family: difficulty, arms: 7, difficulty: 2}", 0.05),
    ("{family: means, means: [0.8, 0.5, 0.5, 0.3, 0.1], rewards: bernoulli}", 0),
    ("{family: random, arms: 9, rewards: bernoulli}", 0.125),
]


def plain_run(configuration, scenario, seed):
    arms = start(scenario, seed)
    bandit = plain.Bandit(
        len(arms.arm), scenario.tolerance, scenario.max_samples, lambda i: next_reward(arms, i)
    )
    try:
        return bandit, getattr(plain, configuration.algorithm.name)(
            bandit, configuration.parameters
        )
    except plain.Capped:
        return bandit, None


@pytest.mark.parametrize(("problem", "tolerance"), PROBLEMS)
@pytest.mark.parametrize(("algorithm", "parameters"), VARIANTS)
def test_compiled_loop_equals_plain_python(algorithm, parameters, problem, tolerance):
    search = f"{algorithm}: {{{parameters}}}"
    space = make_space(problem, search, tolerance=tolerance, max_samples=1500)
    configuration, scenario = only_configuration(space), space.scenarios[0]

    bandit, answer = plain_run(configuration, scenario, seed=0)
    assert pulls_in_order(configuration, scenario, seed=0) == (bandit.order, answer)

    for seed in range(1, 12):
        bandit, answer = plain_run(configuration, scenario, seed)
        leader, arms = play(configuration, scenario, seed, scenario.max_samples)
        assert arms.arm["count"].tolist() == bandit.T
        assert (None if arms.run[0]["halted"] else leader) == answer


def test_every_algorithm_is_compared():
    assert {algorithm for algorithm, _ in VARIANTS} == set(ALGORITHMS)
