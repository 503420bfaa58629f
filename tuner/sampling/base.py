"""This module defines `Setting`, the interface to one way in which samples can arrive.

There are four such ways, or settings: one pull at a time, pulls with contexts, rounds, and runs
that a user's own simulator function plays. Whatever differs between them is a method or an
attribute of the setting, so that other code need not ask which one it has. A configuration is a
rule with values for its parameters. A scenario is a kind of problem, and an instance is the true
means that one run draws from it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.sampling.tuned import Tuned
from tuner.simulation.outcomes import ROUNDING, Outcomes
from tuner.simulation.scenario import Scenario
from tuner.simulation.scoring import Scoring
from tuner.simulation.tally import Tally

MOST_ROWS = 20_000_000  # A `Trace` may have at most this many rows.

# A rule that was run on given results is in one of these states: it needs more samples, it has
# answered, or it has reached `max_samples` without an answer.
Status = Literal["continue", "done", "inconclusive"]

_ARMS_TO_DRAW = 100_000  # `instances` draws about this many means at most, to stay quick.


@dataclass(frozen=True)
class Axis:
    """One direction of a stress test: problems that lie ever further from the scenario `base`."""

    base: Scenario
    # This maps each change in words, such as "20 arms", to the problem as a space file would list
    # it.
    steps: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Trace:
    """The full record of one simulated run."""

    # Each column has a value for every row, such as every pull.
    columns: dict[str, Any]
    outcome: dict[str, Any] = field(default_factory=dict)


class Setting(ABC):
    """One way in which samples arrive, with the code that simulates rules in it."""

    name: ClassVar[str]
    scoring: ClassVar[Scoring] = Scoring()  # This sets how many runs each stage of a study takes.
    # Messages name the setting's kind of samples with these words, such as "contexts".
    samples: ClassVar[str]
    how_to_pose: ClassVar[str]  # Messages use this to say how a space file selects the setting.
    rival: ClassVar[str]  # This names the algorithm that people would use if they did not tune.
    # In this setting, a Pareto front shows these figures besides cost and accuracy.
    extra_columns: ClassVar[tuple[str, ...]] = ()
    has_arms: ClassVar[bool] = True  # Only a user's simulator has no arms, and no default rules.
    has_fixed_means: ClassVar[bool] = True  # With contexts, an arm's mean changes with each pull.
    has_stopping_times: ClassVar[bool] = True  # Its rules decide for themselves when to stop.
    stress_efficiency: ClassVar[int] = 1  # A stress test divides its number of runs by this.
    # Test vectors are cases with which to check an implementation of a rule in another program.
    # They are exported with these two texts. The first defines the symbols in the rules' formulas,
    # and the second says how to use the test cases.
    notation: ClassVar[str]
    use_of_vectors: ClassVar[str]

    @abstractmethod
    def prepare(self, configuration: Configuration) -> None:
        """Compile the code that `simulate` needs for this configuration."""

    @abstractmethod
    def simulate(
        self, configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
    ) -> Outcomes:
        """Simulate the numbered `runs`, whose random numbers all derive from the seed `key`.

        `cap[0]` is the most samples that a run may take. Another thread sets it to 0 to cancel.
        """

    @abstractmethod
    def misfit(self, configuration: Configuration, scenario: Scenario) -> str | None:
        """Return the reason why this configuration cannot run on `scenario`, or None if it can."""

    @abstractmethod
    def neighbours(self, weakest_first: Sequence[Scenario]) -> dict[str, Axis]:
        """Return the axes of a stress test by name.

        `weakest_first` has the study's scenarios, sorted by the rule's accuracy, lowest first.
        """

    @abstractmethod
    def trace(self, configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
        """Return the full record of the run that `simulate` plays under this `key` and number."""

    @abstractmethod
    def vectors(self, tuned: Tuned, noise: float) -> list[dict[str, Any]]:
        """Return test cases with which to check an implementation of the rule in another program.

        Each has rewards with about this much `noise`, and the decisions that they must lead to.
        """

    def extra_figures(self, tallies: Sequence[Tally], weakest: Tally) -> dict[str, float | None]:
        """Return a configuration's values for `extra_columns`.

        `tallies` has a summary of its runs for each of the user's scenarios. `weakest` is the
        summary with the lowest accuracy.
        """
        return {name: getattr(weakest, name) for name in self.extra_columns}

    def customary_designs(self, scenarios: Sequence[Scenario]) -> dict[str, dict[str, Any]]:
        """Return the rules that people commonly use, by name, with ranges for their parameters.

        A study tunes these too, so that it can say what its winner saves against them.
        """
        return {}

    def flaw(self, scenario: Scenario) -> str | None:
        """Return why no rule can run on `scenario`, or None if it has no such flaw.

        The text follows the scenario's name in a message, as in "has 3 arms, too few …".
        """
        return None

    def coverage(self, scenario: Scenario) -> dict[str, Any]:
        """Return what a certificate covers in this setting, beyond the arms, noise and rewards.

        A live experiment is checked against these values, such as the traffic in a round.
        """
        return {}

    def work_of_a_run(self, configuration: Configuration, scenario: Scenario, cost: float) -> float:
        """Estimate the time to simulate a run of `cost` samples, in units of work.

        One unit is the time that a fast rule takes for one simulated pull.
        """
        return cost * configuration.work_per_pull(scenario.distribution.arms)

    def gaps(self, scenario: Scenario) -> list[Floats]:
        """Return how far each arm's mean is below the best, for a sample of instances."""
        return [means.max() - means for means in self.instances(scenario)]

    def blind_accuracy(self, scenario: Scenario) -> float:
        """Return the chance that an answer picked at random is correct."""
        limit = scenario.tolerance + ROUNDING
        return float(np.mean([np.mean(gaps <= limit) for gaps in self.gaps(scenario)]))

    def instances(self, scenario: Scenario, most: int = 1000) -> list[Floats]:
        """Return the true means of up to `most` runs. Every call gives the same ones."""
        runs = min(max(_ARMS_TO_DRAW // scenario.distribution.arms, 2), most)
        return self.true_means(scenario, 0, range(runs))

    def true_means(self, scenario: Scenario, key: int, runs: range) -> list[Floats]:
        """Return the arms' true means in each of the numbered `runs` under `key`."""
        raise InputError(f"{scenario.name} has {self.samples}, so its arms have no fixed means.")

    def in_batches(self, scenario: Scenario, batch: int) -> Scenario:
        """Return `scenario` changed so that a rule must request `batch` pulls at a time.

        The rule sees none of a batch's rewards until it has requested the whole batch.
        """
        if batch > 1:
            raise InputError(f"{scenario.name} has {self.samples}, so there are no batches.")
        return scenario

    def sample_bound(self, scenario: Scenario, delta: float) -> dict[str, Any]:
        """Return the theoretical `lower_bound` on samples, and the figures that it comes from.

        The bound is the fewest samples that a rule needs on average here, if it is right with
        probability 1 − `delta` on every possible problem. It is `characteristic_time`, a measure of
        how hard the problem is, times a factor that depends only on `delta`. `optimal_weights` has
        the share of the pulls that an ideal rule gives to each arm. Each value is None where it is
        unknown.
        """
        return dict.fromkeys(["lower_bound", "characteristic_time", "optimal_weights"])
