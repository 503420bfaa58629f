"""A configuration: an algorithm with a value for every parameter."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuner.algorithms.base import Algorithm
from tuner.algorithms.parameters import Context, Value
from tuner.arrays import Floats


@dataclass(frozen=True)
class Configuration:
    algorithm: Algorithm
    parameters: dict[str, Value]

    @cached_property
    def packed(self) -> Floats:
        """The parameters as the compiled loop gets them."""
        return np.array([p.pack(self.parameters[p.name]) for p in self.algorithm.parameters])


def configure(algorithm: Algorithm, given: Mapping[str, Value], context: Context) -> Configuration:
    """`algorithm` with the `given` parameters, and defaults for the rest."""
    values: dict[str, Value] = {}
    for parameter in algorithm.parameters:
        if parameter.name in given:
            values[parameter.name] = given[parameter.name]
        elif callable(parameter.default):
            values[parameter.name] = parameter.default(context, given)
        else:
            values[parameter.name] = parameter.default
    return Configuration(algorithm, values)
