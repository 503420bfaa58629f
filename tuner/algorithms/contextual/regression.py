"""Kernel ridge regression for each arm, updated one observation at a time.

For an arm, let L·Lᵀ = K + λI, z = L⁻¹y and v = L⁻¹k(x). Then f̂ = v·z and s² = 1 − v·v. Observing x
adds the row (v, √(s² + λ)) to L and one entry to z, so nothing is ever factorised again.
"""

import math
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.core.compiling import called, vectorised

# With less, rounding would swamp the pivots of repeated contexts.
_LEAST_REGULARIZATION = 1e-10
_NEGLIGIBLE = 200.0  # exp(−this) is taken as 0, since denormal numbers are very slow


class Regression(NamedTuple):
    gamma: float
    regularization: float
    seen: Integers  # by arm, its number of observations
    steps: Integers  # (arms, budget): the step of each of them
    # By step:
    contexts: Floats
    whitened: Floats  # its entry of z
    inverse_pivots: Floats  # one over its diagonal entry of L
    row_starts: Integers  # where the rest of its row of L lies in `rows`
    rows: Floats
    v: Floats


def new_regression(
    arms: int, budget: int, features: int, gamma: float, regularization: float
) -> Regression:
    # `rows` has room for one arm taking every pull. Pages that are never touched cost nothing.
    return Regression(
        gamma,
        max(regularization, _LEAST_REGULARIZATION),
        np.zeros(arms, np.int64),
        np.empty((arms, budget), np.int64),
        np.empty((budget, features)),
        np.empty(budget),
        np.empty(budget),
        np.zeros(budget + 1, np.int64),
        np.empty(budget * (budget - 1) // 2),
        np.empty(budget),
    )


@vectorised
def predict(model: Regression, arm: int, x: Floats) -> tuple[float, float]:
    """f̂ and s of `arm` at `x`. It leaves v in `model.v`."""
    v, steps = model.v, model.steps[arm, : model.seen[arm]]
    for j, step in enumerate(steps):
        distance = 0.0
        for f in range(len(x)):
            distance += (model.contexts[step, f] - x[f]) ** 2
        v[j] = math.exp(-model.gamma * distance) if model.gamma * distance < _NEGLIGIBLE else 0.0
    estimate = explained = 0.0
    for j, step in enumerate(steps):
        row, known = model.rows[model.row_starts[step] :], 0.0
        for i in range(j):
            known += row[i] * v[i]
        entry = (v[j] - known) * model.inverse_pivots[step]
        v[j] = entry = entry if abs(entry) > 1e-100 else 0.0
        estimate += entry * model.whitened[step]
        explained += entry * entry
    return estimate, math.sqrt(max(1 - explained, 0.0))


@called
def observe(model: Regression, step: int, arm: int, x: Floats, reward: float) -> None:
    """Steps must come in order, from 0."""
    estimate, width = predict(model, arm, x)
    seen, start = model.seen[arm], model.row_starts[step]
    for j in range(seen):
        model.rows[start + j] = model.v[j]
    for f in range(len(x)):
        model.contexts[step, f] = x[f]
    model.row_starts[step + 1] = start + seen
    model.inverse_pivots[step] = 1 / math.sqrt(width * width + model.regularization)
    model.whitened[step] = (reward - estimate) * model.inverse_pivots[step]
    model.steps[arm, seen] = step
    model.seen[arm] += 1
