"""A space for an A/B/n test whose totals arrive in rounds."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tuner.core.rewards import BERNOULLI
from tuner.errors import InputError
from tuner.starter.pilot import Pilot
from tuner.starter.pointers import to_minimize
from tuner.starter.tolerance import fixed_design, rounded, share_of
from tuner.starter.wishes import Wishes, raised
from tuner.starter.writing import path_from, runs_for, written
from tuner.tables.pilot_rounds import PilotRounds
from tuner.tables.understanding import Understanding

_TOO_LONG, _BEARABLE = 365, 60  # rounds of a fixed design
_CERTIFICATION_WORK = 1.6e7  # in totals of one arm and round
_CAP, _SHORTEST_CAP = 10, 100  # in fixed designs, and in rounds


@dataclass(frozen=True)
class _Test:
    wishes: Wishes
    arms: int
    traffic: int  # a round's samples
    name: str  # of a round
    mean: float
    noise: float
    tolerance: float

    @property
    def length(self) -> float:
        """The rounds of a fixed design, which set the scale of all else."""
        each = fixed_design(self.arms, self.noise, self.tolerance, self.wishes)
        return each * self.arms / self.traffic

    def text(self, *doubts: str | None, **values: Any) -> str:
        if self.traffic < self.arms:
            raise InputError(
                f"A round of {self.traffic:,} samples is too small for {self.arms:,} arms. "
                "Give the samples of all arms together with --per-round."
            )
        cap = rounded(max(_CAP * self.length, _SHORTEST_CAP) * self.traffic, 2)
        return written(
            "ab_test",
            self.wishes,
            test=self,
            guard=self.wishes.guard is not False,
            tolerance=self.tolerance,
            share=share_of(self.mean, self.tolerance),
            length=math.ceil(self.length),
            max_samples=min(round(cap), 10**12),
            runs=runs_for(_CERTIFICATION_WORK / (self.length * self.arms + 1)),
            doubts=raised(*doubts, self._too_long(), self._too_coarse()),
            **values,
        )

    def _too_long(self) -> str | None:
        if self.length <= _TOO_LONG:
            return None
        bearable = rounded(self.tolerance * math.sqrt(self.length / _BEARABLE), 2)
        return (
            f"This test would take very long: about {rounded(self.length, 2):,.0f} {self.name}s "
            f"with an even split, and perhaps half of that with a tuned rule. For {_BEARABLE} with "
            f"an even split, it needs --tolerance {bearable:g}, or "
            f"{rounded(self.length / _BEARABLE, 2):,g} times the traffic."
        )

    def _too_coarse(self) -> str | None:
        if not 0 < self.mean < min(self.tolerance, self.noise):
            return None
        return (
            f"The tolerance is a difference of means, and {self.tolerance:g} is more than the mean "
            f"itself. For a lift of 10%, write --tolerance {rounded(self.mean / 10, 2):g}."
        )


def from_nothing(wishes: Wishes) -> str:
    rate = wishes.rate
    if not (wishes.arms and rate and wishes.per_round):
        raise InputError(
            "Without a pilot, an A/B/n test needs --arms, --rate and --per-round, and a choice "
            "among prompts needs --arms and --items."
        )
    wishes.check_arms(wishes.arms, wishes.arms)
    rarer = min(rate, 1 - rate)
    tolerance = wishes.tolerance or rounded(rarer / 10, 1)
    if tolerance >= 0.5:
        raise InputError("--tolerance is a difference of rates. For half a point, write 0.005.")
    # Rates within the tolerance of each other would leave nothing to decide.
    spread = max(rounded(rarer / 9, 1), tolerance * (1 if wishes.control else 2))
    low, high = (rounded(x, 9) for x in (max(rate - spread, 0), min(rate + spread, 1)))
    noisiest = min(max(0.5, low), high)
    noise = math.sqrt(noisiest * (1 - noisiest))
    test = _Test(wishes, wishes.arms, wishes.per_round, "day", rate, noise, tolerance)
    return test.text(path=None, low=low, high=high, prior=None, reason="a tenth of the rate")


def from_pilot(found: Understanding, wishes: Wishes, folder: Path, has_rounds: bool) -> str:
    """Without rounds of its own, the pilot gives only the means and the noise."""
    wishes.refuse(["rate"], "is for a test without a pilot. Remove it.")
    wishes.refuse(["items"], "is for scores by item. Name their column with --item.")
    rounds = PilotRounds(found.rows, str(found.columns.round)) if has_rounds else None
    pilot = Pilot(found, rounds.comparable if rounds else found.rows, wishes, has_rounds)
    source, mean, noise = pilot.source, pilot.mean, pilot.noise
    wishes.check_arms(wishes.arms or source.fewest_arms, wishes.arms or source.arms)
    if wishes.guard is False and not wishes.control:
        tolerance, reason, doubt = pilot.tolerance_below_the_gaps()
    else:  # the hard cases are tested anyway, and a pilot's gaps may be next to none
        level = pilot.rare_rate or abs(mean) or math.inf
        tolerance, doubt = wishes.tolerance or rounded(min(level / 10, noise / 15), 1), None
        reason = "a tenth of the mean" if level / 10 < noise / 15 else "a fifteenth of the noise"
    traffic = wishes.per_round or round(rounded(rounds.sizes.mean() if rounds else 0, 3))
    name = "round" if rounds and rounds.days is None else "day"
    test = _Test(wishes, wishes.arms or source.arms, traffic, name, mean, noise, tolerance)
    # Where most rewards are 0, the noise is known only after a few that are not.
    is_sparse = source.rewards != BERNOULLI and 0 < 2 * mean < noise
    return test.text(
        *found.doubts,
        to_minimize(pilot.measures, wishes),
        doubt,
        **pilot.account(),
        path=path_from(folder, found.rows.table.path),
        rounds=rounds,
        drift=rounds and rounds.weekday_factors(),
        prior=is_sparse and round(rounded(min(2 * (noise / mean) ** 2, 1000), 1)),
        reason=reason,
    )
