"""What a log says about its experiment: whether it is over, and what to pull next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tuner.arrays import Floats
from tuner.errors import InputError, SimulationError
from tuner.hashing import seed_from
from tuner.live.checks import shortlist
from tuner.live.log import Log
from tuner.live.replay import Status, replay
from tuner.simulation.exploration import explore
from tuner.space.config_file import Tuned


@dataclass(frozen=True)
class Decision:
    status: Status
    used: int
    pulls: list[int] = field(default_factory=list)
    best: int | None = None
    shortlist: list[int] = field(default_factory=list)


def tapes_of(log: Log, arms: int) -> list[Floats]:
    pulled = np.array(log.arms, np.int64)
    ordered = np.array(log.rewards, np.float64)[np.argsort(pulled, kind="stable")]
    return np.split(ordered, np.cumsum(np.bincount(pulled, minlength=arms))[:-1])


def check_reward(tuned: Tuned, reward: float) -> None:
    configuration = tuned.configuration
    if (
        configuration.algorithm.needs_unit_rewards(configuration.parameters)
        and not 0 <= reward <= 1
    ):
        name = configuration.algorithm.name
        raise InputError(f"A reward is {reward:g}, but this {name} needs rewards from 0 to 1.")


def decide(tuned: Tuned, tapes: Sequence[Floats], requests: int) -> Decision:
    received = np.concatenate([tape[~np.isnan(tape)] for tape in tapes])
    check_reward(tuned, received.min(initial=0))
    check_reward(tuned, received.max(initial=0))
    try:
        run = replay(
            tuned.configuration, tapes, tuned.tolerance, tuned.max_samples, requests, requests > 0
        )
    except Exception as error:
        if not tuned.configuration.algorithm.code:
            raise
        raise SimulationError(f"The rule failed, with {type(error).__name__}: {error}.") from None
    if run.status == "done":
        return Decision(run.status, run.used, best=run.leader)
    if run.status == "inconclusive":
        return Decision(run.status, run.used, shortlist=shortlist(tapes))

    # An arm's last pulls are the new ones. They are listed in the order in which they were made.
    wanted = (run.counts - [len(tape) for tape in tapes]).tolist()
    pulls = []
    for arm in reversed(run.pulls[run.used :].tolist()):
        if wanted[arm] > 0:
            wanted[arm] -= 1
            pulls.append(arm)
    return Decision(run.status, run.used, pulls[::-1])


def decide_in_context(
    tuned: Tuned, log: Log, arms: int, seed: int, context: Sequence[float] | None
) -> Decision:
    """With a `context`: its pull while there is budget left, and afterwards its best arm."""
    budget = tuned.configuration.budget or 0
    steps = next((k for k, reward in enumerate(log.rewards) if math.isnan(reward)), len(log.arms))
    steps = min(steps, budget)
    status: Status = "done" if steps == budget else "continue"
    if context is None:
        return Decision(status, steps)
    if status == "continue" and steps < len(log.arms):
        raise InputError(
            "A pull belongs to its context, so only one may be pending. Report its reward first."
        )

    contexts = np.array([*log.contexts[:steps], context], np.float64)
    if tuned.encoding:
        contexts = (contexts - tuned.encoding.mean) / tuned.encoding.scale
    explored = min(steps + 1, budget)
    rewards = np.full((explored, arms), math.nan)
    rewards[range(steps), log.arms[:steps]] = log.rewards[:steps]
    key, running = np.uint64(seed_from(seed, "live")), np.ones(1, np.int64)
    pulls, answers = explore(
        tuned.configuration, contexts[:explored], rewards, contexts[explored:], key, running
    )
    if len(strays := np.flatnonzero(pulls[:steps] != log.arms[:steps])):
        raise InputError(
            f"Pull {strays[0] + 1} of the log is not the one that this rule chooses. Use the "
            "configuration, arms and seed that the experiment began with."
        )
    if status == "done":
        return Decision(status, steps, best=int(answers[0]))
    return Decision(status, steps, [int(pulls[-1])])
