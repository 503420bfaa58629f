"""The main job."""

import dataclasses
import math
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from optuna.samplers import BaseSampler

from tuner.api.options import Options
from tuner.api.study import Study
from tuner.errors import InputError, InputWarning
from tuner.space import Space
from tuner.space.loading import SpaceSource, bundled_folder
from tuner.study import probe
from tuner.study.proposals.warm_start import carried_over
from tuner.study.result import Candidate
from tuner.study.running import one_blas_thread, run_study
from tuner.study.store.folder import Folder


def tune(
    space: SpaceSource,
    *,
    out: str | Path | None = None,
    trials: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    sampler: str | BaseSampler | None = None,
    warm_start: str | Path | None = None,
    timeout: float | str | None = None,
    dask: str | None = None,
    progress: bool = False,
) -> Study:
    """Search `space`, certify the winner, and write `out`/best.json. Calling again resumes.

    `space` is a file, the name of a bundled space, or a file's content as a mapping. `out` defaults
    to studies/<the file's stem>. `trials`, a total, and `seed` override the file's. `jobs` (all
    cores by default) and `dask` (a scheduler's address) never change the result. `warm_start` is an
    old study, whose best configurations are tried first. `timeout`, in seconds or like "10m", ends
    the search early enough to certify. If nothing could be certified, the study's `best` is None.
    `sampler` is a name that overrides the file's, or any Optuna sampler.
    """
    own = sampler if isinstance(sampler, BaseSampler) else None
    options = Options.of(trials=trials, seed=seed, jobs=jobs, sampler=None if own else sampler)
    seconds = _seconds(timeout)
    loaded = options.load(space, to_certify=True)
    folder = Folder(Path("studies", loaded.path.stem) if out is None else Path(out))
    loaded = _as_stored(loaded, folder) if folder.is_study else loaded
    first = [] if warm_start is None else _first_trials(loaded, Folder(Path(warm_start)))
    with options.simulating(loaded, progress, dask) as (simulator, report):
        return Study(folder, *run_study(loaded, simulator, folder, report, first, seconds, own))


def estimate(
    space: SpaceSource,
    *,
    trials: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> dict[str, Any]:
    """Check `space`, and estimate a study's `pulls` and `seconds` here from a short probe."""
    options = Options.of(trials=trials, seed=seed, jobs=jobs)
    loaded = options.load(space, to_certify=True)
    with options.simulating(loaded, progress=False) as (simulator, _), one_blas_thread():
        return probe.estimate(loaded, simulator)


def _as_stored(space: Space, folder: Folder) -> Space:
    """A release may change a default or a bundled space, and a study must still resume."""
    record = folder.read_record()
    is_bundled = space.path.parent == bundled_folder() and space.path.name == record.space.name
    if not is_bundled or record.space.content == space.content:
        return space.with_defaults(record.space.defaults).with_rounds(record.space.rounds)
    warnings.warn(
        f"{folder.path} goes on with the {space.path.name} that it stored, which differs from "
        "this version's. For the new one, use --out.",
        InputWarning,
        stacklevel=3,
    )
    asked = {key: getattr(space, key) for key in ("trials", "seed", "sampler")}
    return dataclasses.replace(folder.read_space(record, allow_code=False), **asked)


def _first_trials(space: Space, old: Folder) -> list[Candidate]:
    candidates = carried_over(space, old.read_record(), old.read_trials())
    if not candidates:
        raise InputError(f"{old.path} has no trial of an algorithm that this space searches.")
    return candidates


def _seconds(timeout: float | str | None) -> float:
    if timeout is None:
        return math.inf
    text = str(timeout).casefold()
    try:
        seconds = pd.Timedelta(text if text[-1:].isalpha() else f"{text}s").total_seconds()
    except (ValueError, OverflowError):
        seconds = math.nan
    if not seconds > 0:
        raise InputError(f"timeout must be a length of time such as 90s, 10m or 2h, not {timeout}.")
    return seconds
