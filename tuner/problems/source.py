"""The interface of everything that simulated runs draw their problems from.

Each problem that a space file lists is turned into a `Source`. The code in `sampling/` simulates
runs on it, and a certificate stores the facts below to say which problems it covers. An *instance*
is the set of true means that one run draws.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, Protocol

from tuner.core.arrays import Floats
from tuner.problems.terms import Terms
from tuner.problems.variation import Vary


class Source(Protocol):
    """A distribution over problems."""

    # The setting is the way in which samples arrive, such as "sequential" (one at a time) or
    # "rounds". It decides which code simulates the runs.
    setting: ClassVar[str]

    @property
    def key(self) -> str:
        """A hash of the distribution, from which its random numbers are seeded."""

    @property
    def arms(self) -> int:
        """The number of arms in the largest instance."""

    @property
    def fewest_arms(self) -> int:
        """The number of arms in the smallest instance."""

    @property
    def sigma(self) -> float:
        """The noise that a rule assumes, unless its own parameter `sigma` is given."""

    @property
    def reward_deviation(self) -> float:
        """The standard deviation of one reward.

        If the arms differ in it, this is the largest or, for recorded rewards, a pooled value.
        """

    @property
    def reward_limits(self) -> tuple[float, float] | None:
        """The least and the largest reward that a rule can meet, if rewards are bounded."""

    @property
    def plain_rewards(self) -> dict[str, Any] | None:
        """The keys `rewards` and `sigma` with which a space file would describe these rewards.

        It is None unless the rewards are Bernoulli, or Gaussian with one noise for all arms.
        """

    @property
    def noisiest_means(self) -> Floats | None:
        """The means of the noisiest experiment's arms, if each arm has a noise of its own.

        Recorded data may hold several earlier experiments. Other problems count as one.
        """

    @property
    def encoding(self) -> dict[str, Any] | None:
        """The way in which raw features are standardised, if contexts come from a table."""

    def varied(self, vary: Vary, terms: Terms) -> "Source":
        """Return a copy with the changes that a problem lists under `vary`, or raise `Mistake`.

        That key changes one aspect of a problem, such as its number of arms or its noise.
        """

    def warnings(self, tolerance: float) -> Iterator[str]:
        """Yield a warning for each thing that is allowed, but was probably not meant.

        Each text continues a sentence that begins with the problem's name.
        """
