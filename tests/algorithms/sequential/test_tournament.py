import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tuner.algorithms.sequential.tournament import clear, enter, top, top_score, tree_size, withdraw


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
