"""The text of a first space file."""

import math
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tuner.core.rewards import BERNOULLI
from tuner.errors import InputError, InputWarning
from tuner.problems.direction import Direction, oriented
from tuner.problems.distribution import Distribution
from tuner.problems.problem import Terms
from tuner.problems.recorded import Recorded
from tuner.schema import Mistake
from tuner.starter.account import arms_table, printable, quoted, row_meaning
from tuner.starter.tolerance import Experiment, choose, doubt, rounded
from tuner.tables.columns import Columns
from tuner.tables.shapes import Rows, numbered
from tuner.tables.understanding import Understanding
from tuner.tables.vocabulary import SMALLER_IS_BETTER, suggests
from tuner.templates import render

_RARE = 0.2  # below this rate, first pulls are often all zeros
_MOST_ARMS_TO_SCAN = 200
_CERTIFICATION_WORK = 6e8  # in pulls


@dataclass(frozen=True)
class Wishes:
    tolerance: float | None
    direction: Direction
    guard: bool


def starter(wishes: Wishes) -> str:
    return render("starter/starter.yaml.jinja", wishes=wishes)


def for_pilot(pilot: Understanding, wishes: Wishes, folder: Path) -> str:
    """A space file that is to lie in `folder`. Its doubts are also raised as warnings."""
    path, columns = pilot.rows.table.path, pilot.columns
    keys = columns.model_dump(exclude_none=True, exclude=set() if columns.cumulative else {"round"})
    try:
        problem = Recorded.read({"family": "data", "path": str(path), "uncertainty": False, **keys})
        source = problem.distribution_of(pilot.rows, Terms(direction=wishes.direction))
    except Mistake as mistake:
        raise InputError(f"{path} {mistake.message}") from None

    noise, rate = source.reward_deviation, _rare_rate(source)
    experiments = list(_experiments(pilot.rows, wishes.direction, noise))
    own_choice, reason = choose(experiments, noise, rate)
    tolerance = wishes.tolerance or own_choice
    hints = _direction_hint(columns, wishes), doubt(experiments, tolerance, own_choice)
    doubts = [*pilot.doubts, *filter(None, hints)]
    for message in doubts:
        warnings.warn(message, InputWarning, stacklevel=3)

    mean = abs(pilot.rows.amounts.total.sum() / pilot.rows.amounts.size.sum())
    per_arm = max((noise / tolerance) ** 2, 10)  # the pulls that bring an arm's error down to that
    runs = _CERTIFICATION_WORK / (2 * per_arm * source.arms)
    return render(
        "starter/pilot.yaml.jinja",
        quoted=quoted,
        printable=printable,
        path=Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix(),
        pilot=pilot,
        wishes=wishes,
        columns=keys,
        table=arms_table(pilot.rows, wishes.direction),
        row_meaning=row_meaning(columns),
        is_added_up=columns.is_totalled
        and not columns.cumulative
        and len(source.population.means) < len(pilot.rows.arms),
        doubts=doubts,
        arms=source.arms,
        sigma=rounded(noise, 2),
        rate=rate and rounded(rate, 2),
        warmup=rate and round(rounded(3 / rate, 2)),
        tolerance=tolerance,
        share=f" ({rounded(100 * tolerance / mean, 2):g}% of the mean)" if mean else "",
        reason=reason,
        max_samples=min(round(rounded(100 * per_arm * source.arms, 1)), 10**12),
        runs=round(rounded(min(max(runs, 1000), 20_000), 1)),
        per_arm=min(round(rounded(per_arm, 1)), 10**10),
        can_scan=source.arms <= _MOST_ARMS_TO_SCAN,
    )


def _experiments(rows: Rows, direction: Direction, noise: float) -> Iterator[Experiment]:
    keys, amounts = rows.by_arm()
    means, groups = oriented(amounts.mean, direction), numbered([group for group, _ in keys])[1]
    for places in np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1]):
        yield Experiment.of(means[places], amounts.size[places], noise)


def _direction_hint(columns: Columns, wishes: Wishes) -> str | None:
    measure = columns.reward or columns.successes or columns.success_rate or columns.mean
    names = [measure] if measure else columns.rewards or []
    name = next((name for name in names if suggests(name, SMALLER_IS_BETTER)), None)
    if not name or wishes.direction == "minimize":
        return None
    return f"The arm with the largest {name!r} will win. If smaller is better, add --minimize."


def _rare_rate(source: Distribution) -> float | None:
    """The rate of the rarer outcome, if rewards are 0 or 1 and it is rare."""
    rate = 0.5 - math.sqrt(max(0.25 - source.reward_deviation**2, 0))
    return rate if source.rewards == BERNOULLI and rate < _RARE else None
