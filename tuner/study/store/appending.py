"""Adds trials to study.db. Optuna's `add_trial` makes some fifty queries, which takes 25 ms."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from optuna.distributions import distribution_to_json
from optuna.trial import FrozenTrial

_SECONDS_FOR_READERS = 60


@contextlib.contextmanager
def appending(database: Path) -> Iterator[Callable[[FrozenTrial], None]]:
    """Each trial takes one transaction, so a crash leaves none half done."""
    with contextlib.closing(sqlite3.connect(database, _SECONDS_FOR_READERS)) as connection:
        yield lambda trial: _append(connection, trial)


def _append(connection: sqlite3.Connection, trial: FrozenTrial) -> None:
    rows: dict[str, list[tuple[object, ...]]] = {
        "trial_params (param_name, param_value, distribution_json": [
            (name, d.to_internal_repr(trial.params[name]), distribution_to_json(d))
            for name, d in trial.distributions.items()
        ],
        "trial_values (objective, value, value_type": [
            (0, x, "FINITE") for x in trial.values or ()
        ],
        "trial_intermediate_values (step, intermediate_value, intermediate_value_type": [
            (step, x, "FINITE") for step, x in trial.intermediate_values.items()
        ],
        "trial_user_attributes (key, value_json": [
            (k, json.dumps(x)) for k, x in trial.user_attrs.items()
        ],
        "trial_system_attributes (key, value_json": [
            (k, json.dumps(x)) for k, x in trial.system_attrs.items()
        ],
    }
    with connection:
        own = connection.execute(
            "INSERT INTO trials (number, study_id, state, datetime_start, datetime_complete) "
            "SELECT (SELECT count(*) FROM trials), study_id, ?, ?, ? FROM studies",
            (
                trial.state.name,
                *(
                    f"{t:%Y-%m-%d %H:%M:%S.%f}"
                    for t in (trial.datetime_start, trial.datetime_complete)
                ),
            ),
        ).lastrowid
        for table, values in rows.items():
            marks = "?, " * (table.count(",") + 1)
            connection.executemany(
                f"INSERT INTO {table}, trial_id) VALUES ({marks}?)", [(*row, own) for row in values]
            )
