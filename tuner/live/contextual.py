"""Decides for rules whose pulls each belong to a context."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.hashing import seed_from
from tuner.live.arguments import Context, number
from tuner.live.decider import Position
from tuner.live.decision import Status
from tuner.live.pull_log import Pull
from tuner.live.pulls import PullDecider
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.contextual.exploration import explore
from tuner.sampling.tuned import Tuned


class ContextualDecider(PullDecider):
    how_to_go_on = "This rule needs the context of each pull. Use ask and tell, with context=."

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        if setup.withdrawn:
            raise InputError(
                "A contextual rule chose each pull among all arms, so it cannot go on without one. "
                "Start a new log with the arms that are left."
            )
        self.features = tuned.encoding.features if tuned.encoding else ["x"]
        super().__init__(tuned, setup, self.features)

    def ask(self, requests: int, features: Sequence[float] = ()) -> list[Pull]:
        if not features:
            raise InputError(self.how_to_go_on)
        return super().ask(requests, features)

    def begin_run(self) -> None:
        raise InputError(self.how_to_go_on)

    def read_context(self, context: Context) -> list[float]:
        if hasattr(context, "keys"):  # a mapping, or a row of a data frame
            named: Any = context
            values = [named[name] for name in self.features if name in named]
        else:
            values = list(context) if isinstance(context, Iterable) else [context]
        if len(values) != len(self.features):
            wanted = ", ".join(
                self.features if len(self.features) <= 20 else [*self.features[:20], "…"]
            )
            raise InputError(f"A context needs {len(self.features)} feature(s): {wanted}.")
        return [number("A feature", value) for value in values]

    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        """With a context: its pull while there is budget left, and afterwards its best arm."""
        if requests > 1:
            raise InputError("A pull belongs to its context, so there are no batches.")
        tuned, log = self.tuned, self.log
        log.file.refresh()
        budget = tuned.configuration.budget or 0
        steps = min(next(iter(log.pending), len(log.arms)), budget)
        status: Status = "done" if steps == budget else "continue"
        if not features:
            return Position(status, steps)
        if status == "continue" and steps < len(log.arms):
            raise InputError(
                "A pull belongs to its context, so only one may be pending. "
                "Report its reward first."
            )

        earlier = np.array(log.contexts).reshape(-1, len(self.features))[:steps]
        contexts = np.vstack([earlier, features])
        if tuned.encoding:
            contexts = (contexts - tuned.encoding.mean) / tuned.encoding.scale
        explored = min(steps + 1, budget)
        rewards = np.full((explored, len(self.arms)), math.nan)
        pulled, received = log.received(steps)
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
