"""The arms that an algorithm pulls. Algorithms use the functions here and never the fields."""

from typing import NamedTuple

import numpy as np

from tuner.arrays import Floats, Integers, Records
from tuner.compiling import called, inlined
from tuner.simulation.streams import normal, uniform

GAUSSIAN, BERNOULLI, RECORDED = range(3)

_BUFFERED = 16  # rewards drawn at once for one arm; a power of two

_ARM = np.dtype(
    [
        ("count", np.int64),
        ("total", np.float64),
        ("mean", np.float64),
        ("key", np.uint64),  # of its reward stream
        ("true_mean", np.float64),
        ("start", np.int64),  # its recorded outcomes are the columns start to stop − 1
        ("stop", np.int64),
    ],
    align=True,
)
_RUN = np.dtype(
    [
        ("arms", np.int64),
        ("pulls", np.int64),
        ("halted", np.bool_),
        ("rewards", np.int64),
        ("noise", np.float64),
        ("tolerance", np.float64),
    ],
    align=True,
)


class Arms(NamedTuple):
    """The state of one run."""

    arm: Records
    run: Records  # of length 1
    buffer: Floats  # (arms, _BUFFERED)
    outcomes: Floats  # (2, outcomes): recorded rewards, and their cumulative probability by arm
    cap: Integers  # of length 1; another thread zeroes it to cancel the run


def new_arms(
    size: int, rewards: int, noise: float, outcomes: Floats, tolerance: float, cap: Integers
) -> Arms:
    """Room for runs of up to `size` arms."""
    # Spare records keep this thread's busiest counter off any other thread's cache line.
    run = np.zeros(7, _RUN)[3:4]
    run["rewards"], run["noise"], run["tolerance"] = rewards, noise, tolerance
    return Arms(np.zeros(size, _ARM), run, np.zeros((size, _BUFFERED)), outcomes, cap)


@inlined
def arm_count(arms: Arms) -> int:
    return int(arms.run[0]["arms"])


@inlined
def tolerance(arms: Arms) -> float:
    return float(arms.run[0]["tolerance"])


@inlined
def total_pulls(arms: Arms) -> int:
    return int(arms.run[0]["pulls"])


@inlined
def count(arms: Arms, i: int) -> int:
    """How often arm `i` has been pulled."""
    return int(arms.arm[np.uint64(i)]["count"])


@inlined
def mean(arms: Arms, i: int) -> float:
    """The mean reward of arm `i` so far, or −∞ before its first pull."""
    return float(arms.arm[np.uint64(i)]["mean"])


@inlined
def pull(arms: Arms, i: int) -> bool:
    """Pull arm `i`. False means that the run is over: the caller must return its leader."""
    run, arm = arms.run[0], arms.arm[np.uint64(i)]
    if run["pulls"] >= arms.cap[0]:
        run["halted"] = True
        return False
    slot = arm["count"] & (_BUFFERED - 1)
    if slot == 0:
        _refill(arms.arm, arms.run, arms.buffer, arms.outcomes, i)
    run["pulls"] += 1
    arm["count"] += 1
    arm["total"] += arms.buffer[np.uint64(i), slot]
    arm["mean"] = arm["total"] / arm["count"]
    return True


@called
def pull_each(arms: Arms, times: int) -> bool:
    """Pull the arms in turn, `times` each. False means that the run is over."""
    for _ in range(times):
        for i in range(arm_count(arms)):
            if not pull(arms, i):
                return False
    return True


@inlined
def best_mean(arms: Arms) -> int:
    """The arm with the largest mean; the lowest index among equals."""
    best, largest = 0, mean(arms, 0)
    for i in range(1, arm_count(arms)):
        if mean(arms, i) > largest:
            best, largest = i, mean(arms, i)
    return best


@called
def _refill(records: Records, run: Records, buffer: Floats, outcomes: Floats, i: int) -> None:
    arm = records[i]
    key, first, true_mean = arm["key"], arm["count"], arm["true_mean"]
    rewards, noise = run[0]["rewards"], run[0]["noise"]
    if rewards == GAUSSIAN:
        for k in range(_BUFFERED):
            buffer[i, k] = true_mean + noise * normal(key, first + k)
    elif rewards == BERNOULLI:
        for k in range(_BUFFERED):
            buffer[i, k] = 1.0 if uniform(key, first + k) < true_mean else 0.0
    else:
        for k in range(_BUFFERED):
            buffer[i, k] = _quantile(outcomes, arm["start"], arm["stop"], uniform(key, first + k))


@inlined
def _quantile(outcomes: Floats, start: int, stop: int, level: float) -> float:
    """Binary search whose steps do not depend on `level`, so that no branch is mispredicted."""
    length = stop - start
    while length > 1:
        half = length >> 1
        start += half * (outcomes[1, start + half - 1] <= level)
        length -= half
    return float(outcomes[0, start])
