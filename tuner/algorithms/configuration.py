"""A configuration: an algorithm with a value for every parameter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import Context, Derived, Value, Values
from tuner.core.arrays import Floats


@dataclass(frozen=True)
class Configuration:
    algorithm: Algorithm
    parameters: dict[str, Value]

    @cached_property
    def packed(self) -> Floats:
        """The parameters as the compiled loop gets them."""
        values = [p.pack(self.parameters[p.name]) for p in self.algorithm.parameters]
        return np.array(values, np.float64)

    @property
    def budget(self) -> int | None:
        return self.algorithm.budget(self.parameters)

    def work_per_pull(self, arms: int) -> float:
        return self.algorithm.work_per_pull(arms, self.parameters)

    def steps(self) -> list[str]:
        """The algorithm's definition, with these numbers filled in."""
        values: dict[str, object] = dict(self.parameters)
        if isinstance(sigma := values.get("sigma"), float):
            values["u"] = 2 * sigma
        spelt = {key: f"{x:.15g}" if isinstance(x, float) else x for key, x in values.items()}
        return [step.format_map(spelt) for step in self.algorithm.steps(self.parameters)]


def configure(algorithm: Algorithm, given: Values, context: Context) -> Configuration:
    """`algorithm` with the `given` parameters, and defaults for the rest."""
    values: dict[str, Value] = {}
    for parameter in algorithm.parameters:
        if parameter.name in given:
            values[parameter.name] = given[parameter.name]
        elif isinstance(parameter.default, Derived):
            values[parameter.name] = parameter.default.compute(context, given)
        else:
            values[parameter.name] = parameter.default
    return Configuration(algorithm, values)
