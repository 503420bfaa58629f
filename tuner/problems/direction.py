"""Whether larger or smaller rewards are better. Rules themselves always seek the largest."""

from typing import Literal, TypeVar

from tuner.core.arrays import Floats

Direction = Literal["maximize", "minimize"]

_Rewards = TypeVar("_Rewards", float, Floats)


def oriented(rewards: _Rewards, direction: Direction) -> _Rewards:
    """A user's rewards as a rule sees them, or the other way round.

    1 − x, and not −x, so that rates stay rates. Stored configurations rest on that.
    """
    return 1 - rewards if direction == "minimize" else rewards
