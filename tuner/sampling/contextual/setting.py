"""This module has the `Setting` for pulls that each come with a context.

A context is a vector of features on which the arms' means depend. A rule gets a fixed budget of
pulls to learn from, and is then tested on new contexts. The base class `Setting`, the interface to
one way in which samples arrive, documents the methods.
"""

from collections.abc import Sequence

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats
from tuner.sampling.base import Axis, Setting, Trace
from tuner.sampling.contextual import exploration, vectors
from tuner.sampling.neighbours import short
from tuner.simulation.scenario import Scenario
from tuner.simulation.scoring import Graded


class Contextual(Setting):
    name = "contextual"
    scoring = Graded()
    samples = "contexts"
    how_to_pose = "the family `sine`, or `data` with `features`"
    rival = "contextual_gap"
    extra_columns = ("mean_regret",)
    has_fixed_means = False
    has_stopping_times = False
    stress_efficiency = 20
    notation = (
        "Arms are numbered from 0, and pulled in turn from there. For one arm, y holds its "
        "rewards, K the kernel between its contexts, and k that between those and x. Before its "
        "first pull, f̂ = 0 and s = 1. Every tie goes to the lowest number."
    )
    use_of_vectors = (
        "Step t shows contexts[t], which is already standardised. A port must pull pulls[t], which "
        "gives rewards[t], and must then answer each of the `queries` as in `answers`."
    )

    simulate = staticmethod(exploration.simulate)
    vectors = staticmethod(vectors.cases)

    def prepare(self, configuration: Configuration) -> None:
        exploration.compiled(configuration)

    def misfit(self, configuration: Configuration, scenario: Scenario) -> str | None:
        source, budget = exploration.source_of(scenario), configuration.budget or 0
        if budget > scenario.max_samples:
            return f"a budget of {budget:,} is above max_samples. Raise that, or lower the budget."
        if budget > source.largest_budget:
            return (
                f"a budget of {budget:,} is more than the {source.largest_budget:,} rows that are "
                f"left beside {source.tests:,} test contexts. Lower it."
            )
        return None

    def neighbours(self, weakest_first: Sequence[Scenario]) -> dict[str, Axis]:
        weakest, most = weakest_first[0], max(weakest_first, key=lambda s: s.distribution.arms)
        # Only made-up problems can be given more arms or more noise. Recorded data cannot.
        if weakest.problem["family"] != "sine":
            return {}
        sizes = [round(factor * most.distribution.arms) for factor in (1.5, 2, 3)]
        sigma = weakest.problem["sigma"]
        noises = {f"noise × {f:g}": short(sigma * f) for f in (1.1, 1.25, 1.5, 2, 3)}
        return {
            "more arms": Axis(most, {f"{n:,} arms": most.problem | {"arms": n} for n in sizes}),
            "more noise": Axis(
                weakest, {k: weakest.problem | {"sigma": x} for k, x in noises.items()}
            ),
        }

    def gaps(self, scenario: Scenario) -> list[Floats]:
        """Return how far each arm is below the best, in each test context of five runs."""
        source = exploration.source_of(scenario)
        truths = np.vstack([source.episode(np.uint64(run), 0).rewards for run in range(5)])
        return list(truths.max(axis=1, keepdims=True) - truths)

    def trace(self, configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
        source, running = exploration.source_of(scenario), np.ones(1, np.int64)
        episode, pulls, _ = exploration.play_episode(configuration, source, key, run, running)
        steps = np.arange(len(pulls))
        rewards = episode.rewards[source.tests + steps, pulls]
        return Trace({"pull": steps + 1, "arm": episode.order[pulls], "reward": rewards})
