"""Measures how long an A/B/n test takes when all arms are equal, so that a user can plan for it.

A guarded study certifies its rule on equal arms too, but at the least favourable traffic and
conversion rate. The *traffic* is the number of visitors in a round. The length to plan for is the
one at the traffic and rate that the user expects.
"""

from dataclasses import replace

from tuner.errors import SimulationError
from tuner.sampling.hard_cases import Shape, hard_cases
from tuner.simulation.runner import Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.budgeted import tallies_within
from tuner.study.result import Result
from tuner.study.store.record import ScenarioLabel

_WORK, _RUNS = 60_000_000, 2000  # the most simulated pulls in all, and the most runs of a scenario


def without_a_difference(
    space: Space, simulator: Simulator, winner: Result
) -> list[tuple[ScenarioLabel, Tally]]:
    """Return the winner's figures on equal arms, at the expected traffic and rate.

    The list is empty if the guard did not vary the traffic or the rate, since the certificate then
    already has these figures. It is also empty if a run raises an error.
    """
    if not any(scenario.as_planned for scenario in space.scenarios):
        return []
    equal = Shape(0, control_gap=0, strain=0)
    kinds = hard_cases(space.setting, space.scenarios)
    cases = [replace(kind.scenario(equal, "false positives"), is_scored=False) for kind in kinds]
    try:
        tallies = tallies_within(
            simulator,
            winner.candidate.configuration(space),
            cases,
            "plan",
            _WORK,
            [_RUNS] * len(cases),
        )
    except SimulationError:
        return []
    return [(ScenarioLabel.of(case), tallies[s]) for s, case in enumerate(cases)]
