"""Writes a finished trial with plain SQL into the tables that Optuna made in study.db.

Optuna's `Study.add_trial` would do the same, but it looks up every parameter and attribute before
it writes it, which takes longer than most trials do. The tables are part of our stored format, and
tests/study/store/test_rows.py compares these rows with Optuna's own.
"""

import json
import sqlite3
from datetime import UTC

from optuna.distributions import distribution_to_json
from optuna.trial import FrozenTrial


def insert_trial(
    connection: sqlite3.Connection, study: str, trial: FrozenTrial, waiting: int | None = None
) -> None:
    """Add `trial` to the named `study`, so that a crash leaves all of it or none.

    If the user had queued this trial with Optuna's `enqueue_trial`, `waiting` is its number, and
    that trial's row is completed.
    """
    assert trial.datetime_start
    assert trial.datetime_complete
    moments = trial.datetime_start, trial.datetime_complete
    times = [f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}" for moment in moments]
    rows: dict[str, list[tuple[object, ...]]] = {
        "trial_params (trial_id, param_name, param_value, distribution_json)": [
            (name, d.to_internal_repr(trial.params[name]), distribution_to_json(d))
            for name, d in trial.distributions.items()
        ],
        "trial_values (trial_id, objective, value, value_type)": [
            (0, value, "FINITE") for value in trial.values or ()
        ],
        "trial_intermediate_values (trial_id, step, intermediate_value, intermediate_value_type)": [
            (step, value, "FINITE") for step, value in trial.intermediate_values.items()
        ],
        "trial_user_attributes (trial_id, key, value_json)": [
            (key, json.dumps(value)) for key, value in trial.user_attrs.items()
        ],
        "trial_system_attributes (trial_id, key, value_json)": [
            (key, json.dumps(value)) for key, value in trial.system_attrs.items()
        ],
    }
    with connection:
        (study_id,) = connection.execute(
            "SELECT study_id FROM studies WHERE study_name = ?", [study]
        ).fetchone()
        if waiting is None:
            trial_id = connection.execute(
                "INSERT INTO trials (number, study_id, state, datetime_start, datetime_complete) "
                "SELECT COUNT(*), ?, ?, ?, ? FROM trials WHERE study_id = ?",
                [study_id, trial.state.name, *times, study_id],
            ).lastrowid
        else:
            (trial_id,) = connection.execute(
                "SELECT trial_id FROM trials WHERE study_id = ? AND number = ?", [study_id, waiting]
            ).fetchone()
            connection.execute(
                "UPDATE trials SET state = ?, datetime_start = ?, datetime_complete = ? "
                "WHERE trial_id = ?",
                [trial.state.name, *times, trial_id],
            )
        for table, values in rows.items():
            for row in values:
                places = ", ?" * len(row)
                connection.execute(f"REPLACE INTO {table} VALUES (?{places})", [trial_id, *row])
