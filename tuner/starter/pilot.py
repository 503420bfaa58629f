"""Gathers the facts about a pilot of independent samples that `tune init` needs.

A pilot is the user's data from an earlier experiment. A space file lists it under `problems`, and a
study then simulates similar experiments. The modules `ab_test` and `single_pulls` write that file
from a `Pilot`.

A "key" here is a setting that says how to read the pilot's table, such as `arm: variant`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tuner.core.rewards import BERNOULLI
from tuner.errors import InputError
from tuner.problems.direction import oriented
from tuner.problems.distribution import Distribution
from tuner.problems.recorded import Recorded
from tuner.schema import Mistake
from tuner.starter.options import InitOptions
from tuner.starter.tolerance import choose, is_vacuous
from tuner.starter.writing import means_table, row_meaning, unused_columns
from tuner.tables.observations import Observations
from tuner.tables.pilot_rounds import PilotRounds
from tuner.tables.reading import option_error

_RARE = 0.2  # Below this success rate, an arm's first rewards are often all zeros.


@dataclass(frozen=True)
class Pilot:
    """A pilot's observations, together with the options of `tune init`."""

    found: Observations
    options: InitOptions
    path: str  # The space file names the pilot by this path.
    # These keys, such as `unit: "-"`, record that the user said there is no such column.
    denials: dict[str, str]
    rounds: PilotRounds | None  # This is None if the pilot has no days or other usable rounds.

    @cached_property
    def keys(self) -> dict[str, Any]:
        """The keys to write beside the pilot's path in the space file."""
        reading, keys = self.found.reading, self.found.reading.as_keys() | self.denials
        if not (self.rounds or reading.cumulative or reading.distinct):
            keys.pop("round", None)
        return keys | self.options.model_dump(include={"control"}, exclude_none=True)

    @cached_property
    def source(self) -> Distribution:
        """The arms and rewards that a study would simulate from this pilot."""
        path = self.found.table.path
        keys = {"family": "data", "path": str(path), "uncertainty": False, **self.keys}
        try:
            return Recorded.read(keys).distribution_of(self.found, self.options.terms)
        except Mistake as mistake:
            if mistake.location == ("control",):
                raise option_error(mistake) from None
            raise InputError(f"{path} {mistake.message}") from None

    @property
    def noise(self) -> float:
        """The standard deviation of one reward, on the noisiest arm."""
        return self.source.reward_deviation

    @property
    def mean(self) -> float:
        """The mean reward over all arms."""
        amounts = self.found.by_arm[1]
        return float(amounts.total.sum() / amounts.size.sum())

    @property
    def rare_rate(self) -> float | None:
        """The rate of the rarer outcome, if rewards are 0 or 1 and it is below `_RARE`."""
        # This solves rate × (1 − rate) = noise² for the smaller rate.
        rate = 0.5 - max(0.25 - self.noise**2, 0) ** 0.5
        return rate if self.source.rewards == BERNOULLI and rate < _RARE else None

    def tolerance_below_the_gaps(self) -> tuple[float, str]:
        """Return the user's tolerance or else a default, and the reason for that default.

        The default is meant to lie below the gaps between the pilot's arms, since otherwise any
        answer would be right.
        """
        keys, amounts = self.found.by_arm
        means = oriented(amounts.mean, self.options.direction)
        groups = np.unique([group for group, _ in keys], return_inverse=True)[1]
        arms_by_group = np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1])
        experiments = [(means[arms], amounts.size[arms]) for arms in arms_by_group]
        own, reason = choose(experiments, self.noise, self.rare_rate)
        tolerance = self.options.tolerance or own
        if not self.options.guard and own < tolerance and is_vacuous(experiments, tolerance):
            raise InputError(
                f"Nearly every arm of the pilot is within {tolerance:g} of the best, so any pick "
                f"is correct, and a certificate would say little. Try --tolerance {own:g}, or "
                "leave out --no-guard."
            )
        return tolerance, reason

    def account(self) -> dict[str, Any]:
        """Return the facts about the pilot that the space file's template needs."""
        keys, amounts = self.found.by_arm
        names = [f"{group}: {arm}" if group else arm for group, arm in keys]
        return {
            "family": "data",
            "path": self.path,
            "table": means_table(names, amounts, self.options.direction),
            "notes": unused_columns(self.found) + self.found.notes,
            "row_meaning": row_meaning(self.found.reading),
            "keys": self.keys,
            "is_summary": not self.found.outcomes,
        }
