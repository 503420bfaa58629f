"""This module has the `Setting` in which a rule pulls one arm at a time.

The rule sees each reward before it chooses the next arm. The base class `Setting`, the interface to
one way in which samples arrive, documents the methods.
"""

import dataclasses
from collections.abc import Sequence

from tuner.algorithms import Configuration
from tuner.core.arrays import Integers
from tuner.sampling.base import Axis, Setting
from tuner.sampling.neighbours import axes
from tuner.sampling.sequential import driver, inspection, lower_bound, plain, vectors
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.scenario import Scenario


class Sequential(Setting):
    name = "sequential"
    samples = "single rewards"
    how_to_pose = "a problem without contexts"
    rival = "top_two"
    notation = (
        "There are n arms, numbered from 0. An arm has been pulled T times, m is its reward sum "
        "divided by T, and t is the pulls of all arms. first and second are the arms with the two "
        "largest m, found anew in each round. τ is the tolerance. Arms are pulled in turn from the "
        "lowest number, and every tie for a largest or a least goes to the lowest number."
    )
    use_of_vectors = (
        "In each case, the k-th pull of arm i gives rewards[i][k]. A port must pull the arms in "
        "`pulls`, in that order, and give `answer`. A run that needs more than max_samples ends "
        "without one. In real use, shuffle the arms first."
    )

    trace = staticmethod(inspection.trace)
    true_means = staticmethod(inspection.true_means)
    vectors = staticmethod(vectors.cases)
    sample_bound = staticmethod(lower_bound.sample_bound)

    def prepare(self, configuration: Configuration) -> None:
        if configuration.algorithm.is_compiled:
            driver.compiled(configuration)

    def simulate(
        self, configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
    ) -> Outcomes:
        way = driver.simulate if configuration.algorithm.is_compiled else plain.simulate
        return way(configuration, scenario, key, runs, cap)

    def misfit(self, configuration: Configuration, scenario: Scenario) -> str | None:
        needs_rates = configuration.algorithm.needs_unit_rewards(configuration.parameters)
        if needs_rates and not driver.source_of(scenario).has_unit_rewards:
            return "its Bernoulli divergence needs rewards from 0 to 1, as `rewards: bernoulli`."
        return None

    def neighbours(self, weakest_first: Sequence[Scenario]) -> dict[str, Axis]:
        return axes(self, weakest_first)

    def in_batches(self, scenario: Scenario, batch: int) -> Scenario:
        return dataclasses.replace(scenario, batch=batch)
