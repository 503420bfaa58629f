"""Converts rewards for users who want the smallest mean, since rules always seek the largest."""

from typing import Literal, TypeVar

from tuner.core.arrays import Floats

Direction = Literal["maximize", "minimize"]

_Rewards = TypeVar("_Rewards", float, Floats)


def oriented(rewards: _Rewards, direction: Direction) -> _Rewards:
    """Convert the user's rewards to those that a rule sees, or back again.

    To minimize, a reward x becomes 1 − x. Unlike −x, that keeps a rate between 0 and 1. Stored
    configurations were tuned on rewards that were converted in this way, so the formula must not
    change.
    """
    return 1 - rewards if direction == "minimize" else rewards
