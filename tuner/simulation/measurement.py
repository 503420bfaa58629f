"""A measurement: one configuration on one scenario, as commands print it."""

from collections.abc import Mapping
from typing import Any

from tuner.algorithms.parameters import Value
from tuner.simulation.tally import Tally


def measurement(
    algorithm: str,
    parameters: Mapping[str, Value],
    scenario: str,
    problem: Mapping[str, Any],
    tally: Tally,
    confidence: float,
) -> dict[str, Any]:
    return {
        "algorithm": algorithm,
        "parameters": dict(parameters),
        "scenario": scenario,
        "problem": dict(problem),
        "runs": tally.runs,
        "correct": tally.correct,
        "wrong": tally.failures - tally.capped,
        "capped": tally.capped,
        "accuracy": tally.accuracy,
        "accuracy_low": tally.accuracy_low(confidence),
        "confidence": confidence,
        "mean_samples": tally.mean_samples,
        "mean_samples_se": tally.mean_samples_se,
        "median_samples": tally.median_samples,
        "p95_samples": tally.p95_samples,
    }
