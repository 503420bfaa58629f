"""A pilot of arms with fixed means, as any space file for it needs it."""

from collections.abc import Iterator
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
from tuner.starter.account import arms_table, row_meaning
from tuner.starter.tolerance import Experiment, choose, doubt
from tuner.starter.wishes import Wishes, as_error
from tuner.tables.shapes import Rows, numbered
from tuner.tables.understanding import Understanding

_RARE = 0.2  # below this rate, first pulls are often all zeros


@dataclass(frozen=True)
class Pilot:
    found: Understanding
    rows: Rows  # as they are to be pooled
    wishes: Wishes
    has_rounds: bool = False

    @cached_property
    def keys(self) -> dict[str, Any]:
        """Of its problem."""
        columns, control = self.found.columns, self.wishes.control
        unused = set() if columns.cumulative or self.has_rounds else {"round"}
        keys = columns.model_dump(exclude_none=True, exclude=unused)
        return keys | ({"control": control} if control else {})

    @cached_property
    def source(self) -> Distribution:
        path = self.rows.table.path
        try:
            keys = {"family": "data", "path": str(path), "uncertainty": False, **self.keys}
            return Recorded.read(keys).distribution_of(self.rows, self.wishes.terms)
        except Mistake as mistake:
            if mistake.location == ("control",):
                raise as_error(mistake) from None
            raise InputError(f"{path} {mistake.message}") from None

    @property
    def noise(self) -> float:
        return self.source.reward_deviation

    @property
    def mean(self) -> float:
        return float(self.rows.amounts.total.sum() / self.rows.amounts.size.sum())

    @property
    def rare_rate(self) -> float | None:
        """The rate of the rarer outcome, if rewards are 0 or 1 and it is rare."""
        rate = 0.5 - max(0.25 - self.noise**2, 0) ** 0.5
        return rate if self.source.rewards == BERNOULLI and rate < _RARE else None

    @property
    def measures(self) -> list[str]:
        """The columns whose names say what a reward is."""
        c = self.found.columns
        measure = c.reward or c.successes or c.success_rate or c.mean
        return [measure] if measure else c.rewards or []

    def tolerance_below_the_gaps(self) -> tuple[float, str, str | None]:
        """The user's or else its own, the reason for its own, and any doubt."""
        experiments = list(self._experiments())
        own, reason = choose(experiments, self.noise, self.rare_rate)
        tolerance = self.wishes.tolerance or own
        return tolerance, reason, doubt(experiments, tolerance, own)

    def account(self) -> dict[str, Any]:
        """What the templates say of any pilot."""
        return {
            "table": arms_table(self.rows, self.wishes.direction),
            "unused": self.found.unused,
            "notes": self.found.notes,
            "row_meaning": row_meaning(self.found.columns),
            "keys": self.keys,
            "is_summary": not self.rows.outcomes,
        }

    def _experiments(self) -> Iterator[Experiment]:
        keys, amounts = self.rows.by_arm()
        means = oriented(amounts.mean, self.wishes.direction)
        groups = numbered([group for group, _ in keys])[1]
        for places in np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1]):
            yield Experiment.of(means[places], amounts.size[places], self.noise)
