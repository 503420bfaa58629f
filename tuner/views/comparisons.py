"""The winner against a tuned rival, or an untuned default."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

from tuner.study.result import Result
from tuner.study.store.record import Rival
from tuner.views.cases import Case

_DEVIATIONS = 1.96  # of a 95% interval
_MUCH_SAFER = 2.2  # as a ratio of error rates


@dataclass(frozen=True)
class Comparison:
    point: Result  # the other rule's
    standing: str  # "dearer", "level" or "cheaper"; or why there is no saving to measure
    saving: float | None = None  # as a share of the other's cost
    interval: tuple[float, float] | None = None  # a rival has one
    is_much_safer: bool = False

    @property
    def label(self) -> str:
        return self.point.candidate.label

    @property
    def is_even_split(self) -> bool:
        return self.point.candidate.algorithm == "even_split"


def with_rival(winner: Result, rival: Rival) -> Comparison:
    other = dataclasses.replace(rival.result, cost=rival.cost)
    if any(tally.capped == tally.runs for tally in other.tallies.values()):
        return Comparison(other, "did not finish")
    if not rival.is_accurate:  # it may be as cheap as it likes
        return Comparison(other, "less accurate")
    ratio, doubt = winner.cost / other.cost, math.exp(_DEVIATIONS * rival.relative_error)
    low, high = 1 - ratio * doubt, 1 - ratio / doubt
    standing = "dearer" if low > 0 else "cheaper" if high < 0 else "level"
    is_much_safer = 1 - winner.accuracy > _MUCH_SAFER * (1 - other.accuracy)
    return Comparison(other, standing, 1 - ratio, (low, high), is_much_safer)


def with_default(
    winner: Result | None, default: Result, cases: Sequence[Case], target: float
) -> Comparison:
    """`cases` are the default's."""
    worst = min(cases, key=lambda case: case.accuracy)
    if worst.accuracy >= target:
        standing = "passes" if all(case.low >= target for case in cases) else "probably passes"
        return Comparison(default, standing, 1 - winner.cost / default.cost if winner else None)
    if worst.did_not_finish:
        return Comparison(default, "did not finish")
    if worst.fails_by_the_cap:
        return Comparison(default, f"did not finish {worst.capped / worst.runs:.0%} of runs")
    is_sure = any(case.high < target for case in cases)
    return Comparison(default, "fails" if is_sure else "probably fails")
