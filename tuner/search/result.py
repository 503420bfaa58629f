"""What a stage learnt about one configuration."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

from tuner.algorithms import ALGORITHMS, Configuration
from tuner.algorithms.parameters import Value
from tuner.simulation.tally import Objective, Tally, cost_of
from tuner.space.entries import Entry

Stop = Literal["inaccurate", "costly"]


@dataclass(frozen=True)
class Candidate:
    """A point of the space."""

    label: str
    algorithm: str
    parameters: dict[str, Value]  # all of them
    values: dict[str, Value]  # those that were searched, and matter
    trial: int | None = None  # None for a point that was found by refining the trials

    @classmethod
    def of(cls, entry: Entry, values: Mapping[str, Value], trial: int | None = None) -> Self:
        parameters = entry.configuration(values).parameters
        return cls(entry.label, entry.algorithm.name, parameters, dict(values), trial)

    @property
    def configuration(self) -> Configuration:
        return Configuration(ALGORITHMS[self.algorithm], self.parameters)

    def same_as(self, other: "Candidate") -> bool:
        return (self.algorithm, self.parameters) == (other.algorithm, other.parameters)


@dataclass(frozen=True)
class Result:
    candidate: Candidate
    tallies: dict[int, Tally]  # by scenario; a race may stop before it has reached them all
    cost: float  # projected, if a scenario is missing
    stopped: Stop | None = None  # why it did not get all its runs

    @classmethod
    def of(
        cls,
        candidate: Candidate,
        tallies: Mapping[int, Tally],
        objective: Objective,
        stopped: Stop | None = None,
    ) -> Self:
        ordered = dict(sorted(tallies.items()))
        return cls(candidate, ordered, cost_of(objective, list(ordered.values())), stopped)

    @property
    def worst_scenario(self) -> int:
        return min(self.tallies, key=lambda s: self.tallies[s].accuracy)

    @property
    def accuracy(self) -> float:
        return self.tallies[self.worst_scenario].accuracy

    @property
    def runs(self) -> int:
        """The runs behind `accuracy`."""
        return self.tallies[self.worst_scenario].runs

    def accuracy_low(self, confidence: float) -> float:
        return min(tally.accuracy_low(confidence) for tally in self.tallies.values())
