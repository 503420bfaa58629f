"""A study as the Python API shows it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from tuner.errors import InputError, suggest
from tuner.search.folder import Folder
from tuner.search.front import non_dominated
from tuner.search.importance import importance
from tuner.search.record import Record
from tuner.search.result import Result

if TYPE_CHECKING:
    from tuner.views.charts.common import Chart

_POINT = ["trial", "label", "algorithm", "parameters", "cost", "accuracy", "accuracy_low", "runs"]


class Study:
    """What `tune` and `load_study` return. `path` is its folder."""

    def __init__(self, folder: Folder, record: Record, trials: list[Result]) -> None:
        self.path = folder.path
        self._folder = folder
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
        before every scenario had a run, its cost and accuracy are missing. A trial that raised an
        error is "failed", with its `cause`.
        """
        return self._points(self._trials).assign(
            stopped=pd.Series([trial.stopped for trial in self._trials], dtype=object),
            cause=pd.Series([trial.cause for trial in self._trials], dtype=object),
        )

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
        """Each searched algorithm untuned: a measurement for each scenario."""
        return pd.DataFrame(
            {"label": result.candidate.label, **row}
            for result in self._record.baselines
            for row in self._record.measurements(result)
        )

    @property
    def stress(self) -> pd.DataFrame:
        """What `tuner.stress` last measured, or else the quick check at the study's end."""
        record = self._record
        rows = self._folder.read_finding("stress", record.winner)
        return pd.DataFrame(rows or (record.ending.stress if record.ending else []))

    @property
    def ablation(self) -> pd.DataFrame:
        """From the defaults to the winner, a `change` at a time, once `tuner.report` has run."""
        return pd.DataFrame(self._folder.read_finding("ablation", self._record.winner) or [])

    @property
    def importance(self) -> pd.DataFrame:
        """For the leading entry, each searched parameter's share in `cost` and in `accuracy`."""
        rows = importance(self._record, self._trials)
        return pd.DataFrame(rows, columns=["parameter", "cost", "accuracy"])

    def chart(self, name: str = "front") -> "Chart":
        """An Altair chart: front, history, stopping_times, stress, importance or ablation."""
        from tuner.views.charts.study import CHARTS

        if name not in CHARTS:
            raise InputError(f"There is no chart {name}. {suggest(name, CHARTS)}")
        if (chart := CHARTS[name](self)) is None:
            raise InputError(f"{self.path} has nothing to draw for {name} yet.")
        return chart

    def _points(self, results: Sequence[Result]) -> pd.DataFrame:
        rows = []
        for result in results:
            candidate = result.candidate
            row: dict[str, object] = {
                "trial": candidate.trial,
                "label": candidate.label,
                "algorithm": candidate.algorithm,
                "parameters": dict(candidate.parameters),
                "runs": result.runs if result.tallies else 0,
            }
            if len(result.tallies) == len(self._record.scenarios):
                low = result.accuracy_low(self._record.confidence)
                row |= {"cost": result.cost, "accuracy": result.accuracy, "accuracy_low": low}
                row["mean_regret"] = result.tallies[result.worst_scenario].mean_regret
            rows.append(row)
        columns = [*_POINT, *["mean_regret"] * self._record.is_contextual]
        figures = dict.fromkeys(["cost", "accuracy", "accuracy_low"], float)
        return pd.DataFrame(rows, columns=columns).astype({"trial": "Int64", **figures})
