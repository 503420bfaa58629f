"""Feeds recorded rewards to the compiled loop that the simulations ran."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arms import PULL, new_arms
from tuner.core.arrays import Floats, Integers
from tuner.core.rewards import SOURCE, TAPE
from tuner.hashing import seed_from
from tuner.sampling.sequential.inspection import restart_and_play

Status = Literal["continue", "done", "inconclusive"]


@dataclass(frozen=True)
class Replay:
    status: Status
    leader: int  # the answer, once it is done
    used: int  # pulls up to the first whose reward is missing
    counts: Integers  # by arm, with any pulls that were guessed
    pulls: Integers  # their order, if it was kept


def replay(
    configuration: Configuration,
    tapes: Sequence[Floats],
    tolerance: float,
    max_samples: int,
    requests: int = 0,
    keep_pulls: bool = False,
    seed: int = 0,
) -> Replay:
    """`tapes` holds each arm's rewards in the order of their requests, with NaN for pending ones.

    Past a missing reward the loop goes on with guesses, until it has made so many new `requests`.
    Guesses never count towards the status or the answer. `seed` is for the rule's own draws.
    """
    lengths = [len(tape) for tape in tapes]
    sources = np.zeros(len(tapes), SOURCE)
    sources["stop"] = np.cumsum(lengths)
    sources["start"] = sources["stop"] - lengths
    rewards = np.concatenate(tapes, dtype=np.float64)[None]
    arms = new_arms(len(tapes), sources, rewards, np.array([max_samples], np.int64))
    arms.arm["source"], arms.arm["requested"] = range(len(tapes)), lengths
    run = arms.run[0]
    run["arms"], run["rewards"], run["tolerance"] = len(tapes), TAPE, tolerance
    run["own_key"] = seed_from(seed, "live")
    run["replaying"], run["requests_left"] = True, requests
    log = np.zeros(min(sum(lengths) + requests, max_samples) * keep_pulls, PULL)

    leader = restart_and_play(configuration, arms._replace(log=log))
    is_guessing = run["first_guess"] >= 0
    return Replay(
        "continue" if is_guessing else "inconclusive" if run["halted"] else "done",
        leader,
        int(run["first_guess"] if is_guessing else run["pulls"]),
        np.array(arms.arm["count"]),
        log["arm"][: run["pulls"]],
    )
