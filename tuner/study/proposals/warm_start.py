"""Supplies a study's first trials: the user's `start` points, or the best of an earlier study.

The earlier study, which `--warm-start` names, may have had other ranges. So its configurations are
moved to the nearest values that the new ranges allow.

The space file may list configurations to try first under `start`. A *candidate* is a configuration
that the study considers. The *space* is the loaded space file.
"""

from collections.abc import Sequence

from tuner.algorithms.parameters import Value
from tuner.space import Space
from tuner.space.dimensions import Dimension, Range
from tuner.study.result import Candidate, Result, measured
from tuner.study.store.record import StudyRecord

_MOST = 12  # At most this many configurations are carried over.


def carried_over(space: Space, old: StudyRecord, trials: Sequence[Result]) -> list[Candidate]:
    """Return the candidates in `space` to try first, given an `old` study and its `trials`.

    The old winner comes first. Then come the points of the old front that are nearest to the new
    target accuracy, and then the cheapest of the old trials that were accurate enough.
    """
    front = old.ending.front if old.ending else []
    near = sorted(front, key=lambda result: abs(result.accuracy - space.target))[: _MOST // 2]
    ranked = sorted(measured(trials), key=lambda r: (-min(r.likely_low, old.target), r.cost))
    candidates: list[Candidate] = []
    for result in [*filter(None, [old.winner]), *near, *ranked]:
        for entry in space.entries.values():
            if entry.algorithm.name == result.candidate.algorithm and entry.searched:
                given = entry.configuration({}).parameters | result.candidate.parameters
                values = {name: _nearest(d, given[name]) for name, d in entry.searched.items()}
                candidate = Candidate.of(entry, entry.relevant(values))
                if candidate not in candidates and entry.allows(values):
                    candidates.append(candidate)
    return candidates[:_MOST]


def _nearest(dimension: Dimension, value: Value) -> Value:
    """Return the nearest value that `dimension` allows. For an unlisted choice, take the first."""
    if value in dimension:
        return value
    if isinstance(dimension, Range) and isinstance(value, int | float):
        return dimension.value(dimension.position(max(value, dimension.low)))
    return dimension.value(0)


def starting_points(space: Space) -> list[Candidate]:
    """Return the candidates that the space lists under `start`, without repeats."""
    points = [Candidate.of(e, values) for e in space.entries.values() for values in e.start]
    return [point for k, point in enumerate(points) if point not in points[:k]]
