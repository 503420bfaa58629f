import numpy as np
import pytest
from scipy import stats

from tuner.simulation.bounds import fewest_runs, lower_bound, successes_needed, upper_bound


@pytest.mark.parametrize(("successes", "runs"), [(0, 10), (7, 10), (10, 10), (19_100, 20_000)])
def test_bounds_are_clopper_pearson(successes, runs):
    low = stats.binomtest(successes, runs, alternative="greater").proportion_ci(0.99).low
    high = stats.binomtest(successes, runs, alternative="less").proportion_ci(0.99).high
    assert lower_bound(successes, runs, 0.99) == pytest.approx(low)
    assert upper_bound(successes, runs, 0.99) == pytest.approx(high)


@pytest.mark.parametrize("runs", [90, 500, 20_000])
def test_the_pass_mark_is_the_lowest_that_keeps_the_error_within_bounds(runs):
    needed = successes_needed(runs, 0.95, 0.99)
    passing, with_one_fewer = stats.binom.sf(np.array([needed, needed - 1]) - 1, runs, 0.95)
    assert passing <= 0.01 < with_one_fewer


def test_fewest_runs():
    assert fewest_runs(0.001, 0.99) == 4603
    assert successes_needed(4603, 0.999, 0.99) == 4603
    assert successes_needed(4602, 0.999, 0.99) > 4602
