"""A study as the Python API shows it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tuner.search.front import non_dominated
from tuner.search.record import Record
from tuner.search.result import Result

_POINT = ["trial", "label", "algorithm", "parameters", "cost", "accuracy", "accuracy_low", "runs"]


class Study:
    """What `tune` and `load_study` return. `path` is its folder."""

    def __init__(self, path: Path, record: Record, trials: list[Result]) -> None:
        self.path = path
        self._record = record
        self._trials = trials

    def __repr__(self) -> str:
        return f"<Study in {self.path}: {len(self._trials)} trials, certified={self.certified}>"

    @property
    def certified(self) -> bool:
        return self._record.winner is not None

    @property
    def best(self) -> dict[str, Any] | None:
        """The content of best.json, or None if nothing is certified."""
        return self._record.best()

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial, as the search measured it.

        `stopped` is "inaccurate" or "costly" for a trial whose race ended early. If that was
        before every scenario had a run, its cost and accuracy are missing.
        """
        stopped = pd.Series([trial.stopped for trial in self._trials], dtype=object)
        return self._points(self._trials).assign(stopped=stopped)

    @property
    def front(self) -> pd.DataFrame:
        """The Pareto front of cost against accuracy, cheapest first."""
        ending = self._record.ending
        if ending and ending.trials == len(self._trials):
            return self._points(ending.front).assign(stage="remeasured")
        front = non_dominated(self._trials, len(self._record.scenarios))
        return self._points(front).assign(stage="search")

    @property
    def baselines(self) -> pd.DataFrame:
        """Each searched algorithm at its published defaults: a measurement for each scenario."""
        record = self._record
        return pd.DataFrame([row for r in record.baselines for row in record.measurements(r)])

    def _points(self, results: Sequence[Result]) -> pd.DataFrame:
        rows = []
        for result in results:
            candidate = result.candidate
            row: list[object] = [
                candidate.trial,
                candidate.label,
                candidate.algorithm,
                dict(candidate.parameters),
            ]
            if len(result.tallies) == len(self._record.scenarios):
                row += [result.cost, result.accuracy, result.accuracy_low(self._record.confidence)]
            else:
                row += [None, None, None]
            rows.append([*row, result.runs])
        figures = dict.fromkeys(["cost", "accuracy", "accuracy_low"], float)
        return pd.DataFrame(rows, columns=_POINT).astype({"trial": "Int64", **figures})
