"""The shortcuts, against the posterior draws that they stand for."""

import numpy as np
import pytest

import tuner
from tests.support import make_space, start, write_space
from tuner.algorithms.sequential.top_two_thompson import MOST_TRIES, challenger
from tuner.core.arms import own_stream

MEANS, ERRORS = np.array([0.5, 0.3, 0.28, 0.1]), np.array([0.1, 0.02, 0.08, 0.25])


def arms_with(means, tolerance):
    space = make_space("{family: random, arms: 4}", tolerance=tolerance)
    arms = start(space.scenarios[0], seed=0)
    arms.arm["mean"] = means
    return arms


@pytest.mark.parametrize(("leader", "tolerance"), [(0, 0), (0, 0.1), (2, 0), (3, 0.05)])
def test_challengers_are_those_of_drawing_until_the_leader_is_beaten(leader, tolerance):
    draws = np.random.default_rng(0).normal(MEANS, ERRORS, (400_000, 4))
    beaten = draws[draws.max(axis=1) > draws[:, leader] + tolerance]
    expected = np.bincount(beaten.argmax(axis=1), minlength=4) / len(beaten)
    arms, scratch = arms_with(MEANS, tolerance), np.zeros((2, 4))
    found = [challenger(arms, ERRORS, leader, *scratch) for _ in range(20_000)]
    # At least 3 standard errors. Keeping every forced draw would be off by more.
    assert np.bincount(found, minlength=4) / len(found) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(("sharpness", "most_draws"), [(10, 2), (1e6, MOST_TRIES)])
def test_a_sharp_posterior_takes_few_draws(sharpness, most_draws):
    arms = arms_with(MEANS, 0)
    own_stream(arms)
    assert challenger(arms, ERRORS / sharpness, 0, *np.zeros((2, 4))) in (1, 2, 3)
    assert 1 < arms.run[0]["own_draws"] <= 1 + most_draws


def test_the_posterior_backs_the_answer_where_it_stops():
    search = "top_two_thompson: {delta: 0.1}"
    space = write_space("{family: sparse, arms: 5, gap: 0.15}", search, tolerance=0.05)
    for run in range(10):
        trace = tuner.trace(space, run=run)
        seen = trace.groupby("arm").reward.agg(["mean", "size"])
        draws = np.random.default_rng(0).normal(
            seen["mean"], 0.5 / seen["size"] ** 0.5, (20_000, 5)
        )
        right = draws[:, trace.attrs["answer"]] + 0.05 >= draws.max(axis=1)
        assert right.mean() > 0.9 - 0.007  # 3 standard errors
