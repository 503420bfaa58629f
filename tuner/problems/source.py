"""The interface of everything that simulated runs draw their problems from.

A family of problems turns its keys into a `Source`. The code in `sampling/` simulates runs on it,
and a certificate stores the facts below to say which problems it covers. An *instance* is the set
of true means that one run draws.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, Protocol

from tuner.core.arrays import Floats
from tuner.problems.terms import Terms
from tuner.problems.variation import Vary


class Source(Protocol):
    """A distribution over problems."""

    # This names the setting that simulates it, which is the way in which its samples arrive.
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
        """The true standard deviation of one reward, on the noisiest arm."""

    @property
    def reward_limits(self) -> tuple[float, float] | None:
        """The least and the largest reward that a rule can meet, if rewards are bounded."""

    @property
    def plain_rewards(self) -> dict[str, Any] | None:
        """The keys of a space file that give such rewards, if they are Gaussian or Bernoulli."""

    @property
    def noisiest_means(self) -> Floats | None:
        """The means of the noisiest experiment's arms, if each arm has a noise of its own."""

    @property
    def encoding(self) -> dict[str, Any] | None:
        """The way in which raw features are standardised, if contexts come from a table."""

    def varied(self, vary: Vary, terms: Terms) -> "Source":
        """Return a copy with the changes that a problem lists under `vary`, or raise `Mistake`."""

    def warnings(self, tolerance: float) -> Iterator[str]:
        """Yield a warning for each thing that is allowed, but was probably not meant.

        Each text continues a sentence that begins with the problem's name.
        """
