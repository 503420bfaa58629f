from pathlib import Path

import pytest

from tests.support import make_space, only_configuration, write_space
from tuner.space import load_space
from tuner.space.dimensions import Choices, Range


def test_defaults():
    space = make_space()
    (scenario,) = space.scenarios
    assert (space.target, space.confidence, space.trials, space.seed) == (0.95, 0.99, 200, 0)
    assert (scenario.tolerance, scenario.max_samples, scenario.runs) == (0, 10**6, 20_000)
    assert space.objective == "geometric_mean"


@pytest.mark.parametrize(("delta", "runs"), [(0.1, 10_000), (0.01, 50_000), (0.0001, 1_000_000)])
def test_certification_runs_are_sized_from_delta(delta, runs):
    assert make_space(delta=delta).scenarios[0].runs == runs


def test_lists_expand_whatever_the_order_of_keys():
    space = make_space("{difficulty: [2, 30], arms: [2, 10], family: difficulty}")
    assert [scenario.name for scenario in space.scenarios] == [
        "difficulty 2, 2 arms",
        "difficulty 30, 2 arms",
        "difficulty 2, 10 arms",
        "difficulty 30, 10 arms",
    ]


def test_scenarios_get_names_that_tell_them_apart():
    space = make_space(
        "{family: sparse, arms: 3, gap: [0.1, 0.2], name: shop},"
        "{family: sparse, arms: 3, gap: 0.1, best: [0.4, 0.6]},"
        "{family: random, arms: 2, rewards: [gaussian, bernoulli], sigma: [0.5, 1]},"
        "{family: random, arms: 2}"
    )
    assert [scenario.name for scenario in space.scenarios] == [
        "shop, gap 0.1",
        "shop, gap 0.2",
        "sparse, gap 0.1, 3 arms, best 0.4",
        "sparse, gap 0.1, 3 arms, best 0.6",
        "random 0 to 1, 2 arms",
        "random 0 to 1, 2 arms, noise 1",
        "random 0 to 1, 2 arms, Bernoulli",
        "random 0 to 1, 2 arms (2)",
    ]


def test_a_problem_may_set_its_own_runs_and_cap():
    problems = "{family: random, arms: 2, runs: 300, max_samples: 1e8}, {family: random, arms: 3}"
    space = make_space(problems, certify="{runs: 1_000}", max_samples=500)
    assert [(s.runs, s.max_samples) for s in space.scenarios] == [(300, 10**8), (1000, 500)]


def test_the_algorithm_and_not_the_spelling_gives_a_parameters_type():
    (entry,) = make_space(
        search="heuristic: {gap_scale: {low: 1, high: 2},"
        " warmup: {low: 1.0, high: 6.4e1, log: true},"
        " tail_scale: {low: 1e-3, high: 1e-3}, tail_exponent: [2], dynamic_tail: [Yes, off]}"
    ).entries.values()
    assert entry.searched == {
        "gap_scale": Range(1, 2),
        "warmup": Range(1, 64, log=True, whole=True),
        "dynamic_tail": Choices((True, False)),
    }
    assert repr(entry.fixed) == "{'tail_exponent': 2.0, 'tail_scale': 0.001}"


def test_steps_that_reach_high_but_for_rounding_are_fine():
    search = "heuristic: {gap_exponent: {low: 0.1, high: 0.7, step: 0.2}}"
    (entry,) = make_space(search=search).entries.values()
    assert entry.searched["gap_exponent"].all_values() == [0.1, 0.3, 0.5, 0.7]


def test_one_algorithm_under_two_labels():
    space = make_space(search="heuristic: , short: {algorithm: heuristic, dynamic_tail: false}")
    tails = [entry.configuration({}).parameters["dynamic_tail"] for entry in space.entries.values()]
    assert (list(space.entries), tails) == (["heuristic", "short"], [True, False])


def test_defaults_that_follow_the_file():
    problems = "{family: random, arms: 2, sigma: [0.1, 2]}"
    defaults = only_configuration(make_space(problems, "lil_ucb: {}", delta=0.1)).parameters
    assert (defaults["sigma"], defaults["delta"], defaults["lambda_arms"]) == (2, 0.02, 10)
    assert (
        only_configuration(make_space(search="lil_ucb: {lambda: 9}")).parameters["lambda_arms"] == 0
    )


def test_names_of_things_may_have_any_letter_case():
    space = make_space(
        "{family: Random, arms: 2, rewards: Bernoulli}", "Top_Two: {}", objective="MEAN"
    )
    assert space.scenarios[0].name == "random 0 to 1, 2 arms, Bernoulli"
    assert (only_configuration(space).algorithm.name, space.objective) == ("top_two", "mean")


def test_a_file_from_windows_with_anchors():
    lines = ["\ufeffproblems:", "- &a {family: random, arms: 2}", "- {<<: *a, arms: 3}", "search:"]
    Path("space.yaml").write_bytes("\r\n".join([*lines, "  top_two:"]).encode())
    assert [s.distribution.arms for s in load_space("space.yaml").scenarios] == [2, 3]


def test_a_file_comes_before_a_bundled_space_of_its_name():
    assert (
        len(load_space("heuristic.yaml").scenarios) == len(load_space("heuristic").scenarios) == 6
    )
    assert len(load_space(write_space(name="heuristic.yaml")).scenarios) == 1


@pytest.mark.parametrize(
    ("problem", "warning"),
    [
        ("{family: means, means: [0.5, 0.5, 0.1]}", "has tied best arms"),
        ("{family: random, arms: 2, rewards: bernoulli, sigma: 0.1}", "does not affect Bernoulli"),
    ],
)
def test_warnings(problem, warning):
    (given,) = make_space(problem).warnings
    assert warning in given
