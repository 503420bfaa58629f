"""Measures the baselines: what the user would have without tuning.

For rules, those are each algorithm's published defaults, and each entry of the space file that
fixes all its parameters. A user's simulator has no defaults, so its baseline is the first set of
parameters that the user lists under `start`.

A *candidate* is a configuration that the study considers. The *space* is the loaded space file.
"""

import dataclasses

from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.space.entries import Entry
from tuner.space.fit import misfit
from tuner.study.budgeted import UNLIMITED, measure_within
from tuner.study.proposals.warm_start import starting_points
from tuner.study.result import Candidate, Result

_WORK = 40_000_000  # the most simulated pulls for each baseline
_RUNS_PER_FAILURE = 100  # A baseline gets at most (this number / δ) runs in each scenario.
_SHARE_FOR_A_START = 0.05  # A simulator's start gets this share of a certification's runs.


def measure_baselines(space: Space, simulator: Simulator, progress: Progress) -> list[Result]:
    """Return the result of each distinct baseline that can run on the space's scenarios."""
    if not space.setting.has_arms:
        runs = space.scenarios[0].runs * _SHARE_FOR_A_START
        return [
            result
            for start in starting_points(space)[:1]
            if (result := measure_within(space, simulator, start, "baseline", UNLIMITED, runs))
        ]
    candidates = [published(space, name) for name in space.algorithms] + [
        dataclasses.replace(Candidate.of(entry, {}), label=f"{entry.label}, as in the file")
        for entry in space.entries.values()
        if entry.fixed and not entry.searched
    ]
    advance = progress("Measuring defaults", len(candidates))
    baselines: list[Result] = []
    for candidate in candidates:
        is_new = not any(candidate.same_as(other.candidate) for other in baselines)
        if is_new and (result := measure_untuned(space, simulator, candidate, "baseline", _WORK)):
            baselines.append(result)
        advance(1, candidate.label)
    return baselines


def measure_untuned(
    space: Space, simulator: Simulator, candidate: Candidate, stage: str, work: float
) -> Result | None:
    """Measure a candidate from outside the searched ranges, or return None if it cannot run.

    Loading a space checks only that the searched ranges suit its scenarios, so this candidate is
    checked here.
    """
    if misfit(candidate.configuration(space), space.scenarios):
        return None
    return measure_within(space, simulator, candidate, stage, work, _RUNS_PER_FAILURE / space.delta)


def published(space: Space, name: str) -> Candidate:
    """Return the algorithm `name` with its default parameters."""
    return Candidate.of(Entry(name, space.algorithms[name], {}, {}, space.context), {})
