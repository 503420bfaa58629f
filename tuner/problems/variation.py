"""The key `vary` of a problem, which changes one aspect of it and leaves the rest as it is.

Users can write it in a space file, and the stress test uses it to derive its problems. So does the
search for a rule's least favourable means. An *instance* is the true means that one run draws, and
a *gap* is an arm's distance from the best mean.
"""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from tuner.core.arrays import Floats, Integers, Records
from tuner.core.compiling import called, inlined
from tuner.core.streams import Key, uniform
from tuner.problems.direction import Direction, oriented
from tuner.schema import Positive, Real, Schema, Whole

MOST_ARMS = 1_000_000

ArmCount = Annotated[Whole, Field(ge=2, le=MOST_ARMS)]


class Vary(Schema):
    """The changes to make to each instance of a problem."""

    # These means replace the ones that the problem would draw.
    means: list[Real] | None = None
    # For each of `means`, this says how many arms get that mean.
    repeats: list[Annotated[Whole, Field(ge=1)]] | None = None
    # If the problem's arms differ in their noise, the arm at this position in `means` (counted from
    # 1, with `repeats` written out) gets the rewards of the noisiest one.
    noisiest: Annotated[Whole, Field(ge=1)] | None = None
    # To reach this number of arms, arms other than the best are left out or copied at random.
    arms: ArmCount | None = None
    # Every gap is multiplied by this.
    gaps: Positive = 1.0
    # The second best arm is moved so that it has this gap.
    rival: Annotated[Real, Field(ge=0)] | None = None
    # This is added to all means.
    shift: Real = 0.0
    # Each reward's distance from its arm's mean is multiplied by this.
    noise: Positive = 1.0

    @model_validator(mode="after")
    def _has_arms(self) -> Self:
        if self.repeats and len(self.repeats) != len(self.means or ()):
            raise ValueError("needs as many `repeats` as `means`.")
        if self.means is not None and not 2 <= sum(self.repeats or [len(self.means)]) <= MOST_ARMS:
            raise ValueError(f"needs `means` for 2 to {MOST_ARMS:,} arms.")
        if self.noisiest and self.noisiest > len(self.listed("maximize")):
            raise ValueError("needs `means` for at least as many arms as `noisiest` says.")
        return self

    def listed(self, direction: Direction) -> Floats:
        """Return `means` with their `repeats` written out, converted so that larger is better."""
        return oriented(np.repeat(self.means or [], self.repeats or 1), direction)

    def signed_shift(self, direction: Direction) -> float:
        """Return `shift` as it applies to means that were converted so that larger is better."""
        return -self.shift if direction == "minimize" else self.shift

    def packed(self, direction: Direction, limits: tuple[float, float] | None) -> Floats:
        """Return the changes as the array that the compiled `vary_instance` takes.

        The changed means will be kept within `limits`. In the array, 0 for `arms` and −1 for
        `rival` mean no change.
        """
        shift = self.signed_shift(direction)
        rival = -1.0 if self.rival is None else self.rival
        return np.array(
            [self.arms or 0, self.gaps, rival, shift, *(limits or (-math.inf, math.inf))]
        )


@called
def vary_instance(changes: Floats, controls: Integers, key: Key, arm: Records, n: int) -> int:
    """Apply the `changes` to the first `n` records of `arm`, and return the new number of arms."""
    arms, gaps, rival, shift, lowest, highest = changes
    _swap(arm, 0, _best(arm, 0, n))
    if arms:
        n = _resize(controls, key, arm, n, int(arms))
    best = arm[0]["true_mean"]
    for i in range(1, n):
        arm[i]["true_mean"] = best - gaps * (best - arm[i]["true_mean"])
    if rival >= 0:
        arm[_best(arm, 1, n)]["true_mean"] = best - rival
    for i in range(n):
        arm[i]["true_mean"] = min(max(arm[i]["true_mean"] + shift, lowest), highest)
    return n


@inlined
def _resize(controls: Integers, key: Key, arm: Records, n: int, wanted: int) -> int:
    """Leave out or copy arms at random until there are `wanted`, keeping the best and the control.

    The best arm must already be in position 0.
    """
    kept = 1
    for i in range(1, n):
        for control in controls:
            if arm[i]["source"] == control:
                _swap(arm, 1, i)
                kept = 2
    for i in range(kept, wanted):
        if i < n:
            _swap(arm, i, i + int(uniform(key, i) * (n - i)))
        else:
            other = arm[1 + int(uniform(key, i) * (n - 1))]
            arm[i]["true_mean"], arm[i]["source"] = other["true_mean"], other["source"]
    return wanted


@inlined
def _best(arm: Records, start: int, stop: int) -> int:
    best = start
    for i in range(start + 1, stop):
        best = i if arm[i]["true_mean"] > arm[best]["true_mean"] else best
    return best


@inlined
def _swap(arm: Records, i: int, j: int) -> None:
    arm[i]["true_mean"], arm[j]["true_mean"] = arm[j]["true_mean"], arm[i]["true_mean"]
    arm[i]["source"], arm[j]["source"] = arm[j]["source"], arm[i]["source"]
