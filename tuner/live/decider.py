"""What an experiment asks of its setting's decider."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tuner.errors import InputError
from tuner.live import checks
from tuner.live.arguments import Context
from tuner.live.decision import Decision, Estimate, Status
from tuner.live.pull_log import Pull
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned

Call = Any  # what one call of the user's `score` is for: a pull, or a cell of a table of scores


@dataclass(frozen=True)
class Position:
    """How far the rule gets on a log. Arms are given by their place in `Decider.arms`."""

    status: Status
    used: int
    pulls: list[int] = field(default_factory=list)
    chosen: list[int] = field(default_factory=list)
    shortlist: list[int] = field(default_factory=list)
    tied: list[int] = field(default_factory=list)  # at the end, arms that no reward told apart
    doubts: dict[str, str] = field(default_factory=dict)  # about the answer, by kind


class Decider(ABC):
    """Keeps one experiment's log, and replays it through the loop that was simulated."""

    how_to_go_on: str  # refuses the ways of giving results that a subclass does not take
    is_simulated_anew = False  # whether that is done instead of counting its arms

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        self.tuned, self.setup, self.arms = tuned, setup, setup.arms
        arms = None if self.is_simulated_anew else len(self.arms)
        self._notes, self._doubts = checks.of_certificate(tuned, arms)

    @abstractmethod
    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        """Cheap enough for every step. `features` are those of the next pull's context."""

    @abstractmethod
    def estimates(self) -> list[Estimate]:
        """Best first."""

    def doubts(self) -> dict[str, str]:
        """By kind, each way in which the guarantee is void, and how to mend it."""
        return self._doubts

    def decision(self, position: Position) -> Decision:
        """The rule's own, before any doubt withholds it."""
        names, tuned = self.arms, self.tuned
        return Decision(
            position.status,
            position.used,
            tuned.tolerance,
            tuned.direction,
            tuned.certified,
            self.estimates(),
            chosen=[names[arm] for arm in position.chosen],
            tied=sorted(names[arm] for arm in position.tied),
            shortlist=[names[arm] for arm in position.shortlist],
            notes=[*self._notes],
        )

    def course(self) -> list[dict[str, Any]]:
        """Round by round, how the differences and their intervals came about."""
        raise InputError(
            "A report shows differences by round, and this rule does not run in rounds. For the "
            "state of this experiment, use `tune next` without --report, or peek()."
        )

    def read_context(self, context: Context) -> list[float]:
        raise InputError(f"{self.tuned.configuration.algorithm.name} takes no context.")

    def ask(self, requests: int, features: Sequence[float] = ()) -> list[Pull]:
        raise InputError(self.how_to_go_on)

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        raise InputError(self.how_to_go_on)

    def tell_round(self, results: Mapping[Any, Any], label: object) -> None:
        raise InputError(self.how_to_go_on)

    def pending(self) -> list[Pull]:
        return []

    # The rest serves `Run`.

    def begin_run(self) -> None:
        """Raise now whatever would keep a result from being logged."""
        raise InputError(self.how_to_go_on)

    def next_calls(self, jobs: int, busy: Sequence[Call]) -> list[Call]:
        """Enough for `jobs` at once, beside the `busy` ones. None are left at the end."""
        raise NotImplementedError

    def arguments(self, call: Call) -> tuple[Any, ...]:
        return (call,)

    def record(self, call: Call, reward: float) -> None:
        self.tell([call], [reward])

    def go_on_without(self, call: Call, error: Exception) -> bool:
        """Whether that call has failed for the first time. Most rules cannot go on."""
        raise error

    def has_results(self) -> bool:
        return True

    def left(self) -> list[str]:
        """The arms that have not been dropped, from the best. Cheap enough for every call."""
        return []
