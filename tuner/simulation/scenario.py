"""A scenario: one distribution of instances on which the accuracy constraint must hold."""

from dataclasses import dataclass
from typing import Any, Protocol

from tuner.algorithms import Configuration
from tuner.core.arrays import Integers
from tuner.problems.direction import Direction
from tuner.problems.source import Source
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.scoring import Scoring


class Engine(Protocol):
    """What the runner needs of a setting."""

    @property
    def scoring(self) -> Scoring: ...

    def prepare(self, configuration: Configuration) -> None:
        """Compile what `simulate` needs."""

    def simulate(
        self,
        configuration: Configuration,
        scenario: "Scenario",
        key: int,
        runs: range,
        cap: Integers,
    ) -> Outcomes:
        """Simulate the numbered `runs` of the streams under `key`. Zeroing `cap` cancels them."""


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    problem: dict[str, Any]  # the space file's entry, with defaults resolved
    distribution: Source
    engine: Engine
    tolerance: float
    max_samples: int
    runs: int  # for certification
    direction: Direction = "maximize"  # of the user's rewards, before they were oriented
    batch: int = 1  # how many pulls are requested before their rewards arrive
