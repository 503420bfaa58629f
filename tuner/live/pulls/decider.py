"""The base class of the deciders for a log that has a row for each pull.

A decider runs the tuned rule on the logged rewards, to find its answer or the pulls that it wants
next. `PullsEngine` holds one.
"""

from dataclasses import replace

import numpy as np

from tuner.decision import Decision, Estimate, Kind
from tuner.errors import InputError
from tuner.live import checks
from tuner.live.decider import Decider, Position
from tuner.live.pulls.data import Pulls
from tuner.live.setup import Setup
from tuner.problems.direction import oriented
from tuner.sampling.tuned import Tuned


class PullDecider(Decider):
    """Adds what all rules on single pulls share: each arm's mean, and checks on the rewards."""

    kind: Kind = "pulls"

    def __init__(self, tuned: Tuned, setup: Setup, pulls: Pulls) -> None:
        super().__init__(tuned, setup)
        self.pulls = pulls

    def check(self, rewards: checks.Extremes) -> None:
        """Refuse a reward outside 0 to 1, if the rule needs rewards in that range.

        Each reward is paired with the words that name it in the error, such as "A reward".
        """
        rule = self.tuned.configuration
        for subject, reward in rewards:
            if not 0 <= reward <= 1 and rule.algorithm.needs_unit_rewards(rule.parameters):
                name = rule.algorithm.name
                raise InputError(f"{subject} is {reward:g}, but {name} needs rewards from 0 to 1.")

    def failed_checks(self) -> dict[str, str]:
        return super().failed_checks() | dict(
            checks.range_warnings(self.tuned.covers, self.pulls.extremes)
        )

    def decision(self, position: Position) -> Decision:
        return replace(super().decision(position), pending=len(self.pulls.pending))

    def estimates(self) -> list[Estimate]:
        arms, rewards = self.pulls.received()
        counts = np.bincount(arms, minlength=len(self.arms)).tolist()
        sums = np.bincount(arms, rewards, len(self.arms)).tolist()
        rows = [
            Estimate(name, count, total / count if count else None)
            for name, count, total in sorted(zip(self.arms, counts, sums, strict=True))
        ]
        direction = self.tuned.direction
        return sorted(rows, key=lambda r: (not r.samples, -oriented(r.mean or 0, direction)))
