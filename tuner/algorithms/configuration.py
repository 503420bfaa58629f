"""This module defines a configuration: an algorithm with a value for each of its parameters.

A study searches among configurations, and a certificate is about one of them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import Context, Value, Values
from tuner.core.arrays import Floats


@dataclass(frozen=True)
class Configuration:
    algorithm: Algorithm
    parameters: dict[str, Value]

    @cached_property
    def packed(self) -> Floats:
        """Return the parameters as one array of floats, which is how compiled code takes them."""
        values = [p.pack(self.parameters[p.name]) for p in self.algorithm.parameters]
        return np.array(values, np.float64)

    @property
    def budget(self) -> int | None:
        """Return the most samples that the rule takes, or None if it sets no such limit."""
        values: Values = self.parameters
        return values.get("budget") if self.algorithm.has_budget else None

    def work_per_pull(self, arms: int) -> float:
        """Estimate the time of a pull among this many `arms`, in pulls of a fast compiled rule."""
        return self.algorithm.work_per_pull(arms, self.parameters)

    def steps(self) -> list[str]:
        """Return the sentences that define the algorithm, with these parameter values filled in."""
        values: dict[str, object] = dict(self.parameters)
        if isinstance(sigma := values.get("sigma"), float):
            values["u"] = 2 * sigma
        spelt = {key: f"{x:.15g}" if isinstance(x, float) else x for key, x in values.items()}
        return [step.format_map(spelt) for step in self.algorithm.steps(self.parameters)]


def configure(algorithm: Algorithm, given: Values, context: Context) -> Configuration:
    """Return `algorithm` with the `given` parameter values, and with defaults for the others."""
    values = {
        p.name: given[p.name] if p.name in given else p.default_in(context, given)
        for p in algorithm.parameters
    }
    return Configuration(algorithm, values)
