"""A tournament tree: the arm with the largest score, kept up to date in O(log n) a change.

A tree is one row of scratch. Node k holds a score at 2k and its arm at 2k + 1. Node 1 is the root,
and the leaves are the arms in order, so ties go to the lowest index.
"""

import math

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined
from tuner.core.prefetching import prefetch

TOO_MANY_TO_CACHE = 5000  # from so many arms on, hints to load memory ahead pay off


def tree_size(arms: int) -> int:
    """The length of a row that holds a tree of `arms` arms."""
    return 4 << (arms - 1).bit_length()


@called
def clear(tree: Floats) -> None:
    """Take every arm out."""
    for node in range(len(tree) // 2):
        tree[2 * node] = -math.inf
        tree[2 * node + 1] = 0


@inlined
def seat(tree: Floats, arm: int, score: float) -> None:
    """`enter`, for many arms in a row. The tree is of no use until `play_off`."""
    leaf = np.uint64((len(tree) >> 1) + 2 * arm)
    tree[leaf], tree[leaf + np.uint64(1)] = score, arm


@called
def play_off(tree: Floats, arms: int) -> None:
    """Build the tree in O(n), once its first so many `arms` are seated."""
    one, leaves = np.uint64(1), len(tree) >> 2
    for arm in range(arms, leaves):
        seat(tree, arm, -math.inf)
    for node in range(leaves - 1, 0, -1):
        place, left = np.uint64(2 * node), np.uint64(4 * node)
        winner = left + np.uint64(2 * (tree[left + one + one] > tree[left]))
        tree[place], tree[place + one] = tree[winner], tree[winner + one]


@inlined
def enter(tree: Floats, arm: int, score: float) -> None:
    """Put `arm` in, or change its score."""
    one = np.uint64(1)  # unsigned indices spare numba's test for negative ones
    node, winner = np.uint64((len(tree) >> 2) + arm), float(arm)
    while node > one:  # all the way, since a mispredicted exit would cost more than it saves
        tree[node + node], tree[node + node + one] = score, winner
        winner, score = _match(tree, node, winner, score)
        node >>= one
    tree[2], tree[3] = score, winner


@inlined
def _match(tree: Floats, node: np.uint64, arm: float, score: float) -> tuple[float, float]:
    """The winner of `arm` against the sibling of `node`, and its score."""
    sibling = node ^ np.uint64(1)
    other_score, other = tree[sibling + sibling], tree[sibling + sibling + np.uint64(1)]
    is_beaten = (other_score > score) | ((other_score == score) & (sibling < node))
    # By a mask, because the compiler would branch on a choice between floats.
    own_bits, other_bits = np.float64(arm).view(np.int64), np.float64(other).view(np.int64)
    bits = own_bits ^ ((own_bits ^ other_bits) & -np.int64(is_beaten))
    return np.int64(bits).view(np.float64), other_score if other_score > score else score


@inlined
def expect_entry(tree: Floats, arm: int) -> None:
    """A hint to load the lowest nodes above `arm`. The higher ones are in the cache anyway."""
    leaf = (len(tree) >> 1) + 2 * arm
    for level in range(6):
        prefetch(tree, leaf >> level)


@inlined
def withdraw(tree: Floats, arm: int) -> None:
    enter(tree, arm, -math.inf)


@inlined
def top(tree: Floats) -> int:
    return int(tree[3])


@inlined
def top_score(tree: Floats) -> float:
    return float(tree[2])


@inlined
def top_but(tree: Floats, arm: int) -> tuple[int, float]:
    """The top arm other than `arm`, and its score."""
    one = np.uint64(1)
    node, best, best_score = np.uint64((len(tree) >> 2) + arm), 0.0, -math.inf
    while node > one:
        best, best_score = _match(tree, node, best, best_score)
        node >>= one
    return int(best), best_score
