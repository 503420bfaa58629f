"""This module replays a rule that pulls one arm at a time, on rewards that are given.

Live experiments use it to learn what the rule decides on their results so far, and which arms it
wants next. It runs the same code as the simulations behind the rule's certificate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arms import PULL, new_arms
from tuner.core.arrays import Floats, Integers
from tuner.core.rewards import REPLAYED, SOURCE
from tuner.hashing import seed_from
from tuner.sampling.base import Status
from tuner.sampling.sequential.inspection import restart_and_play


@dataclass(frozen=True)
class PullReplay:
    """Where a rule stands after the given rewards."""

    status: Status
    leader: int  # This is the answer, if the status is "done".
    used: int  # The rule made this many pulls before the first whose reward is missing.
    counts: Integers  # This counts each arm's pulls, including those with a guessed reward.
    pulls: Integers  # With `keep_pulls`, this lists the arm of each pull.


def replay(
    configuration: Configuration,
    rewards: Sequence[Floats],
    tolerance: float,
    max_samples: int,
    requests: int = 0,
    keep_pulls: bool = False,
    seed: int = 0,
) -> PullReplay:
    """Run the rule on `rewards`, which has an array for each arm.

    Each array is in the order in which its rewards were requested, with NaN for any that are
    pending. After the first missing reward, the rule goes on with guessed ones, until it has asked
    for as many new rewards as `requests` says. It can never finish on guesses: the status is then
    "continue". `seed` fixes the random numbers of a rule that acts at random.
    """
    lengths = [len(own) for own in rewards]
    sources = np.zeros(len(rewards), SOURCE)
    sources["stop"] = np.cumsum(lengths)
    sources["start"] = sources["stop"] - lengths
    joined = np.concatenate(rewards, dtype=np.float64)[None]
    arms = new_arms(len(rewards), sources, joined, np.array([max_samples], np.int64))
    arms.arm["source"], arms.arm["requested"] = range(len(rewards)), lengths
    run = arms.run[0]
    run["arms"], run["rewards"], run["tolerance"] = len(rewards), REPLAYED, tolerance
    run["own_key"] = seed_from(seed, "live")
    run["replaying"], run["requests_left"] = True, requests
    log = np.zeros(min(sum(lengths) + requests, max_samples) * keep_pulls, PULL)

    leader = restart_and_play(configuration, arms._replace(log=log))
    is_guessing = run["first_guess"] >= 0
    return PullReplay(
        "continue" if is_guessing else "inconclusive" if run["halted"] else "done",
        leader,
        int(run["first_guess"] if is_guessing else run["pulls"]),
        np.array(arms.arm["count"]),
        log["arm"][: run["pulls"]],
    )
