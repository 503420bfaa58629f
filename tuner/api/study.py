"""Provides the class `Study` and `tuner.load_study`, through which Python code reads a study.

A study is one search for the cheapest accurate rule, with its certificate, stored in a folder. Each
configuration that the search tried is a trial. The other modules of `tuner.api` use the private
attributes of a `Study` too.
"""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import optuna
import pandas as pd

from tuner.api.options import SharedOptions
from tuner.errors import InputError, suggest
from tuner.progress import Progress
from tuner.sampling import SETTINGS
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.describing.cases import checks_of
from tuner.study.describing.findings import Findings
from tuner.study.result import Result
from tuner.study.running import one_blas_thread
from tuner.study.store.folder import Folder
from tuner.study.store.record import StudyRecord
from tuner.study.store.trials import open_study
from tuner.verdict import Verdict
from tuner.views import notebook
from tuner.views.simulator import wording_of

if TYPE_CHECKING:
    from tuner.views.charts.common import Chart

# This pattern selects the columns of a frame that go into a CSV file. The CSV writer already
# spreads the dicts in `parameters` over a column for each key, so the `params_` columns would
# repeat those.
NOT_A_PARAMETER = "^(?!params_)"

_NAMES = ["point", "trial", "label", "algorithm", "parameters"]
_FIGURES = ["cost", "accuracy", "accuracy_low"]


