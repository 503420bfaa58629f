"""The text of a first space file."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from tuner.core.rewards import BERNOULLI
from tuner.problems.distribution import Distribution
from tuner.problems.problem import Terms
from tuner.problems.recorded import Recorded
from tuner.schema import Mistake
from tuner.space.document import Document
from tuner.templates import render

_RARE = 0.2  # below this rate, first pulls are often all zeros
_MOST_ARMS_TO_SCAN = 200
_CERTIFICATION_WORK = 6e8  # in pulls


def starter() -> str:
    return render("starter/starter.yaml.jinja")


def for_pilot(path: Path, columns: dict[str, Any], tolerance: float | None, folder: Path) -> str:
    """A space file that is to lie in `folder`."""
    keys = {"family": "data", "path": str(path), "uncertainty": False, **columns}
    with Document("The pilot", None, {}).pointing_at_mistakes():
        if tolerance is not None and not 0 < tolerance < 1e15:
            raise Mistake(("tolerance",), f"must be above 0, not {tolerance}.")
        source = Recorded.read(keys).distribution(Terms())

    noise, rate = source.reward_deviation, _rare_rate(source)
    chosen = tolerance or _rounded(min(noise / 15, (rate or math.inf) / 10), 1)
    per_arm = max((noise / chosen) ** 2, 10)  # the pulls that bring an arm's error down to that
    runs = _CERTIFICATION_WORK / (2 * per_arm * source.arms)
    return render(
        "starter/pilot.yaml.jinja",
        quoted=lambda value: json.dumps(value, ensure_ascii=not str(value).isprintable()),
        path=Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix(),
        columns=columns,
        arms=source.arms,
        means=(
            _rounded(source.population.means.min(), 3),
            _rounded(source.population.means.max(), 3),
        ),
        sigma=_rounded(noise, 2),
        rate=rate and _rounded(rate, 2),
        warmup=rate and round(_rounded(3 / rate, 2)),
        tolerance=chosen,
        is_tolerance_given=tolerance is not None,
        max_samples=min(round(_rounded(100 * per_arm * source.arms, 1)), 10**12),
        runs=round(_rounded(min(max(runs, 1000), 20_000), 1)),
        per_arm=round(_rounded(per_arm, 1)),
        can_scan=source.arms <= _MOST_ARMS_TO_SCAN,
    )


def _rare_rate(source: Distribution) -> float | None:
    """The rate of the rarer outcome, if rewards are 0 or 1 and it is rare."""
    rate = 0.5 - math.sqrt(max(0.25 - source.reward_deviation**2, 0))
    return rate if source.rewards == BERNOULLI and rate < _RARE else None


def _rounded(value: float | np.floating[Any], digits: int) -> float:
    return float(f"{value:.{digits}g}")
