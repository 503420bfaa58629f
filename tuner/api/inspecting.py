"""Ways to look at a study."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tuner.api.options import Options
from tuner.api.study import Study, describe
from tuner.errors import InputError, InputWarning, NotCertifiedError
from tuner.files import write_text
from tuner.study.diagnostics.ablation import ablate
from tuner.study.diagnostics.stress import FULL, stress_test
from tuner.study.store.folder import Folder
from tuner.views.saving import check_outputs, save

StudySource = str | Path | Study


def load_study(path: str | Path) -> Study:
    """Open a study's folder, finished or not, without changing it."""
    folder = Folder(Path(path))
    return Study(folder, folder.read_record(), folder.read_trials())


def opened(study: StudySource) -> Study:
    return study if isinstance(study, Study) else load_study(study)


def front(study: StudySource, *, output: str | Path | Sequence[str | Path] = ()) -> pd.DataFrame:
    """A study's Pareto front, cheapest first. `output` names CSV or chart files to save it in."""
    files, loaded = check_outputs(output), opened(study)
    save(loaded.front, loaded.chart, files)
    return loaded.front


def stress(
    study: StudySource,
    *,
    jobs: int | None = None,
    allow_code: bool = False,
    dask: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Simulate the winner, and an untuned rival, on problems that it was not tuned for.

    Each row is a measurement with its `axis`, the `change` along it, its `role` ("winner" or
    "untuned") and a `verdict`. The result is stored with the study.
    """
    options, loaded = Options.of(jobs=jobs), opened(study)
    if (winner := loaded._record.winner) is None:
        raise NotCertifiedError(
            f"{loaded.path} has certified nothing, so it has no winner to test."
        )
    rows = loaded._folder.read_finding("stress", winner)
    if rows is None:
        space = loaded._folder.read_space(loaded._record, allow_code)
        with options.simulating(space, progress, dask) as (simulator, shown):
            rows = stress_test(space, simulator, winner, FULL, shown)
        loaded._folder.save_finding("stress", winner, rows)
    return pd.DataFrame(rows)


def report(
    study: StudySource,
    *,
    output: str | Path | None = None,
    jobs: int | None = None,
    allow_code: bool = False,
    progress: bool = False,
) -> Path:
    """Write one offline HTML file, by default report.html in the study's folder. Return its path.

    The ablation is simulated the first time. If it cannot be, the report says why.
    """
    from tuner.views.report import render_report

    options, loaded = Options.of(jobs=jobs), opened(study)
    winner, obstacle = loaded._record.winner, None
    if winner and loaded.ablation.empty:
        try:
            space = loaded._folder.read_space(loaded._record, allow_code)
            with options.simulating(space, progress) as (simulator, shown):
                rows = ablate(space, simulator, winner, shown)
            loaded._folder.save_finding("ablation", winner, rows)
        except InputError as error:
            obstacle = "It needs new simulations, which could not be run or stored."
            warnings.warn(f"The ablation is left out. {error}", InputWarning, stacklevel=2)
    path = loaded.path / "report.html" if output is None else Path(output)
    write_text(path, render_report(describe(loaded), obstacle))
    return path
