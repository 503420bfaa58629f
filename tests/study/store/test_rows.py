import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tuner.study.store.rows import insert_trial
from tuner.study.store.trials import as_stored, create_study, open_study


def test_our_rows_are_those_that_optuna_writes(tuned, monkeypatch):
    space = tuned._folder.read_space(tuned._record, allow_code=False)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XYZ-5")
        time.tzset()
        trials = [as_stored(space, result, datetime.now()) for result in tuned._trials[:12]]
        create_study(Path("ours.db"))
        create_study(Path("theirs.db"))
        with closing(sqlite3.connect("ours.db")) as connection:
            for trial in trials:
                insert_trial(connection, "tune", trial)
        ours, theirs = open_study(Path("ours.db")), open_study(Path("theirs.db"))
        theirs.add_trials(trials)
        found, expected = ours.trials, theirs.trials
    time.tzset()
    assert found == expected
    assert len({trial.state for trial in found}) > 1
