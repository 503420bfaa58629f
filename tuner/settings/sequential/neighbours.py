"""Problems just outside a study's scenarios, each a line that a space file could hold."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tuner.core.rewards import BERNOULLI, GAUSSIAN
from tuner.settings.base import Neighbour
from tuner.settings.sequential.driver import source_of
from tuner.settings.sequential.inspection import true_means
from tuner.simulation.outcomes import ROUNDING
from tuner.simulation.scenario import Scenario

Problem = dict[str, Any]

_MOST_ARMS = 20_000


def neighbours(weakest_first: Sequence[Scenario]) -> dict[str, list[Neighbour]]:
    """Each axis starts from the weakest scenario at its edge."""
    fewest = min(weakest_first, key=lambda scenario: scenario.distribution.arms)
    most = max(weakest_first, key=lambda scenario: scenario.distribution.arms)
    axes = {
        "fewer arms": (fewest, _fewer_arms),
        "more arms": (most, _more_arms),
        "smaller gaps": (weakest_first[0], _smaller_gaps),
        "one close rival": (most, _close_rival),
        "more noise": (weakest_first[0], _more_noise),
    }
    return {
        axis: [Neighbour.of(base, change, problem) for change, problem in vary(base)]
        for axis, (base, vary) in axes.items()
    }


def _fewer_arms(base: Scenario) -> Iterator[tuple[str, Problem]]:
    n = base.distribution.arms
    for arms in sorted({max(n // 2, 2), max(n // 4, 2), min(n, 3), 2} - {n}, reverse=True):
        yield f"{arms:,} arms", {**_resizable(base), "arms": arms}


def _more_arms(base: Scenario) -> Iterator[tuple[str, Problem]]:
    for factor in (2, 5, 20, 100):
        if (arms := round(factor * base.distribution.arms)) <= _MOST_ARMS:
            yield f"{arms:,} arms", {**_resizable(base), "arms": arms}


def _smaller_gaps(base: Scenario) -> Iterator[tuple[str, Problem]]:
    for factor in (1.5, 2, 4, 8):
        problem = _resizable(base)
        if problem["family"] == "difficulty":
            problem["difficulty"] *= factor**2
        elif problem["family"] == "random":
            problem["low"] = problem["high"] - (problem["high"] - problem["low"]) / factor
        else:
            problem = problem if "gap" in problem else _look_alike(base)
            for key in {"gap", "rest"} & set(problem):
                problem[key] = _closer(problem[key], factor, base.tolerance)
        yield f"gaps ÷ {factor:g}", problem


def _close_rival(base: Scenario) -> Iterator[tuple[str, Problem]]:
    problem = _look_alike(base)
    problem["rest"] = max(problem["rest"], 2 * problem["gap"])
    if problem["rewards"] == "bernoulli":
        problem["rest"] = min(problem["rest"], problem["best"])
    for factor in (1, 2, 4, 8):
        gap = _closer(problem["gap"], factor, base.tolerance)
        yield f"rival gap {gap:.3g}", {**problem, "gap": gap}


def _more_noise(base: Scenario) -> Iterator[tuple[str, Problem]]:
    for factor in (1.1, 1.25, 1.5, 2, 3):
        problem = _resizable(base)
        if "sigma" in problem:
            yield f"noise × {factor:g}", {**problem, "sigma": problem["sigma"] * factor}
            continue
        # A rate sets its own noise, which is greatest at one half.
        problem = _look_alike(base)
        variance = problem["best"] * (1 - problem["best"]) * factor**2
        if variance <= 0.25:
            best = 0.5 + np.copysign(np.sqrt(0.25 - variance), problem["best"] - 0.5)
            yield f"noise × {factor:g}", {**problem, "best": float(best)}


def _closer(gap: float, factor: float, tolerance: float) -> float:
    """A gap within the tolerance is no test, so it shrinks towards that."""
    return min(gap, tolerance + (gap - tolerance) / factor)


def _resizable(base: Scenario) -> Problem:
    return dict(base.problem) if "arms" in base.problem else _look_alike(base)


def _look_alike(base: Scenario) -> Problem:
    """A `close_rival` problem with the usual best mean, gaps and noise of `base`."""
    source = source_of(base)
    instances = [true_means(source, key=0, run=run) for run in range(15)]
    gaps = [means.max() - means for means in instances]
    wrong = [own[own > base.tolerance + ROUNDING] for own in gaps]
    wrong = [own for own in wrong if len(own)] or [np.array([2 * base.tolerance or 0.1])]
    noise = source.noise if source.rewards == GAUSSIAN else source.deviation
    return {
        "family": "close_rival",
        "arms": source.arms,
        "gap": float(np.median([own.min() for own in wrong])),
        "rest": float(np.median(np.concatenate(wrong))),
        "best": float(np.median([means.max() for means in instances])),
        **(
            {"rewards": "bernoulli"}
            if source.rewards == BERNOULLI
            else {"rewards": "gaussian", "sigma": noise}
        ),
    }
