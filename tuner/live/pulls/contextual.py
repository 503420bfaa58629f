"""Runs a contextual rule on a real experiment's log, to find its next pull or its answer.

For such a rule, the best arm depends on features that are seen before each pull, called the pull's
context. The rule explores for a fixed budget of pulls, one at a time. After that it recommends an
arm for any new context.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tuner.decision import Status
from tuner.errors import InputError
from tuner.hashing import seed_from
from tuner.live.arguments import number
from tuner.live.decider import Position
from tuner.live.pulls.data import Pulls
from tuner.live.pulls.decider import PullDecider
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.contextual.exploration import explore
from tuner.sampling.tuned import Tuned


def features_of(tuned: Tuned) -> list[str]:
    """Return the names of a context's features, or [] if the rule is not contextual."""
    if tuned.configuration.algorithm.setting != "contextual":
        return []
    return tuned.encoding.features if tuned.encoding else ["x"]


def read_context(tuned: Tuned, context: Any) -> list[float]:
    """Return the user's `Context` as a list of features in the rule's order, or [] for None."""
    if context is None:
        return []
    if not (names := features_of(tuned)):
        raise InputError(f"{tuned.configuration.algorithm.name} takes no context.")
    if hasattr(context, "keys"):  # This is a mapping, or a row of a data frame.
        context = [context[name] for name in names if name in context]
    values = list(context) if isinstance(context, Iterable) else [context]
    if len(values) != len(names):
        wanted = ", ".join(names if len(names) <= 20 else [*names[:20], "…"])
        raise InputError(f"A context needs {len(names)} feature(s): {wanted}.")
    return [number("A feature", value) for value in values]


class ContextualDecider(PullDecider):
    """Runs the rule from its start on the logged pulls, and checks that it would have made them."""

    def __init__(self, tuned: Tuned, setup: Setup, pulls: Pulls) -> None:
        if setup.withdrawn:
            raise InputError(
                "A contextual rule chose each pull among all arms, so it cannot go on without one. "
                "Start a new log with the arms that are left."
            )
        super().__init__(tuned, setup, pulls)

    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        """Return the next pull for `features`, or their best arm once the budget is spent."""
        if requests > 1:
            raise InputError("A pull belongs to its context, so there are no batches.")
        tuned, made = self.tuned, self.pulls
        budget = tuned.configuration.budget or 0
        # The rule cannot go past the first pending pull, which was requested but has no reward yet.
        steps = min(next(iter(made.pending), len(made.arms)), budget)
        status: Status = "done" if steps == budget else "continue"
        if not features:
            return Position(status, steps)
        if status == "continue" and steps < len(made.arms):
            raise InputError(
                "A pull belongs to its context, so only one may be pending. "
                "Report its reward first."
            )

        earlier = np.array(made.contexts).reshape(-1, len(features))[:steps]
        contexts = np.vstack([earlier, features])
        if tuned.encoding:
            contexts = (contexts - tuned.encoding.mean) / tuned.encoding.scale
        explored = min(steps + 1, budget)
        rewards = np.full((explored, len(self.arms)), math.nan)
        pulled, received = made.received(steps)
        rewards[range(steps), pulled] = oriented(received, tuned.direction)
        key, running = np.uint64(seed_from(self.setup.seed, "live")), np.ones(1, np.int64)
        pulls, answers = explore(
            tuned.configuration, contexts[:explored], rewards, contexts[explored:], key, running
        )
        if len(strays := np.flatnonzero(pulls[:steps] != pulled)):
            raise InputError(
                f"Pull {strays[0] + 1} of the log is not the one that this rule chooses. Use the "
                "configuration, arms and seed that the experiment began with."
            )
        if status == "done":
            return Position(status, steps, chosen=[int(answers[0])])
        return Position(status, steps, [int(pulls[-1])])
