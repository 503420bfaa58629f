"""Figures from two independent implementations of the same definitions, at default parameters.

Each tolerance is four standard errors of the difference, unless it says otherwise.
"""

import math
from statistics import NormalDist

import pytest

import tuner
from tests.support import ROOT, make_space, measure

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


def test_garivier_and_kaufmanns_first_row():
    """Table 1 of their paper: the weights to 0.002, T* to 0.5%, and the samples to 10%."""
    frame = tuner.evaluate(ROOT / "docs/examples/garivier_kaufmann.yaml", runs=600)
    assert frame.optimal_weights[0] == pytest.approx([0.417, 0.390, 0.136, 0.057], abs=0.002)
    assert frame.characteristic_time[0] == pytest.approx(989.8, rel=0.005)
    assert frame.lower_bound[0] == pytest.approx(989.8 * 0.8 * math.log(9), rel=0.005)
    assert frame.mean_samples.tolist() == pytest.approx([4052, 8437, 9590], rel=0.1)


@pytest.mark.parametrize("pulls", [1, 10, 40])
def test_uniform_matches_its_closed_form(pulls):
    tally = measure(make_space(search=f"uniform: {{pulls: {pulls}}}"), runs=200_000)
    exact = NormalDist().cdf(0.2 / (0.5 * math.sqrt(2 / pulls)))
    assert tally.accuracy == pytest.approx(exact, abs=4 * math.sqrt(exact * (1 - exact) / 200_000))
    assert tally.mean_samples == 2 * pulls


def test_the_pulls_of_median_elimination():
    space = make_space(TEN_ARMS, "median_elimination: {}", max_samples=10**7)
    assert measure(space, runs=2).mean_samples == 1_486_689
