import numba
import numpy as np
import pytest
from scipy import stats

import tuner
from tests.support import make_space, next_reward, start, write_space
from tuner.core.streams import normal, uniform, word

KEY = np.uint64(1234567)
VOTES = "family: data, path: votes.csv, arm: arm, counts: {low: 1, mid: 2, high: 3}"


@numba.njit
def normals(key, streams, length):
    draws = np.empty((streams, length))
    for s in range(streams):
        for k in range(length):
            draws[s, k] = normal(word(key, s), k)
    return draws


def test_words_are_the_published_splitmix64_sequence():
    assert [word(KEY, k) for k in range(3)] == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
    ]


def test_golden_draws():
    """Stored certificates name these streams. A change here needs a new STREAMS_VERSION."""
    assert uniform(KEY, 0) == 0.3500795420214081
    assert [normal(KEY, k) for k in range(3)] == pytest.approx(
        [1.051333454402399, 0.4468899833865319, -1.4940117947302198], rel=1e-12
    )
    # Enough draws to pass through the ziggurat's wedges and its tail.
    assert normals(KEY, 10, 100_000).sum() == pytest.approx(764.057287116, rel=1e-9)


@pytest.mark.filterwarnings("ignore:.*is uncertain data")
@pytest.mark.parametrize(
    ("problem", "correct", "samples"),
    [
        ("{family: difficulty, arms: 5, difficulty: 10}", 84, 21464),
        ("{family: random, arms: 4, rewards: bernoulli}", 85, 44510),
        ("{family: power, arms: 6, alpha: 0.6, sigma: 1}", 91, 9226),
        (f"{{{VOTES}, uncertainty: false}}", 97, 4351),
        (f"{{{VOTES}}}", 74, 63646),
        ("{family: data, path: votes.csv, arm: arm, successes: low, trials: all}", 71, 40788),
    ],
)
def test_golden_runs(problem, correct, samples, tmp_path):
    """The whole chain: seed, scenario key, instance, shuffle and rewards."""
    (tmp_path / "votes.csv").write_text(
        "arm,low,mid,high,all\na,5,3,2,10\nb,2,3,5,10\nc,4,4,2,10\n"
    )
    (row,) = tuner.evaluate(write_space(problem, max_samples=5000), runs=100).itertuples()
    assert (row.correct, round(row.mean_samples * 100)) == (correct, samples)


def test_golden_contextual_runs():
    space = write_space("{family: sine, arms: 3}", "kernel_thompson: {budget: 30}")
    assert tuner.evaluate(space, runs=5).mean_regret[0] == pytest.approx(0.10484726, rel=1e-6)


def test_normal_draws_have_the_normal_distribution():
    """Chi-squared at the 0.1% level, on bins that reach 4.5 deviations into the tails."""
    draws = normals(KEY, 100, 100_000).ravel()
    edges = np.array([-np.inf, *np.linspace(-4.5, 4.5, 181), np.inf])
    expected = np.diff(stats.norm.cdf(edges)) * len(draws)
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 0.001


def test_draws_are_uncorrelated_along_and_across_streams():
    """Each correlation of a million pairs is within four standard errors of 0."""
    draws = normals(KEY, 1001, 1016)
    for power in (1, 2):
        base = draws[:1000, :1000].ravel() ** power
        for streams, lag in [(0, 1), (0, 2), (0, 16), (1, 0), (1, 1)]:
            shifted = draws[streams : 1000 + streams, lag : 1000 + lag].ravel() ** power
            assert abs(np.corrcoef(base, shifted)[0, 1]) < 0.004


def test_an_arms_rewards_do_not_depend_on_the_pulls_of_others():
    scenario = make_space().scenarios[0]
    alone, mixed = start(scenario, seed=3), start(scenario, seed=3)
    interleaved = [(next_reward(mixed, 1), next_reward(mixed, 0))[1] for _ in range(50)]
    assert [next_reward(alone, 0) for _ in range(50)] == interleaved
