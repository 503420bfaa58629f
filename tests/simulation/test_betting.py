import numpy as np
import pytest
from scipy import stats

from tuner.simulation.betting import BettingTest, fewest_runs


def played(scores, target, confidence):
    bet = BettingTest(target, len(scores), confidence)
    for part in np.array_split(scores, 4):
        if not (bet.is_won or (bet.runs and bet.is_hopeless)):
            bet.add(1.0 * part)
    return bet


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda rng, size: rng.beta(38, 2, size), 0.95),
        (lambda rng, size: rng.random(size) < 0.95, 0.95),
        (lambda rng, size: rng.random(size) < 0.2, 0.2),
        # Nearly always steady, and rarely a disaster: a bound that trusts the variance fails here.
        (lambda rng, size: 0.97 * (rng.random(size) < 0.99), 0.97 * 0.99),
    ],
)
def test_a_mean_that_only_meets_the_target_seldom_wins(draw, truth):
    """At 90% confidence. 14% allows for over two standard errors of 300 samples."""
    samples = draw(np.random.default_rng(0), (300, 200))
    assert np.mean([played(x, truth, 0.9).is_won for x in samples]) <= 0.14


def test_the_bound_covers_a_mean_above_the_target():
    samples = np.random.default_rng(0).random((300, 200)) < 0.9
    bounds = np.array([played(x, 0.8, 0.9).lower_bound() for x in samples])
    assert np.mean(bounds > 0.9) <= 0.14
    assert np.median(bounds) > 0.8


def test_it_is_about_as_sharp_as_one_look_at_all_runs():
    """0.07 is three standard errors of 200 samples."""
    one_look = stats.binom.cdf(stats.binom.ppf(0.01, 2000, 0.05) - 1, 2000, 0.033)
    samples = np.random.default_rng(0).random((200, 2000)) > 0.033
    assert np.mean([played(x, 0.95, 0.99).is_won for x in samples]) > one_look - 0.07 > 0.75


@pytest.mark.parametrize(("delta", "runs"), [(0.05, 90), (0.001, 4603), (0.5, 7)])
def test_the_fewest_runs_win_if_none_fails(delta, runs):
    assert fewest_runs(delta, 0.99) == runs
    assert played(np.ones(runs), 1 - delta, 0.99).is_won
    assert not played(np.ones(runs - 1), 1 - delta, 0.99).is_won
