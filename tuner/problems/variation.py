"""A problem's `vary`: changes to one thing about its instances, which leave the rest as it is."""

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
    means: list[Real] | None = None  # in place of the drawn ones
    repeats: list[Annotated[Whole, Field(ge=1)]] | None = None  # of each of those
    noisiest: Annotated[Whole, Field(ge=1)] | None = None  # the arm, from 1, with the most noise
    arms: ArmCount | None = None  # the best stays; others are left out at random, or copied
    gaps: Positive = 1.0  # multiplies each gap to the best
    rival: Annotated[Real, Field(ge=0)] | None = None  # the gap of the second best
    shift: Real = 0.0  # is added to all means
    noise: Positive = 1.0  # multiplies each reward's distance from its arm's mean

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
        """`means` in full, as a rule sees them."""
        return oriented(np.repeat(self.means or [], self.repeats or 1), direction)

    def signed_shift(self, direction: Direction) -> float:
        return -self.shift if direction == "minimize" else self.shift

    def packed(self, direction: Direction, limits: tuple[float, float] | None) -> Floats:
        """As `vary_instance` takes it. Means are kept within `limits`."""
        shift = self.signed_shift(direction)
        rival = -1.0 if self.rival is None else self.rival
        return np.array(
            [self.arms or 0, self.gaps, rival, shift, *(limits or (-math.inf, math.inf))]
        )


@called
def vary_instance(changes: Floats, controls: Integers, key: Key, arm: Records, n: int) -> int:
    """Change the first `n` of `arm`, and return how many there are then."""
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
