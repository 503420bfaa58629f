"""A setting says how samples arrive. Whatever depends on that is asked of its one object."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from tuner.algorithms import Configuration
from tuner.core.arrays import Floats, Integers
from tuner.errors import InputError
from tuner.settings.tuned import Tuned
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.scenario import Scenario
from tuner.simulation.scoring import Scoring

MOST_ROWS = 20_000_000  # of a trace


@dataclass(frozen=True)
class Neighbour:
    """A problem just outside a study's scenarios."""

    change: str  # in words
    problem: dict[str, Any]  # a line that a space file could hold
    base: Scenario  # the study's scenario that it departs from

    @classmethod
    def of(cls, base: Scenario, change: str, problem: dict[str, Any]) -> Self:
        """With numbers that are short enough to copy."""
        short = {k: float(f"{x:.4g}") if isinstance(x, float) else x for k, x in problem.items()}
        return cls(change, {key: problem[key] for key in ("family", "arms")} | short, base)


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
    extra_columns: ClassVar[tuple[str, ...]] = ()  # fields of a tally that its fronts show
    has_stopping_times: ClassVar[bool] = True
    stress_worth: ClassVar[int] = 1  # a stress test takes so many times fewer runs
    notation: ClassVar[str] = (
        "There are n arms, numbered from 0. An arm has been pulled T times, m is its reward sum "
        "divided by T, and t is the pulls of all arms. first and second are the arms with the two "
        "largest m. τ is the tolerance. Ties go to the lowest number."
    )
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
    def neighbours(self, weakest_first: Sequence[Scenario]) -> dict[str, list[Neighbour]]:
        """The steps of a stress test: by axis, nearest first."""

    @abstractmethod
    def trace(self, configuration: Configuration, scenario: Scenario, key: int, run: int) -> Trace:
        """The numbered `run` of the streams under `key`."""

    @abstractmethod
    def vectors(self, tuned: Tuned, noise: float) -> list[dict[str, Any]]:
        """Cases to check a port with: rewards of about this `noise`, and what they must give."""

    def true_means(self, scenario: Scenario, key: int, run: int) -> Floats:
        raise InputError(f"{scenario.name} has {self.samples}, so its arms have no fixed means.")

    def in_batches(self, scenario: Scenario, batch: int) -> Scenario:
        """`scenario`, with so many pulls requested before their rewards arrive."""
        if batch > 1:
            raise InputError(f"{scenario.name} has {self.samples}, so there are no batches.")
        return scenario

    def sample_bound(self, scenario: Scenario, delta: float) -> dict[str, Any]:
        """`lower_bound`, T* as `characteristic_time`, and `optimal_weights`, where defined."""
        return dict.fromkeys(["lower_bound", "characteristic_time", "optimal_weights"])
