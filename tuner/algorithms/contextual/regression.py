"""This module predicts each arm's reward from a context, by kernel ridge regression.

The kernel exp(−gamma·distance²) measures how similar two contexts are. For one arm, y holds its
rewards, and the matrix K holds the kernel of each pair of the contexts in which it was pulled. The
vector k(x) holds the kernel between each of those and a new context x. λ is the ridge penalty,
`regularization`.

Let L be the Cholesky factor, the lower triangular matrix with L·Lᵀ = K + λI. Let z = L⁻¹y and
v = L⁻¹k(x). Then the prediction is f̂ = v·z, and its uncertainty s has s² = 1 − v·v. An observation
at x just adds the row (v, √(s² + λ)) to L and one entry to z, so the matrix never has to be
factorised from scratch.
"""

import math
from typing import NamedTuple

import numpy as np

from tuner.core.arrays import Floats, Integers
from tuner.core.compiling import called, vectorised

# If a context occurs again, its diagonal entry of L is only about √λ. With a smaller λ than this,
# rounding errors would swamp that entry.
_LEAST_REGULARIZATION = 1e-10
# A kernel value below exp(−200) is taken as 0. Products of such values would become subnormal
# floats, on which processors are very slow. `predict` zeroes tiny entries of v for the same reason.
_NEGLIGIBLE = 200.0


class Regression(NamedTuple):
    """The regressions of all arms. A step is the number of a pull, counted over all arms."""

    gamma: float
    regularization: float
    seen: Integers  # This counts each arm's observations.
    steps: Integers  # steps[arm, j] is the step of the arm's j-th observation.
    # The next four arrays have an entry for each step.
    contexts: Floats
    whitened: Floats  # This is the observation's entry of z.
    inverse_pivots: Floats  # This is 1 divided by its diagonal entry of L.
    row_starts: Integers  # The rest of its row of L begins at this index of `rows`.
    rows: Floats
    v: Floats  # `predict` leaves its vector v here.


def new_regression(
    arms: int, budget: int, features: int, gamma: float, regularization: float
) -> Regression:
    # `rows` is large enough even if one arm gets every pull. The operating system provides memory
    # only for the part that is written to.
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
    """Return the predicted reward f̂ of `arm` in the context `x`, and its uncertainty s."""
    v, steps = model.v, model.steps[arm, : model.seen[arm]]
    for j, step in enumerate(steps):
        distance = 0.0
        for f in range(len(x)):
            distance += (model.contexts[step, f] - x[f]) ** 2
        v[j] = math.exp(-model.gamma * distance) if model.gamma * distance < _NEGLIGIBLE else 0.0
    # Turn k(x) into v = L⁻¹k(x), by forward substitution.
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
    """Add the `reward` that `arm` gave in the context `x`. Steps must come in order, from 0."""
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
