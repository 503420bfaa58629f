"""Searches for the least favourable means: the true means of the arms on which a rule errs most.

A *shape* is an arrangement of the means, such as "one arm behind the best by just over the
tolerance, and the rest far behind" (see sampling/hard_cases.py). Some standard shapes are measured
first. The worst of them are then varied at random, and measured on more runs. The worst of many
looks worse than it is, so the shape that is finally chosen is measured again on fresh seeds.
"""

from collections.abc import Sequence

import numpy as np

from tuner.hashing import seed_from
from tuner.sampling.hard_cases import HardCases, Shape, hard_cases
from tuner.simulation.runner import Simulator
from tuner.simulation.scenario import Scenario
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.budgeted import tallies_within, work_of
from tuner.study.result import Result

# The search has three steps. Each row has how many of the worst shapes take part (None for all),
# how many variations of each are added, and a number that is divided by δ to give each shape's most
# runs. A rule that errs at the rate δ would fail that number of times.
_ROUNDS = ((None, 0, 15), (4, 3, 50), (3, 0, 250))
_FRESH_RUNS_PER_FAILURE = 250  # The final measurement gets at most (this number / δ) runs.
# Each step may simulate this many pulls, or this share of a certification's pulls if that is more.
_LEAST_WORK, _SHARE_OF_CERTIFICATION = 60_000_000, 0.3


def worst_case(space: Space, simulator: Simulator, result: Result) -> tuple[Scenario, Tally]:
    """Return the hardest scenario found for `result`'s configuration, and its figures there."""
    configuration = result.candidate.configuration(space)
    work = max(_LEAST_WORK, _SHARE_OF_CERTIFICATION * work_of(space, result))
    rng = np.random.default_rng(seed_from(space.seed, "worst case"))

    def measure(
        scenarios: Sequence[Scenario], stage: str, runs_per_failure: float
    ) -> dict[int, Tally]:
        most = [round(runs_per_failure / space.delta)] * len(scenarios)
        return tallies_within(simulator, configuration, scenarios, stage, work, most)

    kinds = hard_cases(space.setting, space.scenarios)
    shapes = [(cases, shape) for cases in kinds for shape in cases.usual_suspects()]
    for round_number, (kept, mutations, runs_per_failure) in enumerate(_ROUNDS):
        shapes = shapes[:kept]
        shapes += [(c, c.mutated(shape, rng)) for c, shape in shapes for _ in range(mutations)]
        posed = _distinct(shapes)
        tallies = measure(list(posed), f"worst-case search {round_number}", runs_per_failure)
        # Rank by an upper bound on the accuracy, so that a shape with only a handful of runs does
        # not come out worst by chance.
        highs = {scenario: tallies[s].likely_accuracy(0.7)[1] for s, scenario in enumerate(posed)}
        ranked = sorted(posed, key=highs.__getitem__)
        shapes = [posed[scenario] for scenario in ranked]
    return ranked[0], measure(ranked[:1], "worst-case", _FRESH_RUNS_PER_FAILURE)[0]


def _distinct(shapes: Sequence[tuple[HardCases, Shape]]) -> dict[Scenario, tuple[HardCases, Shape]]:
    """Return the shapes, keyed by the scenario that each gives.

    With few arms, several shapes may give the same scenario. Only the first of them is kept.
    """
    by_key: dict[object, tuple[Scenario, tuple[HardCases, Shape]]] = {}
    for cases, shape in shapes:
        scenario = cases.scenario(shape)
        by_key.setdefault(scenario.task, (scenario, (cases, shape)))
    return dict(by_key.values())
