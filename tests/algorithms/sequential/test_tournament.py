import numpy as np
import pytest

from tuner.algorithms.sequential.tournament import enter, play_off, top_but, tree_size


def first_of_the_largest(scores):
    return int(scores.argmax()), scores.max()


@pytest.mark.parametrize("n", [2, 16, 17, 256, 257, 4200])
def test_the_top_is_the_first_of_the_largest_scores(n):
    rng = np.random.default_rng(n)
    scores, tree = rng.integers(-2, 3, n).astype(float), (np.full(tree_size(n), 9.0), n)
    tree[0][:n] = scores
    top = play_off(tree)
    for _ in range(300):
        assert top == first_of_the_largest(scores)
        arm = top[0] if rng.random() < 0.5 else int(rng.integers(n))
        others = np.where(np.arange(n) == arm, -np.inf, scores)
        assert top_but(tree, arm) == first_of_the_largest(others)
        scores[arm] = rng.choice([-np.inf, -1, 2, 3, 4])
        top = enter(tree, arm, scores[arm])
