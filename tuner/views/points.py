"""The points of a study's fronts: which are worth naming, and how each is exported."""

import math
import shlex
from collections.abc import Iterable

from tuner.views.account import Account, Row

LEVELS = (0.9, 0.95, 0.99)

_LEAST_TO_CERTIFY = 0.5


def is_winner(study: Account, point: Row) -> bool:
    best = study.best
    return best is not None and all(point[key] == best[key] for key in ("algorithm", "parameters"))


def by_label(points: Iterable[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for point in points:
        groups.setdefault(point["label"], []).append(point)
    return groups


def cheapest_at_levels(study: Account, points: list[Row]) -> dict[float, Row | None]:
    """By measured accuracy. At the target, the winner speaks for its entry: it is certified."""
    winner = next((point for point in points if is_winner(study, point)), None)

    def cheapest(accuracy: float) -> Row | None:
        enough = (point for point in points if point["accuracy"] >= accuracy)
        point = min(enough, key=lambda point: point["cost"], default=None)
        is_its_entry = point and winner and point["label"] == winner["label"]
        return winner if is_its_entry and math.isclose(accuracy, study.target) else point

    return {accuracy: cheapest(accuracy) for accuracy in LEVELS}


def telling(point: Row, points: Iterable[Row]) -> Row:
    """Its parameters, but for those that all points of its entry share."""
    same = [other for other in points if other["label"] == point["label"]]
    return {
        name: value
        for name, value in point["in_effect"].items()
        if len(same) == 1 or any(other["parameters"].get(name) != value for other in same)
    }


def export_command(study: Account, point: Row, wanted: float | None = None) -> str:
    """It certifies the point's entry at the `wanted` accuracy, or else near the point's own."""
    words = ["tune", "export", study.path_in_commands]
    if is_winner(study, point):
        return shlex.join(words)
    everything = [*study.front, *study.fronts]
    # A certificate needs a margin, so asking for a little less leads back to the point.
    wanted = wanted or (point["accuracy"] + point["likely_low"]) / 2
    accuracy = _certifiable(wanted, by_label(everything)[point["label"]])
    if point["trial"] is not None and (not study.is_finished or accuracy < _LEAST_TO_CERTIFY):
        return shlex.join([*words, "--trial", str(point["trial"])])
    words += [
        "--algorithm",
        point["label"],
        "--accuracy",
        f"{max(accuracy, _LEAST_TO_CERTIFY):.10g}",
    ]
    return shlex.join(words + ["--allow-code"] * bool(study.code))


def _certifiable(wanted: float, points: list[Row]) -> float:
    """`wanted`, or less if none of the points is all but sure to pass that on new seeds."""
    highest = max(p["likely_low"] - (p["accuracy"] - p["likely_low"]) for p in points)
    error = 1 - min(wanted, highest)
    scale = 10.0 ** max(1 - math.floor(math.log10(error)), 3)  # two digits of a small error
    return round(1 - math.ceil(round(error * scale, 6)) / scale, 12)
