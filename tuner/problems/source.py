"""What the runs of a scenario draw from."""

from collections.abc import Iterator
from typing import Any, ClassVar, Protocol

from tuner.core.arrays import Floats
from tuner.problems.terms import Terms
from tuner.problems.variation import Vary


class Source(Protocol):
    setting: ClassVar[str]  # the name of the one whose runs draw from it

    @property
    def key(self) -> str:
        """A hash of the distribution alone, which seeds its streams."""

    @property
    def arms(self) -> int:
        """The most arms that an instance has."""

    @property
    def fewest_arms(self) -> int: ...

    @property
    def sigma(self) -> float:
        """The noise that an algorithm should assume."""

    @property
    def reward_deviation(self) -> float:
        """The noise that rewards really have, where it is greatest."""

    @property
    def reward_limits(self) -> tuple[float, float] | None:
        """The least and the largest reward that a rule can meet, if they are bounded."""

    @property
    def plain_rewards(self) -> dict[str, Any] | None:
        """The keys that give a made-up family such rewards, if any do."""

    @property
    def noisiest_means(self) -> Floats | None:
        """Of the noisiest recorded experiment, if its arms each have a noise of their own."""

    @property
    def encoding(self) -> dict[str, Any] | None:
        """How raw features are standardised, if there are any."""

    def varied(self, vary: Vary, terms: Terms) -> "Source":
        """Raises `Mistake` if it cannot be varied so."""

    def doubts(self, tolerance: float) -> Iterator[str]:
        """What is allowed but probably not meant, each to follow the problem's name."""
