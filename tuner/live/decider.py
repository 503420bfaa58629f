"""What an experiment asks of its setting's decider."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tuner.errors import InputError
from tuner.hashing import digest
from tuner.live.arguments import Context, arm_names
from tuner.settings.tuned import Tuned

Status = Literal["continue", "done", "inconclusive"]


class Pull(str):
    """An arm's name. It remembers its `row` of the log, so that results can come in any order."""

    row: int


@dataclass(frozen=True)
class Decision:
    """What a log says. Arms are given by their place in `Decider.arms`."""

    status: Status
    used: int
    pulls: list[int] = field(default_factory=list)
    best: int | None = None
    shortlist: list[int] = field(default_factory=list)


class Decider(ABC):
    """Keeps one experiment's log, and replays it through the loop that was simulated."""

    def __init__(
        self, tuned: Tuned, log: Path | None, arms: Iterable[str] | None, seed: int
    ) -> None:
        self.tuned, self.seed = tuned, seed
        names = arm_names(tuned.encoding.arms if arms is None and tuned.encoding else arms)
        # Left as listed, ties would favour whichever arm the user thought of first.
        self.arms = sorted(names, key=lambda name: digest(seed, name))
        self.places = {name: place for place, name in enumerate(self.arms)}

    @abstractmethod
    def decide(self, requests: int, context: Context | None) -> Decision: ...

    @abstractmethod
    def doubts(self) -> dict[str, str]:
        """By kind, a warning for each way in which the log has left the certificate."""

    @abstractmethod
    def ask(self, requests: int, context: Context | None) -> list[Pull]: ...

    @abstractmethod
    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None: ...

    @abstractmethod
    def pending(self) -> list[Pull]: ...

    def refuse_context(self, context: Context | None) -> None:
        if context is not None:
            raise InputError(f"{self.tuned.configuration.algorithm.name} takes no context.")
