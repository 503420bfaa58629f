"""Maps the searched parameters of one rule or simulator to the unit cube, for the surrogates.

A *position* is an array with one number from 0 to 1 for each searched parameter, and *values* are
the parameters themselves. A parameter is either a range of numbers or a list of choices. A user's
function `valid` may forbid some combinations of values.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from tuner.algorithms.parameters import Value
from tuner.core.arrays import Flags, Floats
from tuner.errors import InputError
from tuner.space.dimensions import Choices, Range
from tuner.space.entries import Entry

Values = dict[str, Value]

# `minimise` takes one step of each size. A size is a standard deviation, as a share of a
# parameter's range.
_STEP_SIZES, _FINE_STEP_SIZES = (0.2, 0.08, 0.03), (0.01, 0.003)
# Each step draws this many new positions, around this many of the best so far.
_POINTS_PER_STEP, _ELITE = 200, 10
_MOST_DRAWS = 10_000  # the random positions that are tried in search of a valid one


class Cube:
    """The unit cube of one entry, which is one rule or simulator with its parameter ranges."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._relevant: dict[bytes, list[bool]] = {}  # the cache of `_matters`
        self.is_choice = np.array([isinstance(d, Choices) for d in entry.searched.values()], bool)

    def position(self, values: Mapping[str, Value]) -> Floats:
        """Return the position of `values`. A parameter that they lack is put in the middle."""
        return np.array(
            [
                dimension.position(values[name]) if name in values else 0.5
                for name, dimension in self._entry.searched.items()
            ]
        )

    def values(self, position: Floats) -> Values:
        """Return the values at `position`, without the parameters that have no effect there."""
        dimensions = zip(self._entry.searched.items(), position.tolist(), strict=True)
        return self._entry.relevant({name: d.value(x) for (name, d), x in dimensions})

    def allows(self, position: Floats) -> bool:
        """Say whether the user's `valid` function, if there is one, accepts `position`."""
        return not self._entry.valid or self._entry.allows(self.values(position))

    def random_values(self, rng: np.random.Generator) -> Iterator[Values]:
        """Return random values that `valid` allows, then those under `start` in the space file.

        If there are none of either, this raises `InputError`.
        """
        drawn = (rng.random(len(self.is_choice)) for _ in range(_MOST_DRAWS))
        allowed = itertools.chain(map(self.values, filter(self.allows, drawn)), self._entry.start)
        if (first := next(allowed, None)) is None:
            raise InputError(
                f"`valid` was false for {_MOST_DRAWS:,} random points. Narrow the ranges, or give "
                "a valid point in `start`."
            )
        return itertools.chain([first], allowed)

    def best_allowed(self, positions: Floats, losses: Floats, count: int = 1) -> Floats:
        """Return up to `count` positions that `valid` allows, with the least loss first.

        If it allows none of them, return those with the least loss anyway.
        """
        ranked = positions[np.argsort(losses, kind="stable")]
        return np.array([*itertools.islice(filter(self.allows, ranked), count)] or ranked[:count])

    def adjacent(self, position: Floats) -> Floats:
        """Return `position`, and its neighbours along the ranges that have separate steps.

        Such a range holds, for example, whole numbers. A neighbour differs in one parameter, by one
        step.
        """
        found = [position]
        for k, dimension in enumerate(self._entry.searched.values()):
            if isinstance(dimension, Range) and dimension.size < math.inf:
                here, step = dimension.value(position[k]), dimension.step or 1
                found += [
                    np.where(np.arange(len(position)) == k, dimension.position(value), position)
                    for value in (here - step, here + step)
                    if value in dimension
                ]
        return np.array(found)

    def features(self, positions: Floats, snap: bool = True) -> Floats:
        """Return the *features* of `positions`, a row for each.

        These are the inputs of the surrogate's regression model, a Gaussian process. Points that
        are near in these features should behave alike. So a list of choices gets a column of 0 or 1
        for each choice (one column in all if there are two), and a parameter that has no effect is
        set to 0.5. With `snap`, numbers are rounded to allowed values. Without it, the features are
        smooth enough for gradients.
        """
        if not (dimensions := list(self._entry.searched.values())):
            return np.zeros((len(positions), 1))
        snapped = np.column_stack([d.snap(positions[:, k]) for k, d in enumerate(dimensions)])
        snapped = snapped if snap else np.where(self.is_choice, snapped, positions)
        if not self.is_choice.any():
            return snapped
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
        """Return whether each parameter has an effect, at each position.

        That depends only on the choices, such as a switch that turns a part of the rule off. So it
        is computed once for each combination of choices.
        """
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
        """Return the allowed values with the least `loss` that a search from `starts` finds.

        It is a random search in shrinking steps, which needs no gradient and so copes with choices
        and whole numbers. `finely` adds two smaller steps.
        """
        positions, losses = starts, loss(starts)
        for step in _STEP_SIZES + _FINE_STEP_SIZES if finely else _STEP_SIZES:
            elite = np.argsort(losses, kind="stable")[:_ELITE]
            parents = positions[rng.choice(elite, _POINTS_PER_STEP)]
            moved = np.clip(parents + step * rng.standard_normal(parents.shape), 0, 1)
            redrawn = np.where(rng.random(parents.shape) < step, rng.random(parents.shape), parents)
            children = np.where(self.is_choice, redrawn, moved)
            positions = np.vstack([positions[elite], children])
            losses = np.concatenate([losses[elite], loss(children)])
        return self.values(self.best_allowed(positions, losses)[0])

    def starts(self, known: Floats, losses: Floats, rng: np.random.Generator) -> Floats:
        """Return starts for `minimise`: the best of the `known` positions, then random ones."""
        best = known[np.argsort(losses, kind="stable")[:_ELITE]]
        return np.vstack([best, rng.random((_POINTS_PER_STEP, known.shape[1]))])
