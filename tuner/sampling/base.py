"""A setting says how samples arrive. Whatever depends on that is asked of its one object."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.sampling.tuned import Tuned
from tuner.simulation.outcomes import ROUNDING, Outcomes
from tuner.simulation.scenario import Scenario
from tuner.simulation.scoring import Scoring
from tuner.simulation.tally import Tally

MOST_ROWS = 20_000_000  # of a trace

_ARMS_TO_DRAW = 100_000


@dataclass(frozen=True)
class Axis:
    """Problems ever further outside one of a study's scenarios."""

    base: Scenario
    steps: dict[str, dict[str, Any]]  # by the change in words: a line that a space file could hold


@dataclass(frozen=True)
class Trace:
    """One run in full."""

    columns: dict[str, Any]  # each with an entry for every step
    outcome: dict[str, Any] = field(default_factory=dict)


class Setting(ABC):
    name: ClassVar[str]
    scoring: ClassVar[Scoring] = Scoring()
    samples: ClassVar[str]  # what its problems give, in words
    how_to_pose: ClassVar[str]  # how a space file asks for it
    rival: ClassVar[str]  # the algorithm that people would use untuned
    extra_columns: ClassVar[tuple[str, ...]] = ()  # that its fronts show
    has_arms: ClassVar[bool] = True  # and rules that pull them, which have defaults
    has_fixed_means: ClassVar[bool] = True
    has_stopping_times: ClassVar[bool] = True
    stress_worth: ClassVar[int] = 1  # a stress test takes so many times fewer runs
    notation: ClassVar[str]  # what its rules' formulas share
    use_of_vectors: ClassVar[str]

    @abstractmethod
    def prepare(self, configuration: Configuration) -> None: ...

    @abstractmethod
    def simulate(
        self, configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
    ) -> Outcomes: ...

    @abstractmethod
    def misfit(self, configuration: Configuration, scenario: Scenario) -> str | None:
        """Why one of its own algorithms cannot run on `scenario`, if it cannot."""

    @abstractmethod
    def neighbours(self, weakest_first: Sequence[Scenario]) -> dict[str, Axis]:
        """What a stress test varies."""

    @abstractmethod
    def trace(self, configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
        """The numbered `run` of the streams under `key`."""

    @abstractmethod
    def vectors(self, tuned: Tuned, noise: float) -> list[dict[str, Any]]:
        """Cases to check a port with: rewards of about this `noise`, and what they must give."""

    def extra_figures(self, tallies: Sequence[Tally], weakest: Tally) -> dict[str, float | None]:
        """The `extra_columns` of a configuration, from the file's own scenarios."""
        return {name: getattr(weakest, name) for name in self.extra_columns}

    def customary_designs(self, scenarios: Sequence[Scenario]) -> dict[str, dict[str, Any]]:
        """By algorithm, the ranges in which to tune what people do today, for every saving."""
        return {}

    def flaw(self, scenario: Scenario) -> str | None:
        """Why no rule can run on `scenario`, if none can, to follow the problem's name."""
        return None

    def coverage(self, scenario: Scenario) -> dict[str, Any]:
        """What a live experiment must stay within, beside the arms, the noise and the rewards."""
        return {}

    def work_per_sample(self, configuration: Configuration, scenario: Scenario) -> float:
        return configuration.work_per_pull(scenario.distribution.arms)

    def work_of_a_run(self, configuration: Configuration, scenario: Scenario, cost: float) -> float:
        return cost * self.work_per_sample(configuration, scenario)

    def gaps(self, scenario: Scenario) -> list[Floats]:
        """For some instances, how far each arm falls short of the best."""
        return [means.max() - means for means in self.instances(scenario)]

    def blind_accuracy(self, scenario: Scenario) -> float:
        """How often an answer picked at random is correct."""
        limit = scenario.tolerance + ROUNDING
        return float(np.mean([np.mean(gaps <= limit) for gaps in self.gaps(scenario)]))

    def instances(self, scenario: Scenario, most: int = 1000) -> list[Floats]:
        """The true means of some runs."""
        runs = min(max(_ARMS_TO_DRAW // scenario.distribution.arms, 2), most)
        return self.true_means(scenario, 0, range(runs))

    def true_means(self, scenario: Scenario, key: int, runs: range) -> list[Floats]:
        raise InputError(f"{scenario.name} has {self.samples}, so its arms have no fixed means.")

    def in_batches(self, scenario: Scenario, batch: int) -> Scenario:
        """`scenario`, with so many pulls requested before their rewards arrive."""
        if batch > 1:
            raise InputError(f"{scenario.name} has {self.samples}, so there are no batches.")
        return scenario

    def sample_bound(self, scenario: Scenario, delta: float) -> dict[str, Any]:
        """`lower_bound`, T* as `characteristic_time`, and `optimal_weights`, where defined."""
        return dict.fromkeys(["lower_bound", "characteristic_time", "optimal_weights"])
