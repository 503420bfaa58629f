"""A study as the Python API shows it."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from tuner.api.accounts import account_of
from tuner.errors import InputError, suggest
from tuner.sampling import SETTINGS
from tuner.study.result import Result
from tuner.study.store.folder import Folder
from tuner.study.store.record import Record
from tuner.views.account import Account, Row
from tuner.views.verdict import verdict_of

if TYPE_CHECKING:
    from tuner.views.charts.common import Chart

_POINT = [
    "point",
    "trial",
    "label",
    "algorithm",
    "parameters",
    "cost",
    "accuracy",
    "accuracy_low",
    "runs",
]
_SAVING = ["saving", "saving_low", "saving_high"]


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
        trials = self._account().trials
        words = {k: pd.Series([t[k] for t in trials], dtype=object) for k in ("stopped", "cause")}
        return self._points(trials).assign(**words)

    @property
    def front(self) -> pd.DataFrame:
        """The Pareto front of cost against accuracy, cheapest first."""
        return self._points(self._account().front, "stage")

    @property
    def baselines(self) -> pd.DataFrame:
        """Each searched algorithm untuned: a measurement for each scenario."""
        return pd.DataFrame(
            {"label": baseline.point["label"], **row}
            for baseline in self._account().baselines
            for row in baseline.measurements
        )

    @property
    def rivals(self) -> pd.DataFrame:
        """The other entries, each tuned as the winner was: a row for each, the best first.

        `saving` is the share of its `cost` that the winner spares, with a 95% interval from
        `saving_low` to `saving_high`. They are missing for a rival that never became accurate
        enough. `is_level` says whether its accuracy is near the `winner_accuracy`.
        """
        verdict, rows = verdict_of(self._account()), []
        for rival in verdict.rivals:
            row = rival.point | {"winner_accuracy": (verdict.rule or {})["accuracy"]}
            if rival.interval:
                row |= zip(_SAVING, (rival.saving, *rival.interval), strict=True)
            rows.append(row | {"is_level": bool(rival.interval) and not rival.is_much_safer})
        return self._points(rows, "is_level", "winner_accuracy", *_SAVING)

    @property
    def stress(self) -> pd.DataFrame:
        """What `tuner.stress` last measured, or else the quick check at the study's end."""
        return pd.DataFrame(self._account().stress)

    @property
    def ablation(self) -> pd.DataFrame:
        """From the defaults to the winner, a `change` at a time, once `tuner.report` has run."""
        return pd.DataFrame(self._account().ablation)

    @property
    def importance(self) -> pd.DataFrame:
        """For the leading entry, each searched parameter's share in `cost` and in `accuracy`."""
        return pd.DataFrame(self._account().importance(), columns=["parameter", "cost", "accuracy"])

    def chart(self, name: str = "front") -> "Chart":
        """An Altair chart: front, history, stopping_times, stress, importance or ablation.

        After `tuner.front(study, all=True)` there is also fronts, with a curve for each entry.
        """
        from tuner.views.charts.study import CHARTS

        if name not in CHARTS:
            raise InputError(f"There is no chart {name}. {suggest(name, CHARTS)}")
        if (chart := CHARTS[name](self._account(), False)) is None:
            advice = " `tune front --all` traces them." if name == "fronts" else ""
            raise InputError(f"{self.path} has nothing to draw for {name} yet.{advice}")
        return chart

    def _account(self) -> Account:
        return account_of(self._folder, self._record, self._trials)

    def _points(self, rows: list[Row], *more: str) -> pd.DataFrame:
        columns = [*_POINT, *SETTINGS[self._record.setting].extra_columns, *more]
        figures = dict.fromkeys(["cost", "accuracy", "accuracy_low"], float)
        return pd.DataFrame(rows, columns=columns).astype({"trial": "Int64", **figures})


def describe(study: Study) -> Account:
    """The study as views take it."""
    return study._account()
