"""The arms that an elimination algorithm still has, in the order of their indices.

They are the start of a row of scratch. Compiled helpers cannot return a view, so they return how
many there are, and the caller cuts the row.
"""

from tuner.core.arms import Arms, arm_count, mean, pull, reward_sum
from tuner.core.arrays import Floats
from tuner.core.compiling import called, inlined

DROPPED = -1.0


@inlined
def enlist(arms: Arms, row: Floats) -> int:
    """Write every arm into `row`."""
    for i in range(arm_count(arms)):
        row[i] = i
    return arm_count(arms)


@inlined
def close_ranks(survivors: Floats) -> int:
    """Move to the start those that have not been marked as `DROPPED`."""
    kept = 0
    for arm in survivors:
        if arm != DROPPED:
            survivors[kept] = arm
            kept += 1
    return kept


@inlined
def best_survivor(arms: Arms, survivors: Floats, but: int = -1) -> int:
    best = -1
    for arm in survivors:
        if arm != but and (best < 0 or mean(arms, int(arm)) > mean(arms, best)):
            best = int(arm)
    return best


@inlined
def pull_survivors(arms: Arms, survivors: Floats) -> bool:
    """Pull each once. False means that the run is over."""
    pulled = 0
    while pulled < len(survivors) and pull(arms, int(survivors[pulled])):
        pulled += 1
    return pulled == len(survivors)


@called
def sample_round(arms: Arms, survivors: Floats, times: int, round_means: Floats) -> bool:
    """Pull the survivors in turn, `times` each, and note by arm the mean of those pulls alone."""
    for arm in survivors:
        round_means[int(arm)] = reward_sum(arms, int(arm))
    for _ in range(times):
        if not pull_survivors(arms, survivors):
            return False
    for arm in survivors:
        round_means[int(arm)] = (reward_sum(arms, int(arm)) - round_means[int(arm)]) / times
    return True
