import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tuner.algorithms.sequential.tournament import (
    clear,
    enter,
    play_off,
    seat,
    top,
    top_but,
    top_score,
    tree_size,
    withdraw,
)


@given(st.integers(2, 20), st.lists(st.tuples(st.integers(0, 19), st.none() | st.integers(-2, 2))))
def test_the_top_is_the_first_of_the_largest_scores(n, changes):
    tree, scores = np.empty(tree_size(n)), {}
    clear(tree)
    for arm, score in changes:
        if score is None:
            withdraw(tree, arm % n)
            scores.pop(arm % n, None)
        else:
            enter(tree, arm % n, float(score))
            scores[arm % n] = score
        if scores:
            expected = max(sorted(scores), key=scores.get)
            assert (top(tree), top_score(tree)) == (expected, scores[expected])


@given(st.lists(st.integers(-2, 2), min_size=2, max_size=20))
def test_a_play_off_equals_entering_one_by_one(scores):
    at_once, one_by_one = np.full((2, tree_size(len(scores))), 9.0)
    clear(one_by_one)
    for arm, score in enumerate(scores):
        seat(at_once, arm, float(score))
        enter(one_by_one, arm, float(score))
    play_off(at_once, len(scores))
    assert top(at_once) == top(one_by_one)
    for arm in range(len(scores)):
        assert top_but(at_once, arm) == top_but(one_by_one, arm)
