"""Rules for shared items, played through `Experiment` with random numbers of their own.

python -m benchmarks.live_rounds TABLE.csv plays on a table with the columns candidate, item and
score, or with item and a column for each candidate.
"""

import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import tuner
from benchmarks.common import Rows
from tuner.core.arrays import Floats
from tuner.space.loading import bundled_folder

Config = dict[str, Any]

_RACES, _CANDIDATES = 1000, 30


def play_items(config: Config, table: Floats, rng: np.random.Generator) -> dict[str, float]:
    """On candidates drawn from `table`. The intervals are those at the end."""
    scores = table[rng.choice(len(table), min(_CANDIDATES, len(table)), replace=False)]
    calls, cells = [], scores.tolist()

    def score(arm: int, item: int) -> float:
        calls.append((arm, item))
        return float(cells[arm][item])

    arms: Any = range(len(scores))
    experiment = tuner.Experiment(
        config, arms=arms, items=range(scores.shape[1]), seed=int(rng.integers(2**32))
    )
    state = experiment.run(score, progress=False)
    means = {str(arm): mean for arm, mean in enumerate(scores.mean(axis=1))}
    return {
        "accuracy": means[state["best"]] >= max(means.values()) - config["tolerance"] - 1e-9,
        "coverage": _covers(state, means),
        "calls": len(calls),
    }


def made_up_table(rng: np.random.Generator, arms: int, items: int) -> Floats:
    """0/1 scores, on items that are sorted from the hardest."""
    ease = np.sort(rng.normal(0.8, 1.2, items))
    return 1.0 * (ease + rng.normal(0, 0.15, (arms, 1)) + rng.normal(size=(arms, items)) > 0)


def on_shared_items(path: Path | None = None) -> Rows:
    """prompts.yaml's search on a table of scores, through run, beside its certificate."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        if path is None:
            path, table = Path(folder, "table.csv"), pd.DataFrame(made_up_table(rng, 100, 300))
            table.rename_axis(index="candidate", columns="item").stack().rename("score").to_csv(
                path
            )
        frame, columns = pd.read_csv(path, index_col="item"), {"item": "item"}
        if "candidate" in frame:
            columns |= {"arm": "candidate", "reward": "score"}
            frame = frame.pivot_table("score", "item", "candidate")
        problem = {"family": "scores", "path": str(path.resolve()), "arms": _CANDIDATES, **columns}
        config = _tuned(_bundled("prompts.yaml") | {"problems": [problem]})
    certified = config["certificate"]["scenarios"][0]
    yield {
        "by": "certificate",
        "accuracy": certified["accuracy"],
        "calls": certified["mean_samples"],
    }
    runs = pd.DataFrame([play_items(config, frame.to_numpy().T, rng) for _ in range(_RACES)])
    yield {"by": "run", **runs.mean().to_dict()}
    yield {"by": "its standard error", **runs.astype(float).sem().to_dict()}


def _covers(state: Config, truth: Mapping[str, float]) -> bool:
    return all(
        row["low"] - 1e-9 <= truth[row["arm"]] - truth[state["reference"]] <= row["high"] + 1e-9
        for row in state["estimates"]
    )


def _bundled(name: str) -> Config:
    space: Config = YAML(typ="safe").load(bundled_folder() / name)
    return space


def _tuned(space: Config) -> Config:
    with tempfile.TemporaryDirectory() as folder:
        best = tuner.tune(space, out=Path(folder, "study")).best
    assert best
    return best


if __name__ == "__main__":
    print(pd.DataFrame(on_shared_items(Path(sys.argv[1]))).to_string(index=False))
