"""The commands that export the points of a study's front, for the terminal and the report.

The front lists the cheapest configuration that was found for each accuracy, and each of these is a
point. The study certifies at most one point, the winner. `tune export` can certify the others.
"""

import math
from collections.abc import Iterator

from tuner.shell import command
from tuner.verdict import Point, Verdict
from tuner.views.terminal import figure


def prices(verdict: Verdict) -> Iterator[tuple[float, str, str]]:
    """Yield some accuracies, each with what a certified rule costs and the command to get one."""
    for accuracy, cost in verdict.prices.items():
        export = simulating("export", verdict, accuracy=accuracy)
        if cost is None:
            yield accuracy, "the front has too few runs there to tell", export
            continue
        words = f"{figure(cost, verdict.words)} {verdict.words.units}"
        if verdict.is_certified and math.isclose(accuracy, verdict.target):
            yield accuracy, f"{words}, the winner", command("export", verdict.path)
        else:
            yield accuracy, f"about {words}", export


def export_command(verdict: Verdict, point: Point) -> str:
    """Return the command that exports exactly this point.

    For a point other than the winner, `tune export --point` certifies it first. That is impossible
    if the study is unfinished, or if the point is wrong more than half of the time. The command
    then uses `--trial`, which exports the trial that found the point, uncertified.
    """
    if point.is_winner:
        return command("export", verdict.path)
    if point.trial is not None and not (verdict.ending and point.is_testable):
        return command("export", verdict.path, trial=point.trial)
    return simulating("export", verdict, point=point.name)


def simulating(name: str, verdict: Verdict, **options: object) -> str:
    """Return the command `tune NAME` for this study, for a command that runs new simulations.

    It includes --allow-code if those would run the user's own code.
    """
    return command(name, verdict.path, **options, allow_code=verdict.origin.runs_code or None)