class Study:
    """A study is what `tune` and `load_study` return. Printing it shows its answer.

    `path` is its folder. `verdict` has every fact as typed records, and the tables are also pandas
    frames. As in Optuna, a frame of configurations has a column `params_NAME` for each searched
    parameter. The *winner* is the cheapest configuration that was certified.
    """

    def __init__(self, folder: Folder, record: StudyRecord, trials: list[Result]) -> None:
        self.path = folder.path
        self._folder = folder
        self._record = record
        self._trials = trials

    def __repr__(self) -> str:
        return notebook.as_text(wording_of(describe(self)))

    def _repr_html_(self) -> str:
        return notebook.as_html(wording_of(describe(self)))

    @property
    def verdict(self) -> Verdict:
        """Return every fact that the summary, the report and the charts show."""
        with one_blas_thread():  # More threads would only slow the small fit for `importance`.
            return self._findings.verdict()

    @property
    def certified(self) -> bool:
        """Say whether a rule was certified.

        This is False if the problems were so easy that a random pick would almost have passed too.
        """
        return self._findings.is_certified

    @property
    def best(self) -> dict[str, Any] | None:
        """Return the winner and its certificate as best.json has them, or None if there is none."""
        return self._record.best()

    @property
    def best_params(self) -> dict[str, Any] | None:
        """Return the winner's parameters, or None if there is no winner."""
        return dict(winner.candidate.parameters) if (winner := self._record.winner) else None

    @property
    def optuna(self) -> optuna.Study:
        """Return the search as an Optuna study. The trial that Optuna calls best is not certified.

        A trial that you add with `enqueue_trial` is run when the study resumes, even if it already
        has all its trials. Parameters that you leave out are taken from the best trial. A trial
        that lies outside the space, or has been run already, is marked as failed, with a warning.

        Without this package, open the same study with `optuna.load_study(study_name="tune",
        storage="sqlite:///DIR/study.db")`.
        """
        if not self._folder.database.exists():
            raise InputError(
                f"{self._folder.database} is missing. Resume the study, or restore it."
            )
        return open_study(self._folder.database)

    @property
    def trials(self) -> pd.DataFrame:
        """Return a row for each trial, with the figures that the search measured.

        `stopped` is "inaccurate" or "costly" for a trial that was given up early. If that was
        before every scenario had a run, its cost and accuracy are missing. A trial that raised an
        error is "failed", with its `cause`.
        """
        endings = {
            key: pd.Series([getattr(trial, key) for trial in self._trials], dtype=object)
            for key in ("stopped", "cause")
        }
        return self._points(self._trials).assign(**endings)

    @property
    def front(self) -> pd.DataFrame:
        """Return the Pareto front: the cheapest configuration for each accuracy, cheapest first."""
        return self._front(self._findings.front)

    @property
    def baselines(self) -> pd.DataFrame:
        """Return a row for each scenario and each searched algorithm, at its default parameters."""
        return pd.DataFrame(
            {"label": baseline.candidate.label, **row}
            for baseline in self._findings.baselines
            for row in self._record.measurements(baseline)
        )

    @property
    def rivals(self) -> pd.DataFrame:
        """Return a row for each other rule under `search`, tuned as the winner was, the best first.

        `saving` is the share of the rival's `cost` that the winner saves, with a 95% interval from
        `saving_low` to `saving_high`. These are missing for a rival that never became accurate
        enough. `is_level` says that the interval includes 0, so that neither rule is shown to be
        cheaper. A cheap rule may just be less accurate, so compare `accuracy` and
        `winner_accuracy`.
        """
        findings = self._findings
        rivals = [comparison for _, comparison in findings.rivals]
        frame = self._points([result for result, _ in findings.rivals]).assign(
            is_level=pd.Series([rival.standing == "level" for rival in rivals], dtype=bool),
            winner_accuracy=findings.rule.accuracy if findings.rule else None,
        )
        savings = [(rival.saving, *(rival.interval or (None, None))) for rival in rivals]
        return frame.join(
            pd.DataFrame(savings, columns=["saving", "saving_low", "saving_high"], dtype=float)
        )

    @property
    def stress(self) -> pd.DataFrame:
        """Return what `tuner.stress` measured, or else the quick stress test at the study's end."""
        return pd.DataFrame(self._findings.stress)

    @property
    def ablation(self) -> pd.DataFrame:
        """Return the steps that lead from the default parameters to the winner's.

        Each step sets one more `parameter` to its tuned value, and has the resulting cost and
        accuracy. The frame is empty until `tuner.report` has measured them.
        """
        return pd.DataFrame(self._findings.ablation)

    @property
    def importance(self) -> pd.DataFrame:
        """Return how much each searched parameter of the best rule affects cost and accuracy."""
        return pd.DataFrame(self.verdict.importance, columns=["parameter", "cost", "accuracy"])

    def chart(self, name: str = "front") -> "Chart":
        """Draw one of the study's charts.

        Args:
            name: One of "front", "history", "stopping_times", "stress", "importance" and
                "ablation". After `tuner.front(study, all=True)` there is also "fronts", with a
                curve for each rule under `search`.

        Returns:
            An Altair chart.

        Raises:
            InputError: There is no such chart, or the study has no data for it yet.
        """
        from tuner.views.charts.study import CHARTS

        if name not in CHARTS:
            raise InputError(f"There is no chart {name}. {suggest(name, CHARTS)}")
        verdict = self.verdict if name in ("history", "importance") else describe(self)
        if (chart := CHARTS[name](verdict, False)) is None:
            advice = " `tuner.front(study, all=True)` traces them." if name == "fronts" else ""
            raise InputError(f"{self.path} has nothing to draw for {name} yet.{advice}")
        return chart

    @property
    def _findings(self) -> Findings:
        """Read the study's findings anew each time, since later commands add to its folder."""
        return Findings(self._folder, self._record, self._trials)

    def _front(self, points: Sequence[Result]) -> pd.DataFrame:
        """Return a front as a frame. Its `stage` says whether the figures come from fresh seeds."""
        stage = "remeasured" if self._record.ending_of(self._trials) else "search"
        return self._points(points).assign(stage=stage)

    def _points(self, points: Sequence[Result]) -> pd.DataFrame:
        """Return a frame with a row for each configuration's result."""
        columns = [*_NAMES, *_FIGURES, "runs", *SETTINGS[self._record.setting].extra_columns]
        frame = pd.DataFrame([self._row(point) for point in points], columns=columns)
        frame = frame.astype({"trial": "Int64", **dict.fromkeys(_FIGURES, float)})
        if "constraints" in self._record.definition:  # Show their values in place of accuracy.
            measures = pd.DataFrame(
                {
                    f"{c.subject} in {c.scenario}": c.value
                    for c in checks_of(self._record, p).values()
                }
                for p in points
            )
            frame = frame.drop(columns=["accuracy", "accuracy_low"]).join(measures)
        searched = pd.DataFrame([point.candidate.values for point in points])
        return frame.join(searched.add_prefix("params_"))

    def _row(self, point: Result) -> dict[str, Any]:
        """Return one result's row. It has no figures if some scenario was never run."""
        rule, record = point.candidate, self._record
        row: dict[str, Any] = {
            "point": rule.name,
            "trial": rule.trial,
            "label": rule.label,
            "algorithm": rule.algorithm,
            "parameters": dict(rule.parameters),
            "runs": point.runs if point.tallies else 0,
        }
        if not record.is_whole(point):
            return row
        return row | {
            "cost": point.cost,
            "accuracy": point.worst.shown_accuracy,
            "accuracy_low": point.accuracy_low(record.confidence),
            **SETTINGS[record.setting].extra_figures(record.own_tallies(point), point.worst),
        }

    @contextlib.contextmanager
    def _simulating(
        self, options: SharedOptions, allow_code: bool, progress: bool, dask: str | None = None
    ) -> Iterator[tuple[Space, Simulator, Progress]]:
        """Restore the study's space, and yield it with the means to simulate and show progress."""
        space = self._folder.read_space(self._record, allow_code)
        with options.simulating(space, progress, dask) as (simulator, shown), one_blas_thread():
            yield space, simulator, shown


StudySource = str | Path | Study


def load_study(path: str | Path) -> Study:
    """Open a study, finished or not, without changing it.

    Args:
        path: The study's folder.

    Returns:
        The study as it is stored now.

    Raises:
        InputError: The folder holds no study, or one that is damaged or from a newer release.

    Examples:
        >>> len(tuner.load_study("studies/small").trials)
        6
    """
    folder = Folder(Path(path))
    return Study(folder, folder.read_record(), folder.read_trials())


def opened(study: StudySource) -> Study:
    """Return the study itself, or the one in the folder at this path."""
    return study if isinstance(study, Study) else load_study(study)


def describe(study: Study) -> Verdict:
    """Return the verdict without `history` and `importance`, which are slow and only for charts."""
    return study._findings.verdict(with_search=False)
