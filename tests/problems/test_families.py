import math

import numpy as np
import pytest
from scipy import stats

from tests.support import make_space, next_reward, start, true_means
from tuner.problems.instances import gap_of_difficulty


def scenario(problem):
    return make_space(f"{{{problem}}}").scenarios[0]


def difficulty(gap):
    return gap**-2 * np.log10(1 + np.log10(1 / gap))


@pytest.mark.parametrize(
    ("problem", "means"),
    [
        ("family: means, means: [0.2, 3, -1]", [3, 0.2, -1]),
        ("family: sparse, arms: 3, gap: 0.2", [0.5, 0.3, 0.3]),
        ("family: close_rival, arms: 4, gap: 0.1, rest: 0.5, best: 1", [1, 0.9, 0.5, 0.5]),
        ("family: power, arms: 4, alpha: 2", [1, 15 / 16, 3 / 4, 7 / 16]),
    ],
)
def test_fixed_families(problem, means):
    assert sorted(true_means(scenario(problem), 0), reverse=True) == pytest.approx(means)


@pytest.mark.parametrize(
    ("value", "gap"), [(2.03, 0.3), (30.1, 0.1), (144.8, 0.05), (4771.2, 0.01)]
)
def test_the_thesis_difficulties(value, gap):
    assert gap_of_difficulty(value) == pytest.approx(gap, rel=1e-3)


@pytest.mark.parametrize("value", np.logspace(-6, 20, 14))
def test_the_gap_is_the_root_at_any_scale(value):
    assert difficulty(gap_of_difficulty(value)) == pytest.approx(value, rel=1e-8)


def test_difficulty_is_split_by_a_flat_dirichlet():
    """One share of four is Beta(1, 3): Kolmogorov–Smirnov at the 0.1% level."""
    problem = scenario("family: difficulty, arms: 5, difficulty: 30")
    shares = []
    for seed in range(2000):
        means = true_means(problem, seed)
        assert means.max() == 0.9
        each = difficulty(0.9 - means[means < 0.9])
        assert each.sum() == pytest.approx(5 * 30)
        shares.append(each[0] / 150)
    assert stats.kstest(shares, stats.beta(1, 3).cdf).pvalue > 0.001


def test_a_drawn_bernoulli_mean_is_never_negative():
    problem = scenario("family: difficulty, arms: 9, difficulty: 1, best: 0.3, rewards: bernoulli")
    assert true_means(problem, 0).min() == 0


def test_random_means_are_uniform():
    means = true_means(scenario("family: random, arms: 5000, low: -1, high: 3"), 0)
    assert stats.kstest(means, stats.uniform(-1, 4).cdf).pvalue > 0.001


def test_every_order_of_the_arms_is_equally_likely():
    problem = scenario("family: means, means: [1, 2, 3]")
    _, counts = np.unique(
        [true_means(problem, seed) for seed in range(3000)], axis=0, return_counts=True
    )
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(("rewards", "deviation"), [("sigma: 2", 2), ("rewards: bernoulli", 0.4)])
def test_rewards_have_the_stated_mean_and_noise(rewards, deviation):
    """The mean to four standard errors, and the deviation to 4%."""
    arms = start(scenario(f"family: means, means: [0.2, 0.2], {rewards}"), 0)
    draws = np.array([next_reward(arms, 0) for _ in range(10_000)])
    assert draws.mean() == pytest.approx(0.2, abs=4 * deviation / math.sqrt(len(draws)))
    assert draws.std() == pytest.approx(deviation, rel=0.04)
