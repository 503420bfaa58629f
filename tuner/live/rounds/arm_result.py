"""What `tell_round` is told of one arm."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tuner.errors import InputError
from tuner.live.arguments import number

_FORMS = (
    '{"successes": 131, "trials": 3000}, {"count": 3000, "mean": 1.2, "sd": 8.5}, or a list of '
    "rewards"
)


@dataclass(frozen=True)
class ArmResult:
    count: float
    mean: float
    variance: float
    successes: float | None = None
    rewards: Sequence[float] | None = None

    def as_rows(self, shape: Sequence[str]) -> list[list[float]]:
        """For a log with the columns of that shape."""
        if [*shape] == ["reward"] and self.rewards is not None:
            return [[reward] for reward in self.rewards]
        known = {"count": self.count, "mean": self.mean, "variance": self.variance}
        known["sd"] = math.sqrt(self.variance)
        if self.successes is not None:
            known |= {"successes": self.successes, "trials": self.count, "success_rate": self.mean}
        if not known.keys() >= {*shape}:
            raise InputError(f"The log holds {' and '.join(shape)}. Give each arm's in that form.")
        return [[known[key] for key in shape]]


def read_result(arm: str, result: object) -> ArmResult:
    if isinstance(result, Mapping) and result.keys() == {"reward"}:
        result = result["reward"]
    if isinstance(result, Iterable) and not isinstance(result, Mapping | str):
        return _of_rewards([number(f"A reward of {arm}", reward) for reward in result])
    given = result if isinstance(result, Mapping) else {}
    x = {key: number(f"{key} of {arm}", value) for key, value in given.items()}
    for key in x.keys() & {"successes", "trials", "count"}:
        if x[key] < 0 or not x[key].is_integer():
            raise InputError(f"{key} of {arm} must be a whole number, 0 or more, not {x[key]:g}.")
    if x.keys() == {"successes", "trials"}:
        won, count = x["successes"], x["trials"]
        if won > count:
            raise InputError(f"{arm} has more successes than trials. Are the two swapped?")
        rate = won / max(count, 1)
        return ArmResult(count, rate, won * (1 - rate) / max(count - 1, 1), won)
    if x.keys() in ({"count", "mean", "sd"}, {"count", "mean", "variance"}):
        if (spread := x.get("sd", x.get("variance", 0))) < 0:
            raise InputError(f"The spread of {arm} is negative, which none can be.")
        variance = spread**2 if "sd" in x else spread
        return ArmResult(x["count"], x["mean"], variance if x["count"] > 1 else 0.0)
    raise InputError(f"The results of {arm} must look like {_FORMS}.")


def _of_rewards(rewards: list[float]) -> ArmResult:
    count, total = len(rewards), math.fsum(rewards)
    variance = float(np.var(rewards, ddof=1)) if count > 1 else 0.0
    return ArmResult(count, total / max(count, 1), variance, None, rewards)
