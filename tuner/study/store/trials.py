"""Trials as Optuna stores them."""

import contextlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState
from pydantic import TypeAdapter
from sqlalchemy import URL

from tuner.space import Space
from tuner.space.dimensions import Choices, Dimension
from tuner.study.result import Result

_STUDY_NAME = "tune"
_STATES = {None: TrialState.COMPLETE, "failed": TrialState.FAIL}
_RESULT = TypeAdapter(Result)


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def create_study(database: Path) -> None:
    """Build the file under another name, so that a crash cannot leave half a schema."""
    partial = database.with_name(f".{database.name}.partial")
    for leftover in database.parent.glob(f"{partial.name}*"):  # its journal too
        leftover.unlink()
    with _storage(partial) as storage, quiet_optuna():
        optuna.create_study(storage=storage, study_name=_STUDY_NAME)
    partial.replace(database)


@contextlib.contextmanager
def open_study(database: Path) -> Iterator[optuna.Study]:
    with _storage(database) as storage:
        yield optuna.load_study(storage=storage, study_name=_STUDY_NAME)


def read_only_storage(database: Path) -> AbstractContextManager[optuna.storages.RDBStorage]:
    return _storage(database.resolve().as_uri(), mode="ro", uri="true")


@contextlib.contextmanager
def _storage(database: Path | str, **options: str) -> Iterator[optuna.storages.RDBStorage]:
    url = URL.create("sqlite", database=str(database), query=options)
    storage = optuna.storages.RDBStorage(url.render_as_string())
    try:
        yield storage
    finally:
        storage.remove_session()
        storage.engine.dispose()


def results_of(study: optuna.Study) -> list[Result]:
    trials = study.get_trials(deepcopy=False)
    return [_RESULT.validate_python(trial.user_attrs["result"]) for trial in trials]


def as_trial(space: Space, result: Result) -> FrozenTrial:
    """A finished trial. It is stored in one transaction, so a crash leaves none half done."""
    candidate = result.candidate
    searched = space.entries[candidate.label].searched
    names = {f"{candidate.label}.{name}": name for name in candidate.values}
    shortfalls = {
        f"accuracy on {space.scenarios[s].name}": space.target - tally.accuracy
        for s, tally in result.tallies.items()
    }
    return optuna.trial.create_trial(
        state=_STATES.get(result.stopped, TrialState.PRUNED),
        value=None if result.stopped else result.cost,
        intermediate_values={0: result.cost} if result.stopped and result.tallies else {},
        params={
            "algorithm": candidate.label,
            **{key: candidate.values[name] for key, name in names.items()},
        },
        distributions={
            "algorithm": CategoricalDistribution(sorted(space.entries)),
            **{key: distribution(searched[name]) for key, name in names.items()},
        },
        constraints=shortfalls,
        system_attrs={"constraints": list(shortfalls.values())},  # where the dashboard looks
        user_attrs={"result": _RESULT.dump_python(result, mode="json")},
    )


def distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choices):
        return CategoricalDistribution(dimension.values)
    if dimension.whole:
        low, high, step = int(dimension.low), int(dimension.high), int(dimension.step or 1)
        return IntDistribution(low, high, dimension.log, step)
    return FloatDistribution(dimension.low, dimension.high, dimension.log, dimension.step)
