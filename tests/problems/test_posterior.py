from pathlib import Path

import numpy as np
import pytest

from tests.support import next_reward, start, true_means, write_space
from tuner.space import load_space

RATES = "{family: data, path: pilot.csv, arm: arm, successes: clicks, trials: views}"
VOTES = "{family: data, path: pilot.csv, arm: arm, counts: {low: 1, mid: 2, high: 3}}"


def space_of(problem, text, tolerance):
    Path("pilot.csv").write_text(text)
    return load_space(write_space(problem, tolerance=tolerance))


def clicks(counts, views, tolerance=0.0005):
    rows = "".join(f"{arm},{count},{views}\n" for arm, count in enumerate(counts))
    return space_of(RATES, f"arm,clicks,views\n{rows}", tolerance)


def draws(space, runs=400):
    return np.array([np.sort(true_means(space.scenarios[0], seed)) for seed in range(runs)])


def test_differences_that_noise_explains_are_shrunk():
    counts = np.random.default_rng(0).binomial(1000, 0.01, 10)
    means = draws(clicks(counts, 1000))
    assert means.mean() == pytest.approx(counts.mean() / 1000, rel=0.03)
    spreads = means.std(axis=1)
    assert np.median(spreads) < 0.6 * counts.std() / 1000  # a bootstrap would give 1.4 times
    assert np.percentile(spreads, 90) > 2 * np.percentile(spreads, 10)  # itself uncertain


def test_plenty_of_data_speaks_for_itself():
    means = draws(clicks([10_000, 20_000, 40_000], 10**6))
    assert means.mean(axis=0) == pytest.approx([0.01, 0.02, 0.04], rel=0.003)
    assert means[:, 0].std() == pytest.approx(0.0001, rel=0.15)


def test_an_arm_without_successes_stays_uncertain():
    worst = draws(clicks([0, 3, 2], 100))[:, 0]
    assert np.percentile(worst, 75) > 0.005
    assert worst.std() > 0.002


def test_a_pilot_too_small_for_the_tolerance_gets_a_warning():
    assert "too small" in " ".join(clicks([9, 12], 1000).warnings)
    assert not clicks([9000, 12_000], 10**6).warnings


def test_ratings_keep_their_values_and_average_to_the_drawn_mean():
    """To four standard errors of 20,000 rewards."""
    scenario = space_of(VOTES, "arm,low,mid,high\na,4,0,0\nb,2,3,5\nc,4,4,2\n", 0.5).scenarios[0]
    for seed in range(2):
        arms = start(scenario, seed)
        for i, mean in enumerate(true_means(scenario, seed)):
            rewards = [next_reward(arms, i) for _ in range(20_000)]
            assert set(rewards) <= {1, 2, 3}
            assert np.mean(rewards) == pytest.approx(mean, abs=0.025)
