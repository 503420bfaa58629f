"""Whether an export is the one that a plan has seen: grown, revised, or of another test."""

import math

import numpy as np

from tuner.live.ab.export import Export
from tuner.live.ab.metric import DENOMINATOR, RESULT
from tuner.live.ab.plan import Advice
from tuner.sampling.rounds.feed import COUNT, MEAN
from tuner.tables.timeline import is_date

_MOST_ROUNDS = 14  # that a plan remembers one by one
_REVISED = 0.1  # standard deviations of a count; in another test, 9 in 10 differ by more


def sums_of(export: Export, rounds: int) -> dict[str, float]:
    """By arm, of each column that advice rests on."""
    columns = {"": export.totals[..., COUNT] * export.totals[..., MEAN]}
    columns |= {f": {name}": metric.sums(RESULT) for name, metric in export.guarded.items()}
    if export.options.per:
        columns[f": per {export.options.per}"] = export.metric.sums(DENOMINATOR)
    return {
        arm + column: float(sums[:rounds, place].sum())
        for column, sums in columns.items()
        for arm, place in export.setup.places.items()
    }


def first_rounds(export: Export, rounds: int) -> dict[str, list[tuple[float, float]]]:
    """Without the last, which may still have been under way."""
    totals = export.totals[:rounds][:-1][:_MOST_ROUNDS].tolist()
    return {
        arm: [(day[place][COUNT], day[place][COUNT] * day[place][MEAN]) for day in totals]
        for arm, place in export.setup.places.items()
    }


def has_changed(export: Export, advice: Advice) -> bool:
    sums = sums_of(export, advice.rounds).items()
    return not all(math.isclose(x, advice.sums.get(key, x), rel_tol=1e-6) for key, x in sums)


def is_of_another_test(export: Export, advice: Advice) -> bool:
    """Late results come from the same visitors, whose numbers tell a test from any other."""
    if not (arms := [arm for arm in export.setup.arms if advice.first_rounds.get(arm)]):
        return False
    today = first_rounds(export, advice.rounds)
    before, now = (np.array([seen[arm] for arm in arms]) for seen in (advice.first_rounds, today))
    is_same = np.isclose(now, before)
    if is_same.all(axis=(1, 2)).any():  # a whole arm is as it was
        return False
    counts, more = (x[before[..., 0] > 0, 0] for x in (before, now - before))
    # The first date is the same, so rows that were only added, or only removed, are a revision.
    if is_date(export.labels[0]) and not more.min() < 0 < more.max():
        return False
    if np.ptp(counts) or more.any():
        return bool(np.median(abs(more) / np.sqrt(counts)) > _REVISED)
    return bool(np.any((now < before) & ~is_same))  # counts that were fixed tell nothing
