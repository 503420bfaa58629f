"""The two records that all stages of a study pass around: a candidate, and its measured result.

An *entry* is one rule under `search` in the space file, with its parameter ranges, or a user's
simulator. A *scenario* is one kind of problem, and is addressed by its index in the space. A
*tally* sums up the runs on one scenario. Both records are stored, so their fields' names must not
change.
"""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Self

from tuner.algorithms import Configuration, configure
from tuner.algorithms.parameters import Value
from tuner.hashing import digest
from tuner.simulation.costing import Costing
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.space.entries import Entry

# Why a measurement ended early: it was clearly inaccurate, clearly too costly, or raised an error.
Stop = Literal["inaccurate", "costly", "failed"]


@dataclass(frozen=True)
class Candidate:
    """A configuration that the study considers: an entry with a value for each parameter."""

    label: str  # the entry's key in the space file
    algorithm: str
    parameters: dict[str, Value]  # all parameters, with the fixed ones and the defaults
    values: dict[str, Value]  # only the parameters that were searched and have an effect
    trial: int | None = None  # the number of its trial; None if a later stage proposed it

    @classmethod
    def of(cls, entry: Entry, values: Mapping[str, Value], trial: int | None = None) -> Self:
        """Return the candidate that gives the entry's searched parameters these `values`."""
        parameters = entry.configuration(values).parameters
        return cls(entry.label, entry.algorithm.name, parameters, dict(values), trial)

    def configuration(self, space: Space) -> Configuration:
        """Return the algorithm with these parameters, ready to be simulated."""
        return configure(space.algorithms[self.algorithm], self.parameters, space.context)

    @property
    def name(self) -> str:
        """A short name such as "p3fa2c1", which is the same in every stage and process."""
        return "p" + digest(self.label, self.values)[:6]

    def same_as(self, other: "Candidate") -> bool:
        """Say whether both are the same rule, even if from different entries or trials."""
        return (self.algorithm, self.parameters) == (other.algorithm, other.parameters)


@dataclass(frozen=True)
class Result:
    """The measured runs of one candidate."""

    candidate: Candidate
    tallies: dict[int, Tally]  # by scenario; some are missing if the measurement stopped early
    cost: float  # combined over the scenarios, with a guess for each that is missing
    stopped: Stop | None = None  # why it did not get all its runs
    cause: str | None = None  # the message, if a run raised an error; there are no tallies then

    @classmethod
    def of(
        cls,
        candidate: Candidate,
        tallies: Mapping[int, Tally],
        costing: Costing,
        stopped: Stop | None = None,
    ) -> Self:
        """Return the result of these `tallies`. `costing` combines their mean costs into one."""
        ordered = dict(sorted(tallies.items()))
        return cls(candidate, ordered, costing.cost(ordered), stopped)

    def on_the_first(self, scenarios: int) -> Self:
        """Return a copy with the tallies whose scenario's index is below `scenarios`.

        During certification, the guard appends scenarios with the least favourable means that it
        finds. This drops their tallies. They are no part of the cost, which therefore stays the
        same.
        """
        return dataclasses.replace(
            self, tallies={s: t for s, t in self.tallies.items() if s < scenarios}
        )

    @property
    def worst_scenario(self) -> int:
        """The index of the scenario whose accuracy is lowest, relative to what it must reach."""
        return min(self.tallies, key=lambda s: (-self.tallies[s].shortfall, self.tallies[s].runs))

    @property
    def worst(self) -> Tally:
        """The tally of the worst scenario."""
        return self.tallies[self.worst_scenario]

    @property
    def accuracy(self) -> float:
        """The accuracy in the worst scenario."""
        return self.worst.accuracy

    @property
    def runs(self) -> int:
        """The number of runs in the worst scenario."""
        return self.worst.runs

    @property
    def log_odds(self) -> tuple[float, float]:
        """The worst scenario's error rate p as ln(p / (1 − p)), and that estimate's variance."""
        return max(t.log_odds for t in self.tallies.values() if t.accuracy == self.accuracy)

    def accuracy_low(self, confidence: float) -> float:
        """Return the least of the scenarios' lower confidence bounds on the accuracy."""
        return min(tally.accuracy_low(confidence) for tally in self.tallies.values())

    @property
    def likely_low(self) -> float:
        """An approximate 90% lower bound on the accuracy, to rank results with few and many runs.

        It is the lowest of the scenarios' bounds. A user's simulator may have several constraints,
        each with its own tally and its own required accuracy. Each bound is then first divided by
        that accuracy, to make them comparable.
        """
        return min(t.likely_accuracy(0.9)[0] / (1 - (t.delta or 0)) for t in self.tallies.values())


def measured(results: Iterable[Result]) -> list[Result]:
    """Return the results that have figures, without those whose runs raised an error."""
    return [result for result in results if result.tallies]


def of_entry(label: str, results: Iterable[Result]) -> list[Result]:
    """Return the results of the entry `label`."""
    return [result for result in results if result.candidate.label == label]
