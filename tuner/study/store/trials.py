"""Converts between our results and Optuna's trials, and opens study.db, where Optuna keeps them.

A stored trial has its whole `Result` in the user attribute "result", which is all that we read
back. A `Result` holds one configuration, its *candidate*, and all that was measured of it. Its
value, parameters and constraints are there for Optuna's samplers and tools. An *entry* is one rule
under `search` in the space file, and Optuna knows its parameters as LABEL.NAME. The *constraints*
are the required accuracy in each scenario, or a simulator's own limits. *Pruned* is Optuna's state
for a trial that was abandoned, which cannot be the best.
"""

import contextlib
import copy
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState
from pydantic import TypeAdapter
from sqlalchemy import URL, NullPool

from tuner.algorithms.parameters import Value
from tuner.files import move_into_place
from tuner.space import Space
from tuner.space.dimensions import Choices, Dimension
from tuner.space.formats import FORMAT, upgrade
from tuner.study.margins import meets
from tuner.study.result import Candidate, Result
from tuner.study.store.rows import insert_trial

ENTRY = "algorithm"  # the name of the Optuna parameter that chooses the entry

_STUDY_NAME = "tune"
_ADVICE = "Trials were measured on the search's own seeds. Only best.json is certified."
_LOCK_TIMEOUT = 60  # seconds to wait while another process, such as a dashboard, has the database
_RESULT = TypeAdapter(Result)


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    """Silence Optuna's log messages, other than errors, inside a `with` block."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def create_study(database: Path) -> None:
    """Create an empty study.db.

    The file is built under another name, so that a crash cannot leave it with half of its tables.
    """
    partial = database.with_name(f".{database.name}.partial")
    for leftover in database.parent.glob(f"{partial.name}*"):  # This matches SQLite's journal too.
        leftover.unlink()
    with quiet_optuna():
        study = optuna.create_study(storage=_storage(RDBStorage, partial), study_name=_STUDY_NAME)
    study.set_user_attr("note", _ADVICE)
    move_into_place(partial, database)


def open_study(database: Path) -> optuna.Study:
    """Return the Optuna study in `database`. It needs no closing."""
    storage = _storage(RDBStorage, database.resolve())
    return optuna.load_study(storage=storage, study_name=_STUDY_NAME)


@contextlib.contextmanager
def adding_trials(
    database: Path, space: Space, waiting: Mapping[int, Candidate]
) -> Iterator[Callable[[Result], None]]:
    """Yield a function that stores a finished trial.

    Each trial is recorded as starting when the one before it was stored. `waiting` holds the trials
    that the user added with Optuna's `enqueue_trial`, by number. The result of such a trial fills
    in the row that it already has.
    """
    with contextlib.closing(sqlite3.connect(database, _LOCK_TIMEOUT)) as connection:
        start = datetime.now()

        def add(result: Result) -> None:
            nonlocal start
            number = next((n for n, x in waiting.items() if x.same_as(result.candidate)), None)
            insert_trial(connection, _STUDY_NAME, as_stored(space, result, start), number)
            start = datetime.now()

        yield add


class _FeasibleBest(RDBStorage):
    """A storage for optuna-dashboard, which shows each trial that missed a constraint as pruned.

    The dashboard ignores constraints, and might otherwise call such a trial the best.
    """

    def get_all_trials(self, *arguments: Any, **options: Any) -> list[FrozenTrial]:
        return [_pruned_if_infeasible(t) for t in super().get_all_trials(*arguments, **options)]

    def get_best_trial(self, study_id: int) -> FrozenTrial:
        complete = [t for t in self.get_all_trials(study_id) if t.state == TrialState.COMPLETE]
        return min(complete, key=lambda trial: trial.values)


def read_only_storage(database: Path) -> RDBStorage:
    """Open `database` for the dashboard, which must not change it."""
    return _storage(_FeasibleBest, database.resolve().as_uri(), mode="ro", uri="true")


def _storage(kind: type[RDBStorage], database: Path | str, **options: str) -> RDBStorage:
    """Open an SQLite file. `NullPool` closes each connection after use, so none is left open."""
    url = URL.create("sqlite", database=str(database), query=options)
    engine_options = {"connect_args": {"timeout": _LOCK_TIMEOUT}, "poolclass": NullPool}
    return kind(url.render_as_string(), engine_options)


def results_of(study: optuna.Study) -> list[Result]:
    """Return the results of the trials that we ran, without any that a user added."""
    return [
        _RESULT.validate_python(upgrade("trial", trial.user_attrs)["result"])
        for trial in study.get_trials(deepcopy=False)
        if trial.state.is_finished() and isinstance(trial.user_attrs.get("result"), dict)
    ]


def shortfalls(space: Space, result: Result) -> dict[str, float]:
    """Return by how much the result misses each constraint. Optuna takes 0 or less as met."""
    found = {}
    for s, tally in result.tallies.items():
        name, limit = space.scenarios[s].name, space.scenarios[s].constraint
        if not limit:
            found[f"accuracy on {name}"] = space.target - tally.shown_accuracy
        elif not limit.is_always_met:
            excess = (tally.value or 0) - limit.limit
            found[f"{limit.title} in {name}"] = excess if limit.is_upper else -excess
    return found


def as_trial(space: Space, result: Result, is_pruned: bool = False) -> FrozenTrial:
    """Return `result` as a finished Optuna trial, with its cost, parameters and constraints."""
    state_if_measured = TrialState.PRUNED if is_pruned else TrialState.COMPLETE
    state = TrialState.FAIL if result.cause else state_if_measured
    params, known = params_of(result.candidate), search_space(space)
    return optuna.trial.create_trial(
        state=state,
        value=result.cost if state == TrialState.COMPLETE else None,
        intermediate_values={0: result.cost} if state == TrialState.PRUNED else {},
        params=params,
        distributions={key: known[key] for key in params},
        constraints=shortfalls(space, result),
    )


def as_stored(space: Space, result: Result, start: datetime) -> FrozenTrial:
    """Return the trial as study.db holds it.

    A trial is marked as complete only if it met the constraints and was not stopped early. One that
    raised an error is marked as failed. The others are marked as pruned, so that no tool takes one
    of them for the best.
    """
    is_pruned = bool(result.stopped) or not meets(space, result)
    trial = as_trial(space, result, is_pruned)
    trial.datetime_start = start
    trial.user_attrs = {"result": _RESULT.dump_python(result, mode="json"), "format": FORMAT}
    # The dashboard reads a trial's constraints from this attribute.
    trial.system_attrs["constraints"] = [*trial.constraints.values()]
    return trial


def _pruned_if_infeasible(trial: FrozenTrial) -> FrozenTrial:
    """Return a pruned copy of a complete trial that missed a constraint, or else `trial`."""
    if trial.value is not None and max(trial.constraints.values(), default=0) > 0:
        trial = copy.copy(trial)
        trial.intermediate_values = {0: trial.values[0]}
        trial.state, trial.values = TrialState.PRUNED, None
    return trial


def params_of(candidate: Candidate) -> dict[str, Value]:
    """Return the candidate's entry and searched values, under the names that Optuna knows."""
    values = {f"{candidate.label}.{name}": x for name, x in candidate.values.items()}
    return {ENTRY: candidate.label, **values}


def search_space(space: Space) -> dict[str, BaseDistribution]:
    """Return Optuna's distribution for the choice of an entry, and for each searched parameter."""
    return {ENTRY: CategoricalDistribution(sorted(space.entries))} | {
        f"{label}.{name}": _distribution(dimension)
        for label, entry in space.entries.items()
        for name, dimension in entry.searched.items()
    }


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choices):
        return CategoricalDistribution(dimension.values)
    if dimension.whole:
        low, high, step = int(dimension.low), int(dimension.high), int(dimension.step or 1)
        return IntDistribution(low, high, dimension.log, step)
    return FloatDistribution(dimension.low, dimension.high, dimension.log, dimension.step)
