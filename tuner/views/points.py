"""The points of a study's fronts: which are worth naming, and how each is exported."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tuner.shell import command
from tuner.views.account import Account, Row

_LEVELS = (0.9, 0.95, 0.99)
_LEAST_TO_CERTIFY = 0.5


def is_winner(study: Account, point: Row) -> bool:
    best = study.best
    return best is not None and all(point[key] == best[key] for key in ("algorithm", "parameters"))


def by_label(points: Iterable[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for point in points:
        groups.setdefault(point["label"], []).append(point)
    return groups


def cheapest_at_levels(study: Account, points: list[Row]) -> Iterator[tuple[float, str, str]]:
    """For each accuracy, the cheapest point that is all but sure to certify it, and its command."""
    for accuracy in _LEVELS:
        sure = (point for point in points if _surely(study, point) >= accuracy - 1e-12)
        if point := min(sure, key=lambda point: point["cost"], default=None):
            cost = f"{study.words.cost(point['cost'])} {study.words.units}"
            yield accuracy, f"{point['label']}, {cost}", export_command(study, point)
        else:
            words = "no point is sure to pass, so this searches for one"
            yield accuracy, words, export_for(study, accuracy=accuracy)


def telling(point: Row, points: Iterable[Row]) -> Row:
    """Its parameters, but for those that all points of its entry share."""
    same = [other for other in points if other["label"] == point["label"]]
    return {
        name: value
        for name, value in point["in_effect"].items()
        if len(same) == 1 or any(other["parameters"].get(name) != value for other in same)
    }


def export_command(study: Account, point: Row) -> str:
    """It gives this very point: certified, unless the study is unfinished or the point reckless."""
    if is_winner(study, point):
        return command("export", Path(study.path))
    is_worth_a_test = study.is_finished and point["accuracy"] >= _LEAST_TO_CERTIFY
    if point["trial"] is not None and not is_worth_a_test:
        return command("export", Path(study.path), trial=point["trial"])
    return export_for(study, point=point["point"])


def export_for(study: Account, **options: object) -> str:
    return command("export", Path(study.path), **options, allow_code=bool(study.code) or None)


def _surely(study: Account, point: Row) -> float:
    """New runs give a bound of their own, which lies below the truth as this one does."""
    if is_winner(study, point):
        return study.target
    return float(point["likely_low"] - (point["accuracy"] - point["likely_low"]) / 2)
