"""Turns a tally into a *measurement*, which is the row of figures that users get to see.

A measurement describes one configuration on one scenario. It is a row in the output of
`tune evaluate` and `tune sweep`, and in the certificate in best.json. A *tally* is the internal
summary of the same runs.

A user's simulator returns named numbers, called *measures*. A *constraint* is an upper limit
(`at_most`) or a lower limit (`at_least`) on the mean or on a quantile of one measure.
"""

from collections.abc import Mapping
from typing import Any

from scipy.special import stdtrit

from tuner.algorithms.parameters import Value
from tuner.simulation.constraints import Constraint
from tuner.simulation.tally import Tally

# These keys are None for a constraint on a mean, where no run is right or wrong.
_RATE_KEYS = ("correct", "wrong", "accuracy", "accuracy_low", "accuracy_high")
# These keys are left out unless the tally has them, as it does with contexts or rounds.
_OPTIONAL_KEYS = (
    "mean_regret",
    "mean_regret_se",
    "mean_rounds",
    "median_rounds",
    "p95_rounds",
    "most_rounds",
)


def measurement(
    algorithm: str,
    parameters: Mapping[str, Value],
    scenario: str,
    problem: Mapping[str, Any],
    tally: Tally,
    confidence: float,
    constraint: Constraint | None = None,
) -> dict[str, Any]:
    """Return the row for this `tally`, with one-sided bounds at the given `confidence`."""
    row: dict[str, Any] = {
        "algorithm": algorithm,
        "parameters": dict(parameters),
        "scenario": scenario,
        "problem": dict(problem),
        "runs": tally.runs,
        "correct": None if tally.is_graded else int(tally.correct),
        "wrong": None if tally.is_graded else tally.runs - int(tally.correct) - tally.capped,
        "capped": tally.capped,
        **({} if tally.chances is None else {"scored": True}),
        "accuracy": tally.shown_accuracy,
        "accuracy_low": tally.accuracy_low(confidence),
        "accuracy_high": max(tally.likely_accuracy(confidence)[1], tally.shown_accuracy),
        "confidence": confidence,
        "mean_samples": tally.mean_samples,
        "mean_samples_se": tally.mean_samples_se,
        "median_samples": tally.median_samples,
        "p95_samples": tally.p95_samples,
        **{name: x for name in _OPTIONAL_KEYS if (x := getattr(tally, name)) is not None},
    }
    return row | (_constraint_keys(constraint, tally, confidence) if constraint else {})


def _constraint_keys(constraint: Constraint, tally: Tally, confidence: float) -> dict[str, Any]:
    """Return the keys that a simulator's named constraint adds or replaces.

    They include the measured `value` and its confidence `bound`. For a quantile, `bound` is None,
    and the row's `accuracy_low` bounds the share of runs that are within the limit.
    """
    if constraint.is_always_met:
        return {"constraint": None, **dict.fromkeys(_RATE_KEYS)}
    bound = bound_on(constraint, tally, confidence)
    keys = {"constraint": constraint.description(), "value": tally.value, "bound": bound}
    return keys | (dict.fromkeys(_RATE_KEYS) if tally.is_graded else {})


def bound_on(constraint: Constraint, tally: Tally, confidence: float) -> float | None:
    """Return a confidence bound on the mean of the constraint's measure, or None for a quantile.

    It is an upper bound for `at_most`, and a lower bound for `at_least`.
    """
    deviation = tally.deviation or 0
    if constraint.quantile is not None:
        return None
    if constraint.is_normal and tally.sequential_low is None:
        margin = stdtrit(max(tally.runs - 1, 1), confidence) * deviation / tally.runs**0.5
        return float(tally.value + (margin if constraint.is_upper else -margin))
    return constraint.value_at(tally.accuracy_low(confidence), deviation)
