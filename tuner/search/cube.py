"""An entry's searched parameters as points of the unit cube."""

from collections.abc import Mapping

import numpy as np

from tuner.algorithms.parameters import Value
from tuner.arrays import Floats
from tuner.space.dimensions import Choices
from tuner.space.entries import Entry


class Cube:
    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._names = list(entry.searched)
        self.is_choice = np.array([isinstance(d, Choices) for d in entry.searched.values()])

    def position(self, values: Mapping[str, Value]) -> Floats:
        return np.array(
            [
                dimension.position(values[name]) if name in values else 0.5
                for name, dimension in self._entry.searched.items()
            ]
        )

    def values(self, position: Floats) -> dict[str, Value]:
        dimensions = zip(self._entry.searched.items(), position.tolist(), strict=True)
        return self._entry.relevant({name: d.value(x) for (name, d), x in dimensions})

    def features(self, positions: Floats) -> Floats:
        """Coordinates in which near means alike: choices are unordered, irrelevant values equal."""
        columns = []
        for (name, dimension), x in zip(self._entry.searched.items(), positions.T, strict=True):
            x = dimension.snap(x)
            if isinstance(dimension, Choices):
                kinds = dimension.values[:1] if dimension.size == 2 else dimension.values
                block = [1.0 * (x == dimension.position(kind)) for kind in kinds]
            else:
                block = [x]
            matters = self._matters(name, positions)
            columns += [np.where(matters, column, 0.5) for column in block]
        return np.column_stack(columns)

    def _matters(self, name: str, positions: Floats) -> Floats | bool:
        parameter = next(p for p in self._entry.algorithm.parameters if p.name == name)
        if parameter.only_if is None or parameter.only_if[0] not in self._names:
            return True
        switch, needed = parameter.only_if
        dimension = self._entry.searched[switch]
        chosen = dimension.snap(positions[:, self._names.index(switch)])
        return needed in dimension and chosen == dimension.position(needed)
