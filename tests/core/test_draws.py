"""Each sample of 40,000 must pass its test of fit at the level 0.001."""

import numpy as np
import pytest
from scipy import stats

from tuner.core.draws import binomial, chi_square

KEYS = np.random.default_rng(0).integers(2**63, size=40_000).astype(np.uint64)


@pytest.mark.parametrize(
    ("trials", "rate"),
    [(1, 0.3), (40, 0.2), (21, 0.5), (1500, 0.045), (3000, 0.999), (10**11, 0.7)],
)
def test_binomial(trials, rate):
    draws = np.array([binomial(trials, rate, key) for key in KEYS])
    law = stats.binom(trials, rate)
    smoothed = law.cdf(draws - 1) + np.random.default_rng(1).random(len(draws)) * law.pmf(draws)
    assert stats.kstest(smoothed, "uniform").pvalue > 0.001


@pytest.mark.parametrize("freedom", [1, 2, 9, 10**6])
def test_chi_square(freedom):
    draws = [chi_square(freedom, key) for key in KEYS]
    assert stats.kstest(draws, stats.chi2(freedom).cdf).pvalue > 0.001
