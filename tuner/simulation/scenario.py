"""A *scenario* is one kind of problem that a study simulates, with the one constraint on it.

For a rule, the constraint is that at least 1 − δ of its runs are right. A user's simulator may have
several named constraints in one scenario, such as limits on a mean waiting time and on a failure
rate. The scenario is then listed once for each. Those copies have the same `distribution`, and
share their runs. `space/` builds the scenarios from a space file.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from tuner.algorithms import Configuration
from tuner.core.arrays import Integers
from tuner.problems import schema_of
from tuner.problems.direction import Direction
from tuner.problems.source import Source
from tuner.problems.terms import Terms
from tuner.simulation.constraints import Constraint
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.scoring import Scoring

# A study may add scenarios to the user's. The guard adds hard cases, with the means on which a rule
# errs most. If there is a control, the study adds cases that measure false positives and power.
Role = Literal["guard", "false positives", "power"]


class Engine(Protocol):
    """The part of a `Setting` that this package needs in order to simulate runs.

    A setting is one way in which samples arrive, such as one at a time or in rounds. The settings
    live in `sampling/`, which this package may not import.
    """

    @property
    def scoring(self) -> Scoring: ...

    def prepare(self, configuration: Configuration) -> None:
        """Compile the code that `simulate` needs for this configuration."""

    def work_of_a_run(
        self, configuration: Configuration, scenario: "Scenario", cost: float
    ) -> float:
        """Estimate the time of a run of `cost` samples, where one pull of a fast rule takes 1."""

    def simulate(
        self,
        configuration: Configuration,
        scenario: "Scenario",
        key: int,
        runs: range,
        cap: Integers,
    ) -> Outcomes:
        """Simulate the numbered `runs`, with random numbers that follow from `key`.

        `cap[0]` is the most samples that a run may take. Setting it to 0 cancels the runs.
        """


@dataclass(frozen=True, eq=False)
class Scenario:
    """A distribution of problems, with all that it takes to simulate and judge runs on it."""

    name: str
    # These are the problem's keys in the space file, with defaults filled in.
    problem: dict[str, Any]
    distribution: Source
    # This is the distribution before two keys of the space file were applied to it: `vary`, which
    # changes such things as its gaps or its noise, and `rounds`, which groups its samples.
    origin: Source
    engine: Engine
    terms: Terms
    max_samples: int
    # A certification takes at most this many runs.
    runs: int
    # The weight says how much this scenario counts in the study's cost.
    weight: float = 1.0
    # The user's own scenarios have no role.
    role: Role | None = None
    # A rule must request this many pulls before any of their rewards arrive.
    batch: int = 1
    # If this is false, runs are only counted as right or wrong, even where the accuracy could be
    # measured more precisely by averaging each answer's probability of being right, given its run's
    # rewards.
    is_scored: bool = True
    # Without a named constraint, 1 − δ of the runs must be right.
    constraint: Constraint | None = None
    # The value that the constraint limits is in this column of `Outcomes.measures`.
    column: int = 0
    # The guard copies a hard case with more or less traffic (samples per round), or with other
    # rates (means of 0/1 rewards). Such a copy refers here to the case at the planned traffic and
    # rates.
    as_planned: "Scenario | None" = None

    @property
    def tolerance(self) -> float:
        return self.terms.tolerance

    @property
    def direction(self) -> Direction:
        return self.terms.direction

    @property
    def task(self) -> tuple[str, int]:
        """A value that is equal for two scenarios exactly if they pose the same problem."""
        return self.distribution.key, self.max_samples

    def work_of_a_run(self, configuration: Configuration, cost: float) -> float:
        return self.engine.work_of_a_run(configuration, self, cost)

    def like(self, content: dict[str, Any]) -> "Scenario":
        """Return a copy for the problem with the keys in `content`, or raise `Mistake`.

        If the keys name a data file, this scenario's data are used, and the file is not read again.
        """
        problem = schema_of(content["family"], content).read(content)
        origin = self.origin if "path" in content else problem.distribution(self.terms)
        distribution = problem.posed(origin, self.terms)
        name, described = problem.title(), problem.description()
        return replace(self, name=name, problem=described, distribution=distribution, origin=origin)
