"""The base class of deciders, which turn an experiment's data into a `Decision`.

An engine holds the data of one kind of experiment, and has one decider. The decider replays the
tuned rule: it runs the rule on those data in place of simulated rewards, and so finds the rule's
answer or the samples that it needs next.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tuner.decision import Decision, Estimate, Kind, Status
from tuner.errors import InputError
from tuner.live import checks
from tuner.live.setup import Setup
from tuner.sampling.tuned import Tuned


@dataclass(frozen=True)
class Position:
    """How far the rule gets on the data so far. Arms are indices into `Decider.arms`."""

    status: Status
    used: int  # The rule has used so many samples.
    pulls: list[int] = field(default_factory=list)
    chosen: list[int] = field(default_factory=list)
    shortlist: list[int] = field(default_factory=list)
    # These arms ended with exactly the same mean as the chosen arm.
    tied: list[int] = field(default_factory=list)
    failed_checks: dict[str, str] = field(
        default_factory=dict
    )  # These warnings, by kind, are about the answer, as when all rewards were equal.


class Decider(ABC):
    """Runs the rule on an engine's data, with the code that ran in simulation. It writes no log."""

    kind: Kind
    # Some deciders check their answer by simulating the rule with the experiment's own number of
    # arms, traffic and noise. They need not compare the number of arms with the certificate's.
    is_simulated_anew = False

    def __init__(self, tuned: Tuned, setup: Setup) -> None:
        self.tuned, self.setup, self.arms = tuned, setup, setup.arms
        arms = None if self.is_simulated_anew else len(self.arms)
        self._notes, self._failed_checks = checks.of_certificate(tuned, arms)

    @abstractmethod
    def position(self, requests: int = 1, features: Sequence[float] = ()) -> Position:
        """Return how far the rule gets, with up to `requests` pulls to make next.

        Unlike `decision`, this is cheap enough to call after every result. For a rule that uses
        contexts, `features` describe the context of the next pull.
        """

    @abstractmethod
    def estimates(self) -> list[Estimate]:
        """Return a row for each arm, best first."""

    def changed(self) -> None:  # noqa: B027
        """Forget any cached findings, because the engine has added to the data."""

    def failed_checks(self) -> dict[str, str]:
        """Return a warning, by its kind, for each way in which the rule's guarantee is void."""
        return self._failed_checks

    def decision(self, position: Position) -> Decision:
        """Return the rule's own decision, before any warning withholds its answer."""
        names, tuned = self.arms, self.tuned
        return Decision(
            position.status,
            self.kind,
            position.used,
            tuned.tolerance,
            tuned.direction,
            tuned.certified,
            self.estimates(),
            chosen=[names[arm] for arm in position.chosen],
            tied=sorted(names[arm] for arm in position.tied),
            shortlist=[names[arm] for arm in position.shortlist],
            notes=[*self._notes],
            pull=dict(sorted(Counter(names[arm] for arm in position.pulls).items())),
            withdrawn=self.setup.withdrawn,
        )

    def course(self) -> list[dict[str, Any]]:
        """Return the points of the report's chart, one for each round and arm.

        A point has the arm's difference from the control, or from the leader if there is no
        control, and an interval for that difference.
        """
        raise InputError(
            "A report shows differences by round, and this rule does not run in rounds. Leave "
            "--report out."
        )
