import dataclasses

import numpy as np
import pytest

from tests.support import make_space, measure, only_configuration
from tuner.simulation.runner import Batch, parallel_simulator


def samples(seed=0, jobs=1, **changes):
    space = make_space("{family: difficulty, arms: 5, difficulty: 5}")
    batch = Batch(only_configuration(space), space.scenarios[0], "a", range(200), 1)
    with parallel_simulator(seed, jobs) as simulator:
        return simulator([dataclasses.replace(batch, **changes)])[0].samples


@pytest.mark.parametrize(("jobs", "work_per_run"), [(1, 1e7), (2, 1e7), (2, 1e4), (3, 1e5)])
def test_results_do_not_depend_on_how_the_work_is_split(jobs, work_per_run):
    assert np.array_equal(samples(jobs=jobs, work_per_run=work_per_run), samples())


def test_a_run_is_the_same_in_any_batch():
    assert np.array_equal(samples(runs=range(150, 200)), samples()[150:])


def test_seeds_and_stages_give_other_runs():
    assert np.mean(samples(seed=1) == samples()) < 0.1
    assert np.mean(samples(stage="b") == samples()) < 0.1


def test_streams_depend_on_the_distribution_alone():
    plain = make_space("{family: means, means: [0.6, 0.4]}")
    dressed = make_space("{family: means, means: [0.4, 0.6], name: x, runs: 500, max_samples: 1e7}")
    assert measure(plain, 100) == measure(dressed, 100)


def test_a_capped_run_is_not_correct_and_costs_the_cap():
    tally = measure(make_space(search="heuristic: {warmup: 100}", max_samples=150), 50)
    assert (tally.correct, tally.capped, tally.mean_samples) == (0, 50, 150)


def test_a_run_that_needs_exactly_the_cap_is_not_capped():
    sure = "{family: means, means: [100, 0]}"
    tally = measure(make_space(sure, "heuristic: {warmup: 75}", max_samples=150), 50)
    assert (tally.correct, tally.capped, tally.mean_samples) == (50, 0, 150)


def test_an_answer_exactly_at_the_tolerance_is_correct():
    guess = "lil_ucb: {lambda: 0}"  # answers the first arm
    problem = "{family: means, means: [0.8, 0.7]}"  # 0.8 − 0.7 > 0.1 in floating point
    assert measure(make_space(problem, guess, tolerance=0.1), 200).accuracy == 1
    assert measure(make_space(problem, guess, tolerance=0.099), 200).accuracy < 0.7
