"""This module keeps the list of arms that an elimination rule has not dropped, its survivors.

Compiled code cannot create lists. So the survivors' indices are stored in rising order, as floats,
at the start of a row of working memory. Compiled helpers cannot return a slice either. They return
the new length, and the caller slices: `survivors = survivors[: close_ranks(survivors)]`.
"""

from tuner.core.arms import Arms, arm_count, mean, pull, reward_sum
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined

# A rule writes this in place of an arm's index, and then calls `close_ranks`.
DROPPED = -1.0


@inlined
def enlist(arms: Arms, row: Floats) -> int:
    """Write the index of every arm into `row`, and return their number."""
    for i in range(arm_count(arms)):
        row[i] = i
    return arm_count(arms)


@inlined
def close_ranks(survivors: Floats) -> int:
    """Move the arms that are not marked as `DROPPED` to the start, and return their number."""
    kept = 0
    for arm in survivors:
        if arm != DROPPED:
            survivors[kept] = arm
            kept += 1
    return kept


@inlined
def best_survivor(arms: Arms, survivors: Floats, but: int = -1) -> int:
    """Return the survivor, other than `but`, with the largest mean. The lowest index wins a tie."""
    best = -1
    for arm in survivors:
        if arm != but and (best < 0 or mean(arms, int(arm)) > mean(arms, best)):
            best = int(arm)
    return best


@inlined
def pull_survivors(arms: Arms, survivors: Floats) -> bool:
    """Pull each survivor once. Return False if a pull was refused, as at the limit on samples."""
    pulled = 0
    while pulled < len(survivors) and pull(arms, int(survivors[pulled])):
        pulled += 1
    return pulled == len(survivors)


@called
def sample_round(arms: Arms, survivors: Floats, times: int, round_means: Floats) -> bool:
    """Pull the survivors in turn, `times` each. Return False if a pull was refused.

    The mean of arm i's rewards from these pulls alone is left in `round_means[i]`.
    """
    for arm in survivors:
        round_means[int(arm)] = reward_sum(arms, int(arm))
    for _ in range(times):
        if not pull_survivors(arms, survivors):
            return False
    for arm in survivors:
        round_means[int(arm)] = (reward_sum(arms, int(arm)) - round_means[int(arm)]) / times
    return True
