"""The points of a study's fronts: which are worth naming, and how each is exported."""

from collections.abc import Iterable, Iterator

from tuner.algorithms.parameters import Values
from tuner.shell import command
from tuner.study.other_points import LEAST_ACCURACY
from tuner.study.result import Result, of_entry
from tuner.views.verdict import Verdict

_LEVELS = (0.9, 0.95, 0.99)


def by_label(points: list[Result]) -> dict[str, list[Result]]:
    labels = dict.fromkeys(point.candidate.label for point in points)
    return {label: of_entry(label, points) for label in labels}


def cheapest_at_levels(verdict: Verdict, points: list[Result]) -> Iterator[tuple[float, str, str]]:
    """For each accuracy, the cheapest point that is all but sure to certify it, and its command."""
    if not verdict.is_finished or verdict.outcome == "vacuous":
        return
    for accuracy in _LEVELS:
        sure = (point for point in points if _surely(verdict, point) >= accuracy - 1e-12)
        if point := min(sure, key=lambda point: point.cost, default=None):
            cost = f"{verdict.words.cost(point.cost)} {verdict.words.units}"
            yield accuracy, f"{point.candidate.label}, {cost}", export_command(verdict, point)
        else:
            words = "no point is sure to pass, so this searches for one"
            yield accuracy, words, export_for(verdict, accuracy=accuracy)


def telling(verdict: Verdict, point: Result, points: Iterable[Result]) -> Values:
    """Its parameters, but for those that all points of its entry share."""
    same = [other.candidate.parameters for other in of_entry(point.candidate.label, points)]
    return {
        name: value
        for name, value in verdict.in_effect(point).items()
        if len(same) == 1 or any(other.get(name) != value for other in same)
    }


def export_command(verdict: Verdict, point: Result) -> str:
    """It gives this very point: certified, unless the study is unfinished or the point reckless."""
    if verdict.is_winner(point):
        return command("export", verdict.path)
    is_worth_a_test = verdict.is_finished and point.accuracy >= LEAST_ACCURACY
    if point.candidate.trial is not None and not is_worth_a_test:
        return command("export", verdict.path, trial=point.candidate.trial)
    return export_for(verdict, point=point.candidate.name)


def export_for(verdict: Verdict, **options: object) -> str:
    return command("export", verdict.path, **options, allow_code=bool(verdict.record.code) or None)


def _surely(verdict: Verdict, point: Result) -> float:
    """New runs give a bound of their own, which lies below the truth as this one does."""
    if verdict.is_winner(point):
        return verdict.target
    low, _ = point.worst.likely_accuracy(verdict.record.confidence)
    return low - (point.accuracy - low) / 2
