"""Estimates which of a rule's parameters matter for its cost, and which for its accuracy.

A smooth regression model, a Gaussian process, is fitted to the trials' costs, and another to their
error rates. A parameter's effect is the mean squared change in the prediction when that parameter
alone is swapped for another trial's value (Jansen's estimator of the total effect).
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from tuner.core.arrays import Floats
from tuner.simulation.costing import log_cost
from tuner.space.dimensions import Choices, Range
from tuner.study.proposals.gaussian_process import GaussianProcess, TrainingData, fit_kernel
from tuner.study.result import Result, measured
from tuner.study.store.record import StudyRecord

# With fewer than `_FEWEST_TRIALS` trials nothing is estimated. Only the first `_MOST_TRIALS` are
# used, since fitting more would be slow.
_FEWEST_TRIALS, _MOST_TRIALS = 8, 200
_SWAPS = 2000  # the random pairs of trials over which each effect is averaged


def importance(record: StudyRecord, trials: Sequence[Result]) -> list[dict[str, Any]]:
    """Return a row for each searched `parameter`, with its share in `cost` and in `accuracy`.

    A share is the parameter's effect divided by the sum of all parameters' effects. The rows are
    for the winner's rule, or else for the rule with the most trials. There are none if it has too
    few trials.
    """
    counts = Counter(t.candidate.label for t in measured(trials) if t.candidate.values)
    label = record.winner.candidate.label if record.winner else None
    if label not in counts:
        label = max(counts, key=counts.__getitem__, default=None)
    own = [trial for trial in measured(trials) if trial.candidate.label == label][:_MOST_TRIALS]
    if len(own) < _FEWEST_TRIALS:
        return []

    dimensions = {
        name: Choices(tuple(given["values"])) if "values" in given else Range(**given)
        for name, given in record.definition["search"][label].items()
        if isinstance(given, dict)
    }
    points = np.array(
        [
            [d.position(values[name]) if name in values else 0.5 for name, d in dimensions.items()]
            for values in (trial.candidate.values for trial in own)
        ]
    )
    # `costs` and `errors` each hold the values to fit, and the variances of their noise. The costs
    # are logarithms, which all get the same variance. An error rate p becomes ln(p / (1 − p)).
    costs = np.array([log_cost(t.cost) for t in own]), np.full(len(own), 0.02)
    errors = np.array([trial.worst.log_odds for trial in own]).T
    # A simulator may have several constraints, each with its own allowed error rate. Subtract that
    # of the trial's worst constraint, on the same scale, so that the trials can be compared.
    errors[0] -= [logit(trial.worst.delta or 0.5) for trial in own]
    shares = [_shares(points, values, variances) for values, variances in (costs, errors)]
    return [
        {"parameter": f"{label}.{name}", "cost": cost, "accuracy": accuracy}
        for name, cost, accuracy in zip(dimensions, *shares, strict=True)
    ]


def _shares(points: Floats, values: Floats, variances: Floats) -> list[float]:
    """Return each parameter's share of the total effect on `values`. The shares add up to 1."""
    output = [TrainingData(np.arange(len(points)), values, variances)]
    model = GaussianProcess(points, fit_kernel(points, output), output)
    own, other = points[np.random.default_rng(0).integers(len(points), size=(2, _SWAPS))]
    before = model.predict(own)[0]
    effects = [
        float(np.mean((model.predict(np.where(swapped, other, own))[0] - before) ** 2))
        for swapped in np.eye(points.shape[1], dtype=bool)
    ]
    return [effect / max(sum(effects), 1e-12) for effect in effects]
