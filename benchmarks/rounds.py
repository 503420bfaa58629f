"""Studies in rounds, on the spaces that `tune init` writes."""

import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import tuner
from benchmarks.common import Rows


def days_of_a_test() -> Rows:
    """Four arms with rates from 0.04 to 0.05, guarded. The last two rows try the ranges."""
    warnings.filterwarnings("ignore", "This test would take very long")
    for traffic, tolerance, control, target in [
        (6000, 0.002, None, 27),
        (6000, 0.005, "A", 16.5),
        (30_000, 0.005, "A", None),
        (750, 0.002, None, None),
    ]:
        options = {"per_round": traffic, "tolerance": tolerance, "control": control}
        with tempfile.TemporaryDirectory() as folder:
            study, seconds = _study(Path(folder, "space.yaml"), arms=4, rate=0.045, **options)
            yield options | {
                "control": control or "",
                "days": _cost(study) / traffic,
                "target": target,
                **{label: cost / traffic for label, cost in _rivals(study).items()},
                "seconds": seconds,
            }


def _study(space: Path, data: Path | None = None, **options: Any) -> tuple[tuner.Study, float]:
    tuner.init(data, output=space, **options)
    tuner.evaluate(space, runs=1)  # so that compiling is not timed
    start = time.perf_counter()
    return tuner.tune(space, out=space.with_suffix("")), time.perf_counter() - start


def _cost(study: tuner.Study) -> float:
    assert study.best, "Nothing was certified."
    return float(study.best["certificate"]["scenarios"][0]["mean_samples"])


def _rivals(study: tuner.Study) -> dict[str, float]:
    """Their costs at the winner's accuracy."""
    return dict(zip(study.rivals["label"], study.rivals["cost"], strict=True))
