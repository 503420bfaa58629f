"""What an experiment asks of its setting's decider."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tuner.errors import InputError
from tuner.live import checks
from tuner.live.arguments import Context
from tuner.live.decision import Decision, Estimate, Status
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned

Call = tuple[Any, ...]  # the arguments of the user's `score`


class Pull(str):
    """An arm's name. It remembers its `row` of the log, so that results can come in any order."""

    row: int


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

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        self.tuned, self.setup, self.seed = tuned, setup, setup.seed
        self.arms, self.places = setup.arms, setup.places
        self.arms_to_cover: int | None = len(self.arms)  # None if a subclass checks them

    @abstractmethod
    def position(self, requests: int, context: Context | None) -> Position:
        """Cheap enough for every step."""

    @abstractmethod
    def estimates(self) -> list[Estimate]:
        """Best first."""

    def doubts(self) -> dict[str, str]:
        """By kind, each way in which the guarantee is void, and how to mend it."""
        return dict(checks.certificate_doubts(self.tuned, self.arms_to_cover))

    def notes(self) -> list[str]:
        """What was repaired, or is worth knowing."""
        return list(checks.certificate_notes(self.tuned, self.arms_to_cover))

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
            dict(sorted(Counter(names[arm] for arm in position.pulls).items())),
            len(self.pending()),
            [names[arm] for arm in position.chosen],
            sorted(names[arm] for arm in position.tied),
            [names[arm] for arm in position.shortlist],
            notes=self.notes(),
        )

    @abstractmethod
    def ask(self, requests: int, context: Context | None) -> list[Pull]: ...

    @abstractmethod
    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None: ...

    @abstractmethod
    def pending(self) -> list[Pull]: ...

    def for_pulls(self, is_asked: bool) -> "Decider":
        """Itself, unless its log turns out to hold single pulls, or `is_asked` for the first."""
        return self

    def tell_round(self, results: Mapping[Any, Any], label: object) -> None:
        name = self.tuned.configuration.algorithm.name
        raise InputError(f"{name} does not run in rounds. Use ask and tell, or run.")

    def course(self) -> list[dict[str, Any]]:
        """Round by round, how the differences and their intervals came about."""
        name = self.tuned.configuration.algorithm.name
        raise InputError(
            f"A report shows differences by round, and {name} does not run in rounds. For the "
            "state of this experiment, use `tune next` without --report, or peek()."
        )

    def next_calls(self, jobs: int) -> list[Call]:
        """What `run` scores next, with enough for `jobs` at once. None are left at the end."""
        name = self.tuned.configuration.algorithm.name
        raise InputError(f"{name} needs more than an arm for each score. Use ask and tell.")

    def more_calls(self, jobs: int, busy: Collection[Call]) -> list[Call]:
        """Those that can start while the `busy` ones are still under way."""
        return []

    def go_on_without(self, call: Call) -> bool | None:
        """None if the rule cannot. Otherwise, whether that call has failed for the first time."""
        return None

    def begin_run(self) -> None:
        """Raise now whatever would keep a result from being logged."""
        return

    def has_results(self) -> bool:
        return True

    def left(self) -> list[str]:
        """The arms that have not been dropped, from the best. Cheap enough for every call."""
        return []

    def record(self, call: Call, reward: float) -> None:
        """Log the result of one of `next_calls`."""
        self.tell([call[0]], [reward])

    def refuse_context(self, context: Context | None) -> None:
        if context is not None:
            raise InputError(f"{self.tuned.configuration.algorithm.name} takes no context.")
