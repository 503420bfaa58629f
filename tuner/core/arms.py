"""This module holds the state of a run in which a rule pulls one arm at a time.

An arm is one of the options that are compared, and a pull draws one noisy reward from it. The rules
in `algorithms/sequential` use only the functions here and never the fields, which include the true
means that a rule must not see.

A run can also be a replay, which is how live experiments work. The rule starts again from its first
pull, on the rewards that have arrived so far. Where a reward is missing, `pull` supplies a guess.
Unless that reward has been asked for already, this counts as a request for a real pull. In this way
we learn which arms the rule would like to pull next.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from tuner.core.arrays import Floats, Integers, Records, aligned_zeros
from tuner.core.compiling import called, inlined
from tuner.core.prefetching import prefetch
from tuner.core.rewards import SOURCE, reward
from tuner.core.streams import Key, word

_ARM = np.dtype(
    [
        ("count", np.int64),  # The arm has been pulled this many times.
        ("total", np.float64),  # This is the sum of those rewards.
        ("mean", np.float64),
        # The next reward is drawn one pull ahead, so that the processor can compute it while
        # the rule is still deciding.
        ("next", np.float64),
        ("key", np.uint64),  # This is the seed of the arm's own stream of random numbers.
        ("true_mean", np.float64),
        ("source", np.int64),  # This is the index of the arm's record in `Arms.sources`.
        # In a replay, the live experiment has already asked for this many of the arm's rewards.
        ("requested", np.int64),
    ],
    align=True,
)
_RUN = np.dtype(
    [
        ("arms", np.int64),
        ("pulls", np.int64),
        # This is the kind of rewards, such as GAUSSIAN or BERNOULLI (see `rewards.py`).
        ("rewards", np.int64),
        # For Gaussian rewards, this is the standard deviation. STRETCHED rewards are those of
        # another kind, with their distance from the mean multiplied by this number.
        ("noise", np.float64),
        ("stretched", np.int64),  # STRETCHED rewards are made from rewards of this kind.
        ("tolerance", np.float64),
        ("last_reward", np.float64),
        ("own_key", np.uint64),  # A rule that acts at random draws from this stream.
        ("own_draws", np.int64),
        ("halted", np.bool_),  # This is set once `pull` has refused a pull.
        ("replaying", np.bool_),
        ("requests_left", np.int64),  # A replay may ask for this many more new rewards.
        ("first_guess", np.int64),  # This many pulls preceded the first guess; −1 means no guess.
    ],
    align=True,
)
PULL = np.dtype([("arm", np.int64), ("reward", np.float64)])


class Arms(NamedTuple):
    """The arms and the counters of one run.

    Single values are kept in arrays of length 1, because compiled code cannot assign to a tuple.
    """

    arm: Records
    run: Records
    # If rewards come from real data, `outcomes` holds that data, and `sources` says which part of
    # it belongs to each arm (see `rewards.py`).
    sources: Records
    outcomes: Floats
    cap: Integers  # This is the most pulls allowed. Another thread sets it to 0 to cancel the run.
    log: Records  # A replay notes its pulls here, until the array is full.


def new_arms(size: int, sources: Records, outcomes: Floats, cap: Integers) -> Arms:
    """Allocate the state for runs that have up to `size` arms."""
    # Threads slow each other down if they write to the same cache line. The unused records on both
    # sides keep this thread's counters away from any other thread's.
    run = np.zeros(5, _RUN)[2:3]
    # An arm's record is 64 bytes long, so each fills exactly one cache line.
    arm = aligned_zeros(size, _ARM)
    return Arms(arm, run, sources, outcomes, cap, np.zeros(0, PULL))


ARMS_TYPE = numba.typeof(new_arms(2, np.zeros(0, SOURCE), np.zeros((3, 2)), np.zeros(1, np.int64)))


@called
def rewind(arms: Arms) -> None:
    """Forget all pulls, so that the run starts again and meets the same rewards."""
    run = arms.run[0]
    run["pulls"] = 0
    run["last_reward"] = 0.0
    run["own_draws"] = 0
    run["halted"] = False
    run["first_guess"] = -1
    for i in range(arm_count(arms)):
        arm = arms.arm[i]
        arm["count"] = 0
        arm["total"] = 0.0
        arm["mean"] = -math.inf
        arm["next"] = reward(arm, arm["count"], run, arms.sources, arms.outcomes)


@inlined
def arm_count(arms: Arms) -> int:
    return int(arms.run[0]["arms"])


@inlined
def tolerance(arms: Arms) -> float:
    """Return how far below the best mean an answer may lie and still be correct."""
    return float(arms.run[0]["tolerance"])


@inlined
def total_pulls(arms: Arms) -> int:
    return int(arms.run[0]["pulls"])


@inlined
def last_reward(arms: Arms) -> float:
    return float(arms.run[0]["last_reward"])


@inlined
def is_over(arms: Arms) -> bool:
    """Return whether a pull has been refused, which ends the run."""
    return bool(arms.run[0]["halted"])


@inlined
def count(arms: Arms, i: int) -> int:
    """Return how often arm `i` has been pulled."""
    # An unsigned index is faster, because numba then omits its test for negative indices.
    return int(arms.arm[np.uint64(i)]["count"])


@inlined
def mean(arms: Arms, i: int) -> float:
    """Return the mean reward of arm `i` so far, or −∞ before its first pull."""
    return float(arms.arm[np.uint64(i)]["mean"])


@inlined
def reward_sum(arms: Arms, i: int) -> float:
    return float(arms.arm[np.uint64(i)]["total"])


@inlined
def own_stream(arms: Arms) -> Key:
    """Return the seed of a new stream of random numbers, for a rule that acts at random.

    A replay gets the same seeds in the same order, and so makes the same choices.
    """
    run = arms.run[0]
    run["own_draws"] += 1
    return word(run["own_key"], run["own_draws"])


@inlined
def pull(arms: Arms, i: int) -> bool:
    """Pull arm `i`, and return True.

    Return False instead if the run has reached its cap, or if a replay may request no more rewards.
    The rule must then stop, and return the arm that it currently takes for the best.
    """
    run, arm = arms.run[0], arms.arm[np.uint64(i)]
    if run["pulls"] >= arms.cap[0] or (run["replaying"] and not _replay(run, arm, i, arms.log)):
        run["halted"] = True
        return False
    run["pulls"] += 1
    run["last_reward"] = arm["next"]
    arm["count"] += 1
    arm["total"] += arm["next"]
    arm["mean"] = arm["total"] / arm["count"]
    arm["next"] = reward(arm, arm["count"], run, arms.sources, arms.outcomes)
    return True


@inlined
def pull_while_above(arms: Arms, i: int, bonuses: Floats, floor: float, most: float) -> bool:
    """Pull arm `i` once, and again for as long as its mean + bonuses[count] exceeds `floor`.

    `bonuses` has the amount that a rule adds to a mean, for each number of pulls. This streak of
    pulls ends when the arm has `most` pulls. It may also end sooner, for example in a replay, so
    the caller must check its own condition again. The result means the same as that of `pull`. A
    streak is faster than single pulls, because the arm's numbers stay in the processor's registers.
    """
    run, arm = arms.run[0], arms.arm[np.uint64(i)]
    pulls, total, upcoming = arm["count"], arm["total"], arm["next"]
    last = min(int(min(most, len(bonuses) - 1)), pulls + arms.cap[0] - run["pulls"])
    if run["replaying"] or last <= pulls:
        return pull(arms, i)
    while True:
        pulls, total, latest = pulls + 1, total + upcoming, upcoming
        upcoming = reward(arm, pulls, run, arms.sources, arms.outcomes)
        if total / pulls + bonuses[np.uint64(pulls)] <= floor or pulls >= last:
            break
    run["pulls"] += pulls - arm["count"]
    run["last_reward"] = latest
    arm["count"], arm["total"], arm["mean"], arm["next"] = pulls, total, total / pulls, upcoming
    return True


@inlined
def expect_pull(arms: Arms, i: int) -> None:
    """Start loading arm `i` into the cache, which saves time when there are very many arms."""
    prefetch(arms.arm, i)


@called
def pull_each(arms: Arms, times: int) -> bool:
    """Pull the arms in turn, `times` each. Return False if a pull was refused."""
    for _ in range(times):
        for i in range(arm_count(arms)):
            if not pull(arms, i):
                return False
    return True


@inlined
def best_mean(arms: Arms) -> int:
    """Return the arm with the largest mean so far. A tie goes to the lowest index."""
    best, largest = 0, mean(arms, 0)
    for i in range(1, arm_count(arms)):
        if mean(arms, i) > largest:
            best, largest = i, mean(arms, i)
    return best


@called
def _replay(run: np.void, arm: np.void, i: int, log: Records) -> bool:
    """Log a replay's pull of arm `i`, and guess its reward if that is not known yet.

    A reward is unknown if it has not been requested, or if it was requested and is still pending
    (NaN). The guess is the arm's mean so far, or the run's last reward if the arm has none. Return
    False if a guess is needed and no requests are left.
    """
    is_new = arm["count"] >= arm["requested"]
    if is_new or math.isnan(arm["next"]):
        if run["first_guess"] < 0:
            run["first_guess"] = run["pulls"]
        if run["requests_left"] == 0:
            return False
        run["requests_left"] -= is_new
        arm["next"] = arm["mean"] if arm["count"] else run["last_reward"]
    if run["pulls"] < len(log):
        log[run["pulls"]]["arm"] = i
        log[run["pulls"]]["reward"] = arm["next"]
    return True
