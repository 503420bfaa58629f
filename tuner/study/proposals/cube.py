"""An entry's searched parameters as points of the unit cube."""

from collections.abc import Callable, Mapping

import numpy as np

from tuner.algorithms.parameters import Value
from tuner.core.arrays import Flags, Floats
from tuner.space.dimensions import Choices
from tuner.space.entries import Entry

Values = dict[str, Value]

_STEP_SIZES, _FINE_STEP_SIZES = (0.2, 0.08, 0.03), (0.01, 0.003)
_POINTS_PER_STEP, _ELITE = 200, 10


class Cube:
    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._relevant: dict[bytes, list[bool]] = {}
        self.is_choice = np.array([isinstance(d, Choices) for d in entry.searched.values()], bool)

    def position(self, values: Mapping[str, Value]) -> Floats:
        return np.array(
            [
                dimension.position(values[name]) if name in values else 0.5
                for name, dimension in self._entry.searched.items()
            ]
        )

    def values(self, position: Floats) -> Values:
        dimensions = zip(self._entry.searched.items(), position.tolist(), strict=True)
        return self._entry.relevant({name: d.value(x) for (name, d), x in dimensions})

    def features(self, positions: Floats) -> Floats:
        """Coordinates in which near means alike: choices are unordered, irrelevant values equal."""
        if not (dimensions := list(self._entry.searched.values())):
            return np.zeros((len(positions), 1))
        snapped = np.column_stack([d.snap(positions[:, k]) for k, d in enumerate(dimensions)])
        columns = []
        for dimension, x, matters in zip(
            dimensions, snapped.T, self._matters(snapped).T, strict=True
        ):
            block = x[:, None]
            if isinstance(dimension, Choices):
                kinds = dimension.values[:1] if dimension.size == 2 else dimension.values
                block = 1.0 * (block == [dimension.position(kind) for kind in kinds])
            columns.append(np.where(matters[:, None], block, 0.5))
        return np.column_stack(columns)

    def _matters(self, snapped: Floats) -> Flags:
        """For each position and parameter. It depends on choices alone, of which there are few."""
        kinds = [row.tobytes() for row in snapped * self.is_choice]
        for kind, row in dict(zip(kinds, snapped, strict=True)).items():
            if kind not in self._relevant:
                values = self.values(row)
                self._relevant[kind] = [name in values for name in self._entry.searched]
        return np.array([self._relevant[kind] for kind in kinds])

    def minimise(
        self,
        loss: Callable[[Floats], Floats],
        starts: Floats,
        rng: np.random.Generator,
        finely: bool = False,
    ) -> Values:
        """Random search in shrinking steps, which copes with choices and whole numbers."""
        positions, losses = starts, loss(starts)
        for step in _STEP_SIZES + _FINE_STEP_SIZES if finely else _STEP_SIZES:
            elite = np.argsort(losses, kind="stable")[:_ELITE]
            parents = positions[rng.choice(elite, _POINTS_PER_STEP)]
            moved = np.clip(parents + step * rng.standard_normal(parents.shape), 0, 1)
            redrawn = np.where(rng.random(parents.shape) < step, rng.random(parents.shape), parents)
            children = np.where(self.is_choice, redrawn, moved)
            positions = np.vstack([positions[elite], children])
            losses = np.concatenate([losses[elite], loss(children)])
        return self.values(positions[losses.argmin()])

    def starts(self, known: Floats, losses: Floats, rng: np.random.Generator) -> Floats:
        """For `minimise`: the best of the `known` positions, and many random ones."""
        best = known[np.argsort(losses, kind="stable")[:_ELITE]]
        return np.vstack([best, rng.random((_POINTS_PER_STEP, known.shape[1]))])
