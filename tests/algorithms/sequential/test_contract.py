"""What every algorithm without contexts must do, whatever its rewards."""

import dataclasses
import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.algorithms.sequential.variants import ALL, FOR_ANY_REWARDS, PLAIN
from tests.support import make_space, measure, only_configuration
from tuner import InputError
from tuner.sampling.sequential.replay import replay

CAP = 300
RATES = "{family: means, means: [0.95, 0.05], rewards: bernoulli}"

every_variant = pytest.mark.parametrize("search", ALL)
briefly = settings(max_examples=15)
tolerances = st.sampled_from([0.0, 0.03, 0.25])


@st.composite
def tapes(draw):
    """Rewards from 0 to 1, coarse enough to tie."""
    rates = draw(st.lists(st.sampled_from([0, 0.1, 0.45, 0.5, 0.9, 1]), min_size=2, max_size=9))
    levels, seed = draw(st.sampled_from([1, 4, 1000])), draw(st.integers(0, 2**32))
    draws = np.random.default_rng(seed).binomial(levels, rates, (CAP, len(rates)))
    return draws.T / levels


@functools.cache
def configured(search):
    return only_configuration(make_space(RATES, search))


def run(configuration, rewards, tolerance, cap=CAP):
    result = replay(configuration, list(rewards), tolerance, cap, keep_pulls=True)
    return result.pulls.tolist(), result.leader, result.status


def test_every_algorithm_is_bound_by_it():
    assert {configured(search).algorithm.name for search in ALL} == set(PLAIN)


@every_variant
@briefly
@given(tapes(), tolerances)
def test_the_same_rewards_give_the_same_run(search, rewards, tolerance):
    assert run(configured(search), rewards, tolerance) == run(
        configured(search), rewards.copy(), tolerance
    )


@every_variant
def test_a_run_learns_nothing_from_the_one_before(search):
    """With one job they share their scratch, and `measure` splits them otherwise with three."""
    space = make_space("{family: random, arms: 5, rewards: bernoulli}", search, max_samples=9000)
    assert measure(space, 24, jobs=1) == measure(space, 24, jobs=3)


@every_variant
@briefly
@given(tapes(), tolerances, st.integers(1, CAP))
def test_the_cap_only_cuts_a_run_short_and_leaves_a_leader(search, rewards, tolerance, cap):
    whole, _, ending = run(configured(search), rewards, tolerance)
    pulls, leader, status = run(configured(search), rewards, tolerance, cap)
    assert pulls == whole[:cap]
    assert status == (ending if len(whole) <= cap else "inconclusive")
    assert leader in pulls


@every_variant
@pytest.mark.parametrize("reward", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("arms", [2, 5])
def test_tied_arms_end_with_the_lowest_or_at_the_cap(search, reward, arms):
    pulls, leader, status = run(configured(search), np.full((arms, CAP), reward), 0.0)
    assert (status, len(pulls)) == ("inconclusive", CAP) or (status, leader) == ("done", 0)


@pytest.mark.parametrize("name", PLAIN)
def test_defaults_tell_two_distant_arms_apart(name):
    tally = measure(make_space(RATES, f"{name}: {{}}", max_samples=10**7), 40)
    assert tally.capped == 0
    assert tally.correct >= 38


@pytest.mark.parametrize("search", FOR_ANY_REWARDS)
@briefly
@given(tapes(), tolerances, st.sampled_from([2.0**-20, 0.5, 2.0, 2.0**20]))
def test_the_unit_of_rewards_changes_nothing(search, rewards, tolerance, factor):
    configuration = configured(search)
    in_units = ["sigma", *["epsilon"] * (configuration.algorithm.name != "lil_ucb")]
    parameters = {
        k: x * factor if k in in_units else x for k, x in configuration.parameters.items()
    }
    scaled = dataclasses.replace(configuration, parameters=parameters)
    assert run(scaled, rewards * factor, tolerance * factor) == run(
        configuration, rewards, tolerance
    )


@pytest.mark.parametrize(
    "search", ["kl_lucb: {}", "kl_racing: {}", "top_two: {divergence: [gaussian, bernoulli]}"]
)
def test_kl_bounds_on_gaussian_rewards_are_refused_at_load(search):
    with pytest.raises(InputError, match=r"line 2.*rewards from 0 to 1"):
        make_space(search=search)
