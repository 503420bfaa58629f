"""A tournament tree: the arm with the largest score, kept up to date in O(log n) a change.

A match is among a block of scores. A tree's row of scratch begins with the arms' scores. Each
further level has the best score of every block below it, and then the arms that hold those. Ties go
to the lowest index.
"""

import math

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.blocks import BLOCK, largest, load, padded, replaced
from tuner.core.compiling import called, inlined
from tuner.core.prefetching import prefetch

Tree = tuple[Floats, int]  # a row of scratch, and the number of arms
Top = tuple[int, float]  # the arm with the largest score, and that score

TOO_MANY_TO_CACHE = 5000  # from so many arms on, hints to load memory ahead pay off


def tree_size(arms: int) -> int:
    """The length of a row that holds a tree of up to so many `arms`."""
    blocks = math.ceil(arms / BLOCK)
    return BLOCK if blocks == 1 else BLOCK * blocks + 2 * tree_size(blocks)


@inlined
def seat(tree: Tree, arm: int, score: float) -> None:
    """`enter`, for all arms in a row. The tree is of no use until `play_off`."""
    tree[0][np.uint64(arm)] = score


@called
def play_off(tree: Tree) -> Top:
    """Build the tree in O(n), once all arms are seated."""
    row, players = tree
    start, above = 0, padded(players)
    while True:
        for place in range(players, padded(players)):
            row[start + place] = -math.inf
        blocks = padded(players) // BLOCK
        for block in range(blocks):
            place, score = largest(load(row, start + BLOCK * block))
            place += BLOCK * block
            arm = int(row[start + padded(players) + place]) if start else place
            if blocks == 1:
                return arm, score
            row[above + block], row[above + padded(blocks) + block] = score, arm
        start, above, players = above, above + 2 * padded(blocks), blocks


@called
def clear(tree: Tree) -> None:
    """Take every arm out."""
    for arm in range(tree[1]):
        seat(tree, arm, -math.inf)
    play_off(tree)


@inlined
def enter(tree: Tree, arm: int, score: float) -> Top:
    """Put `arm` in, or change its score."""
    return _climb(tree, arm, score, True)


@called
def withdraw(tree: Tree, arm: int) -> Top:
    return enter(tree, arm, -math.inf)


@inlined
def top_but(tree: Tree, arm: int) -> Top:
    """The top of all other arms."""
    return _climb(tree, arm, -math.inf, False)


@inlined
def beats(one: Top, other: Top) -> bool:
    return (one[1] > other[1]) | ((one[1] == other[1]) & (one[0] < other[0]))


@inlined
def expect_entry(tree: Tree, arm: int) -> None:
    """A hint to load the arm's own block. The levels above it are in the cache anyway."""
    prefetch(tree[0], arm & -BLOCK)
    prefetch(tree[0], arm | (BLOCK - 1))


@inlined
def _climb(tree: Tree, arm: int, score: float, is_kept: bool) -> Top:
    row, size = tree[0], padded(tree[1])
    winner, score = _match(row, arm, score, is_kept)
    start, place = size, arm
    while size > BLOCK:
        size, place = padded(size // BLOCK), place // BLOCK
        if is_kept:
            row[np.uint64(start + size + place)] = winner
        won, score = _match(row, start + place, score, is_kept)
        other = int(row[np.uint64(size + won)])
        winner = winner if not is_kept and won == start + place else other
        start += 2 * size
    return winner, score


@inlined
def _match(row: Floats, place: int, score: float, is_kept: bool) -> tuple[int, float]:
    """The place of the best in the block of `place`, if that has `score`; and the best score."""
    start = place & -BLOCK
    won, best = largest(replaced(load(row, start), place - start, score))
    if is_kept:
        row[np.uint64(place)] = score
    return start + won, best
