"""One function for each command."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from tuner.errors import InputError, InputWarning
from tuner.problems.problem import RunCount
from tuner.progress import Progress, silent
from tuner.schema import Mistake, Schema, Whole
from tuner.search.folder import Folder
from tuner.search.stages import run_study
from tuner.simulation.evaluation import evaluate_configurations
from tuner.simulation.runner import parallel_simulator
from tuner.space import Space, load_space
from tuner.space.config_file import load_configuration
from tuner.space.settings import Seed, TrialCount
from tuner.study import Study
from tuner.views.progress import progress_bars

__all__ = ["Study", "evaluate", "front", "load_study", "tune"]


def tune(
    space: str | Path,
    *,
    out: str | Path | None = None,
    trials: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Study:
    """Search `space`, certify the winner, and write `out`/best.json. Calling again resumes.

    `space` is a file, or the name of a bundled space. `out` defaults to studies/<the file's stem>.
    `trials`, a total, and `seed` override the file's. `jobs` defaults to all cores, and never
    changes the result. If nothing could be certified, the study's `best` is None.
    """
    options = _Options.of(trials=trials, seed=seed, jobs=jobs)
    loaded = _load(space, options, to_certify=True)
    folder = Folder(Path("studies", loaded.path.stem) if out is None else Path(out))
    with parallel_simulator(loaded.seed, options.jobs) as simulator, _shown(progress) as report:
        return Study(folder.path, *run_study(loaded, simulator, folder, report))


def evaluate(
    space: str | Path,
    *,
    config: str | Path | Mapping[str, Any] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Simulate configurations on the scenarios of `space`, and return a row for each pair.

    `config` is a file such as best.json, or a mapping with `algorithm` and `parameters`. Without
    it, each entry under `search` runs with its fixed parameters, and defaults for the rest.
    """
    options = _Options.of(runs=runs, seed=seed, jobs=jobs)
    loaded = _load(space, options, to_certify=False)
    if config is None:
        configurations = {label: entry.configuration({}) for label, entry in loaded.entries.items()}
    else:
        configuration = load_configuration(config, loaded.context)
        configurations = {configuration.algorithm.name: configuration}
    with parallel_simulator(loaded.seed, options.jobs) as simulator, _shown(progress) as report:
        rows = evaluate_configurations(
            simulator, configurations, loaded.scenarios, options.runs, loaded.confidence, report
        )
    return pd.DataFrame(rows)


def front(study: str | Path) -> pd.DataFrame:
    """The Pareto front of the study in that folder, cheapest first."""
    return load_study(study).front


def load_study(path: str | Path) -> Study:
    """Open a study's folder, finished or not, without changing it."""
    folder = Folder(Path(path))
    return Study(folder.path, folder.read_record(), folder.read_trials())


class _Options(Schema):
    trials: TrialCount | None = None
    runs: RunCount | None = None
    seed: Seed | None = None
    jobs: Annotated[Whole, Field(ge=1, le=1024)] | None = None

    @classmethod
    def of(cls, **given: object) -> "_Options":
        try:
            return cls.read(given)
        except Mistake as mistake:
            raise InputError(f"{mistake.location[0]} {mistake.message}") from None


def _load(space: str | Path, options: _Options, to_certify: bool) -> Space:
    loaded = load_space(space, to_certify)
    for warning in loaded.warnings:
        warnings.warn(warning, InputWarning, stacklevel=3)
    overrides = options.model_dump(include={"trials", "seed"}, exclude_none=True)
    return dataclasses.replace(loaded, **overrides)


@contextlib.contextmanager
def _shown(progress: bool) -> Iterator[Progress]:
    with progress_bars() if progress else contextlib.nullcontext(silent) as report:
        yield report
