"""Minimises the cost that a model predicts for a simulator, subject to its predicted constraints.

The answer usually lies where several constraints are only just met, and a random search in many
dimensions does not find such a corner. So a random search settles only the parameters that are
lists of choices, and SciPy's gradient method SLSQP then moves the numbers. A *position* has one
number from 0 to 1 for each parameter (see cube.py).
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from tuner.core.arrays import Floats
from tuner.study.proposals.cube import Cube

Figures = Callable[[Floats, bool], tuple[Floats, Floats]]
"""A function of some positions, and of whether to round them to allowed values first. It returns
the cost of each, and a row of penalties for each constraint. A penalty of 0 or less means "met"."""

_RANDOM_POINTS = 60  # how many positions the random search tries
# The most iterations of SLSQP, and also the most moves to a neighbouring whole number after it.
_MOST_ITERATIONS = 25
_DIFFERENCE = 1e-5  # the step of the finite differences that estimate gradients


def descend(
    cube: Cube, figures: Figures, centre: Floats, radius: float | Floats, rng: np.random.Generator
) -> Floats:
    """Return the best allowed position found whose numbers lie within `radius` of `centre`."""

    def loss(positions: Floats) -> Floats:
        costs, penalties = figures(positions, True)
        return np.asarray(costs + np.maximum(penalties, 0).sum(axis=0))

    if not len(centre):
        return centre
    low, high = np.maximum(centre - radius, 0), np.minimum(centre + radius, 1)
    shape = (_RANDOM_POINTS, len(centre))
    spread = rng.random((_RANDOM_POINTS, 1)) * (rng.uniform(low, high, shape) - centre)
    # Each random position draws about 30% of its choices anew, and keeps the centre's others.
    choices = np.where(rng.random(shape) < 0.3, rng.random(shape), centre)
    tried = np.vstack([centre, np.where(cube.is_choice, choices, centre + spread)])
    start = cube.best_allowed(tried, loss(tried))[0]
    end = _slsqp(
        figures, start, np.where(cube.is_choice, start, low), np.where(cube.is_choice, start, high)
    )
    # SLSQP ignores the user's `valid` function, so its answer may be forbidden. Take the best
    # allowed one of 9 positions on the line from its answer back to its start.
    way = start + np.linspace(1, 0, 9)[:, None] * (end - start)
    best = cube.best_allowed(way, loss(way))[0]
    # Rounding to whole numbers may have broken a constraint, so move to a neighbouring whole number
    # for as long as that lowers the loss.
    for _ in range(_MOST_ITERATIONS):
        steps = cube.adjacent(best)
        if ((better := cube.best_allowed(steps, loss(steps))[0]) == best).all():
            break
        best = better
    return np.asarray(best)


def _slsqp(figures: Figures, start: Floats, low: Floats, high: Floats) -> Floats:
    """Minimise the cost between `low` and `high`.

    Each constraint may be exceeded by a *slack*, an extra variable of at least 0 that is added to
    the cost. The problem therefore has a solution even where no position meets all the constraints.
    """
    size, cache = len(start), dict[bytes, tuple[Floats, Floats]]()

    def at(x: Floats) -> tuple[Floats, Floats]:
        """Return the cost followed by the penalties at `x`, and the gradients of these."""
        if (key := x[:size].tobytes()) not in cache:
            rows = np.vstack(figures(x[:size] + _DIFFERENCE * np.eye(size + 1, size, -1), False))
            cache[key] = rows[:, 0], (rows[:, 1:] - rows[:, :1]) / _DIFFERENCE
        return cache[key]

    slacks = np.maximum(at(start)[0][1:], 0)
    ones = np.ones(len(slacks))
    found = minimize(
        lambda x: at(x)[0][0] + x[size:].sum(),
        np.concatenate([start, slacks]),
        jac=lambda x: np.concatenate([at(x)[1][0], ones]),
        method="SLSQP",
        bounds=[*zip(low, high, strict=True), *[(0, None)] * len(slacks)],
        constraints={
            "type": "ineq",
            "fun": lambda x: x[size:] - at(x)[0][1:],
            "jac": lambda x: np.hstack([-at(x)[1][1:], np.diag(ones)]),
        },
        options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-4},
    )
    return np.asarray(np.clip(found.x[:size], low, high))
