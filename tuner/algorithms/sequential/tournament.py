"""This module has a tournament tree, which keeps track of the arm with the largest score.

Changing one score takes O(log n) time, where a scan of all n arms would take O(n). Each match is
among a block of 16 scores, which vector instructions compare at once. The winners of 16 matches
meet in a match on the next level. A tie goes to the lowest index.

A tree is stored in one row of floats. The row begins with the arms' own scores. Each higher level
follows with the winning scores of the level below, and then with the arms that have those scores.
Every part is padded to whole blocks with −∞.
"""

import math

import numpy as np

from tuner.core.arrays import Floats
from tuner.core.blocks import BLOCK, largest, load, padded, replaced
from tuner.core.compiling import called, inlined
from tuner.core.prefetching import prefetch

# A tree is passed as (its row of floats, the number of arms).
Tree = tuple[Floats, int]
# A winner is returned as (the arm, its score).
Top = tuple[int, float]

# From this many arms on, it saves time to load an arm's memory before it is needed.
TOO_MANY_TO_CACHE = 5000


def tree_size(arms: int) -> int:
    """Return the length of a row that can hold a tree for this many `arms`."""
    blocks = math.ceil(arms / BLOCK)
    return BLOCK if blocks == 1 else BLOCK * blocks + 2 * tree_size(blocks)


@inlined
def seat(tree: Tree, arm: int, score: float) -> None:
    """Set an arm's score without playing any matches. Call `play_off` once all arms are seated."""
    tree[0][np.uint64(arm)] = score


@called
def play_off(tree: Tree) -> Top:
    """Play all matches, in O(n) time, and return the winner."""
    row, players = tree
    # The current level begins at the index `start`, and the next one at `above`.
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
    """Take every arm out, by giving it the score −∞."""
    tree[0][: tree[1]] = -math.inf
    play_off(tree)


@inlined
def enter(tree: Tree, arm: int, score: float) -> Top:
    """Set an arm's score, replay its matches, and return the winner."""
    return _climb(tree, arm, score, True)


@called
def withdraw(tree: Tree, arm: int) -> Top:
    """Take an arm out, by giving it the score −∞, and return the new winner."""
    return enter(tree, arm, -math.inf)


@inlined
def top_but(tree: Tree, arm: int) -> Top:
    """Return the winner among all arms except `arm`, without changing the tree."""
    return _climb(tree, arm, -math.inf, False)


@inlined
def beats(one: Top, other: Top) -> bool:
    """Return whether `one` wins against `other`, where a tie goes to the lower index."""
    return (one[1] > other[1]) | ((one[1] == other[1]) & (one[0] < other[0]))


@inlined
def largest_but(values: Floats, n: int, left_out: int) -> int:
    """Return the index of the largest of the first `n` values, other than `left_out`.

    This is a plain scan, for values that change too often to be worth a tree.
    """
    best = int(left_out == 0)
    for i in range(n):
        if i != left_out and values[i] > values[best]:
            best = i
    return best


@inlined
def expect_entry(tree: Tree, arm: int) -> None:
    """Start loading the block with the arm's score into the processor's cache.

    The tree's higher levels are small enough to stay in the cache.
    """
    prefetch(tree[0], arm & -BLOCK)
    prefetch(tree[0], arm | (BLOCK - 1))


@inlined
def _climb(tree: Tree, arm: int, score: float, is_kept: bool) -> Top:
    """Replay an arm's matches from the bottom up as if it had `score`, and return the winner.

    The tree is changed only if `is_kept`.
    """
    row, size = tree[0], padded(tree[1])
    winner, score = _match(row, arm, score, is_kept)
    start, place = size, arm
    while size > BLOCK:
        size, place = padded(size // BLOCK), place // BLOCK
        if is_kept:
            row[np.uint64(start + size + place)] = winner
        won, score = _match(row, start + place, score, is_kept)
        other = int(row[np.uint64(size + won)])
        # If the tree is not being changed, it still lists the old winner of the block that we came
        # from. So when that block wins here, keep the winner that we found for it.
        winner = winner if not is_kept and won == start + place else other
        start += 2 * size
    return winner, score


@inlined
def _match(row: Floats, place: int, score: float, is_kept: bool) -> tuple[int, float]:
    """Return the index and score of the winner of a block, with `score` put at its `place`."""
    start = place & -BLOCK
    won, best = largest(replaced(load(row, start), place - start, score))
    if is_kept:
        row[np.uint64(place)] = score
    return start + won, best
