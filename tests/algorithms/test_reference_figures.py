"""Figures from two independent implementations of the same definitions, at default parameters.

Each tolerance is four standard errors of the difference, unless it says otherwise.
"""

import math

import pytest

from tests.support import make_space, measure

HARD_PAIR = "{family: difficulty, arms: 2, difficulty: 144}"
TEN_ARMS = "{family: difficulty, arms: 10, difficulty: 30}"


@pytest.mark.parametrize(
    ("algorithm", "problem", "delta", "accuracy", "mean", "error"),
    [
        ("lil_ucb", "{family: sparse, arms: 10, gap: 0.5}", 0.1, 1.0, 360, 1),
        ("lil_ucb", TEN_ARMS, 0.05, 1.0, 10_400, 60),
        ("top_two", TEN_ARMS, 0.05, 1.0, 5_900, 50),
        ("top_two", HARD_PAIR, 0.05, 0.984, 6_570, 110),
    ],
)
def test_mean_samples(algorithm, problem, delta, accuracy, mean, error):
    tally = measure(make_space(problem, f"{algorithm}: {{}}", delta=delta), runs=4000)
    assert tally.mean_samples == pytest.approx(
        mean, abs=4 * math.hypot(error, tally.mean_samples_se)
    )
    assert tally.accuracy == pytest.approx(accuracy, abs=0.003 if accuracy == 1 else 0.014)


@pytest.mark.parametrize(
    ("problem", "accuracy", "medians"),
    [(TEN_ARMS, 0.788, (610, 670)), (HARD_PAIR, 0.692, (22, 24))],
)
def test_the_thesis_heuristic_misses_95_percent_at_noise_one_half(problem, accuracy, medians):
    tally = measure(make_space(problem), runs=20_000)
    assert tally.accuracy == pytest.approx(accuracy, abs=0.018)
    assert medians[0] <= tally.median_samples <= medians[1]


@pytest.mark.parametrize(
    ("parameters", "accuracy"),
    [
        ("", 1.0),
        ("gap_exponent: 1", 0.84),
        ("tail_exponent: 1.5", 0.98),
        ("tail_exponent: 1", 0.63),
    ],
)
def test_the_thesis_findings_at_noise_one_quarter(parameters, accuracy):
    problem = "{family: difficulty, arms: 10, difficulty: 30, sigma: 0.25}"
    tally = measure(make_space(problem, f"heuristic: {{sigma: 0.5, {parameters}}}"), runs=4000)
    noise = math.sqrt(2 * accuracy * (1 - accuracy) / 4000)
    assert tally.accuracy == pytest.approx(accuracy, abs=0.005 + 4 * noise)  # 0.005: two decimals
