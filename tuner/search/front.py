"""Stage 4: the Pareto front of cost against accuracy.

Points that are picked for looking good have been lucky. So the points are fixed first, and then
measured on new seeds, and those figures are shown as they come.
"""

import math
from collections.abc import Sequence

from tuner.progress import Progress
from tuner.search.budgeted import measure_within
from tuner.search.result import Result
from tuner.simulation.runner import Simulator
from tuner.space import Space

_SCREEN_WORK, _SCREEN_SHARE = 8_000_000, 0.02
_FINAL_WORK, _FINAL_SHARE = 25_000_000, 0.1
_LEAST_ACCURACY = 0.5


def non_dominated(results: Sequence[Result], scenarios: int) -> list[Result]:
    """Cheapest first, those that are more accurate than every cheaper one.

    A result that did not reach every scenario has no accuracy to compare, and one with a handful
    of runs must not shut out the well measured.
    """
    whole = [result for result in results if len(result.tallies) == scenarios]
    front: list[Result] = []
    for result in sorted(whole, key=lambda result: (result.cost, -result.accuracy)):
        if not front or (
            result.accuracy > front[-1].accuracy
            and result.accuracy_low(0.9) > front[-1].accuracy_low(0.9)
        ):
            front.append(result)
    return front


def trace_front(
    space: Space,
    simulator: Simulator,
    results: Sequence[Result],
    winner: Result | None,
    progress: Progress,
) -> list[Result]:
    """A well-spread front from `results`, measured anew. The winner keeps its certified figures."""
    advance = progress("Tracing the front", 2)

    def remeasure(points: list[Result], stage: str, work: float, share: float) -> list[Result]:
        measured = []
        for point in points:
            measured.append(measure_within(space, simulator, point.candidate, stage, work, share))
            advance(1 / len(points), "")
        return measured

    promising = _spread(_promising(results), spacing=0.025)
    screened = remeasure(promising, "front screen", _SCREEN_WORK, _SCREEN_SHARE)
    anchors = [winner] if winner else []
    others = [r for r in screened if not any(r.candidate.same_as(a.candidate) for a in anchors)]
    best = non_dominated([*others, *anchors], len(space.scenarios))
    points = _spread(best, spacing=0.05, taken=anchors)
    final = remeasure(points, "front", _FINAL_WORK, _FINAL_SHARE)
    return sorted([*final, *anchors], key=lambda result: result.cost)


def _promising(results: Sequence[Result]) -> list[Result]:
    """Cheapest first, those that may be more accurate than every cheaper one."""
    reached = max(len(result.tallies) for result in results)
    front = non_dominated(results, reached)
    passed_over = [r for r in results if r.stopped == "costly" and r.cost > front[-1].cost]
    # Racing drops safe candidates early, so the accurate end must be sought among the dropped.
    safe = [r for r in passed_over if r.accuracy == 1]
    return [*front, *sorted(safe, key=lambda result: result.cost)[:1]]


def _spread(front: Sequence[Result], spacing: float, taken: Sequence[Result] = ()) -> list[Result]:
    """Points at least `spacing` apart in √error, the scale on which all are equally noisy."""
    useful = [result for result in front if result.accuracy >= _LEAST_ACCURACY] or front[-1:]
    kept = list(taken)
    for result in reversed(useful):
        error = math.sqrt(1 - result.accuracy)
        if all(abs(error - math.sqrt(1 - other.accuracy)) >= spacing for other in kept):
            kept.append(result)
    return kept[len(taken) :]
