"""The stress test: measures the winner on problems that it was not tuned for.

It starts from one of the study's scenarios, usually the one in which the winner is least accurate.
Each *axis* changes one thing about it, such as the number of arms, in steps that go ever further.
Every study ends with a quick test, and `tune stress` makes the full one, which also runs an untuned
rule for comparison.

A step *holds* if the rule reaches the target accuracy there, and otherwise it *breaks* the rule.
"""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

from tuner.algorithms import ALGORITHMS, Configuration, configure
from tuner.errors import SimulationError
from tuner.progress import Progress
from tuner.sampling.base import Axis
from tuner.schema import Mistake
from tuner.simulation.measurement import measurement
from tuner.simulation.runner import Simulator
from tuner.simulation.scenario import Scenario
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.space.fit import misfit
from tuner.study.budgeted import tallies_within, work_of
from tuner.study.result import Result

# A row has the measured figures of one rule at one step. Its `axis` and `change` name the step, its
# `role` is "winner" or "untuned", and its `verdict` says whether the step holds.
Row = dict[str, Any]

UNCHANGED = "unchanged"  # the `change` of an axis's first row

_SURE = 0.95  # the confidence with which a step is said to hold or to break


@dataclass(frozen=True)
class Thoroughness:
    """How much a stress test simulates."""

    # The most simulated pulls for each step and rule. It is raised in proportion if a certification
    # of the winner may take the time of over a billion pulls.
    work: float
    runs_per_failure: float  # Each problem gets at most (this number / δ) runs.
    is_quick: bool  # If true, only the winner runs, and each axis ends where the winner breaks.


QUICK, FULL = Thoroughness(1e7, 40, True), Thoroughness(1e8, 200, False)


def stress_test(
    space: Space, simulator: Simulator, winner: Result, depth: Thoroughness, progress: Progress
) -> list[Row]:
    """Return a row for each rule at each step of each axis.

    An axis begins with a row for the unchanged problem. Steps on which a rule cannot run are left
    out.
    """
    certified = {
        space.scenarios[s]: t for s, t in winner.on_the_first(len(space.scenarios)).tallies.items()
    }
    weakest_first = sorted(certified, key=lambda scenario: certified[scenario].accuracy)
    axes = space.setting.neighbours(weakest_first)
    tuned = winner.candidate.configuration(space)
    roles = ["winner"] if depth.is_quick else ["winner", "untuned"]
    work = depth.work * max(1.0, work_of(space, winner) / 1e9)
    runs = round(depth.runs_per_failure / space.delta / space.setting.stress_efficiency)

    @functools.cache
    def measure(role: str, scenario: Scenario) -> tuple[Configuration, Tally] | None:
        configuration = tuned if role == "winner" else _untuned(space, scenario)
        if role == "winner" and scenario in certified:
            return configuration, certified[scenario]
        if misfit(configuration, [scenario]):
            return None
        try:
            tallies = tallies_within(simulator, configuration, [scenario], "stress", work, [runs])
        except SimulationError:
            return None
        return configuration, tallies[0]

    advance = progress("Stress testing", len(axes) * len(roles))
    rows: list[Row] = []
    for name, axis in axes.items():
        steps = functools.cache(functools.partial(_step, space, axis))
        for role in roles:
            own: list[Row] = []
            for change in [UNCHANGED, *axis.steps]:
                if (scenario := steps(change)) is None or not (found := measure(role, scenario)):
                    continue
                configuration, tally = found
                what = configuration.algorithm.name, configuration.parameters
                own.append(
                    {"axis": name, "change": change, "role": role}
                    | {"verdict": verdict(tally, space.target), "departs_from": axis.base.name}
                    | measurement(*what, scenario.name, scenario.problem, tally, space.confidence)
                )
                # If the allowed pulls paid for fewer than 10 runs, the next and harder step would
                # show nothing.
                is_spent = tally.runs < 10
                if is_spent or (depth.is_quick and own[-1]["verdict"] == "breaks"):
                    break
            rows += own if len(own) > 1 else []
            advance(1, name)
    return rows


def verdict(tally: Tally, target: float) -> str:
    """Say whether the accuracy reaches `target`, with "may" if the runs leave that uncertain."""
    low, high = tally.likely_accuracy(_SURE)
    if tally.accuracy >= target:
        return "holds" if low >= target else "may hold"
    return "breaks" if high < target else "may break"


def _step(space: Space, axis: Axis, change: str) -> Scenario | None:
    """Return the scenario for one step of `axis`.

    Return None if no such problem can be simulated, or if a random pick would already pass it.
    """
    if change == UNCHANGED:
        return axis.base
    try:
        scenario = axis.base.like(axis.steps[change])
    except Mistake:
        return None
    if space.setting.flaw(scenario):
        return None
    is_trivial = scenario.tolerance and space.setting.blind_accuracy(scenario) >= space.target
    return None if is_trivial else scenario


def _untuned(space: Space, scenario: Scenario) -> Configuration:
    """Return the untuned rule to compare with. Unlike the winner, it is told the true noise."""
    noise = scenario.distribution.reward_deviation or space.context.sigma
    context = dataclasses.replace(space.context, sigma=noise)
    return configure(ALGORITHMS[space.setting.rival], {}, context)
