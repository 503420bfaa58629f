"""The arms that an elimination algorithm still has, in the order of their indices.

They are the start of a row of scratch. Dropping some gives a shorter view of the same row.
"""

from tuner.arrays import Floats
from tuner.compiling import called, inlined
from tuner.simulation.arms import Arms, arm_count, mean, pull, reward_sum

DROPPED = -1.0


@inlined
def everyone(arms: Arms, row: Floats) -> Floats:
    for i in range(arm_count(arms)):
        row[i] = i
    return row[: arm_count(arms)]


@inlined
def remaining(survivors: Floats) -> Floats:
    """Those that have not been marked as `DROPPED`."""
    kept = 0
    for arm in survivors:
        if arm != DROPPED:
            survivors[kept] = arm
            kept += 1
    return survivors[:kept]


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
