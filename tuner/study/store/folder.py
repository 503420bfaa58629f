"""Reads and writes the files in a study's folder.

study.db holds the trials, as Optuna stores them. study.json holds the *record*, which is all else
that the study measured. best.json holds the certified winner. A *finding* is what a later command
measured, such as stress.json.

The *space* is the loaded space file.
"""

import contextlib
import dataclasses
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import optuna
from pydantic import TypeAdapter
from sqlalchemy.exc import SQLAlchemyError

from tuner.errors import InputError
from tuner.files import locked, read_text, write_json
from tuner.schema import Mistake
from tuner.shell import flags
from tuner.simulation.scenario import Scenario
from tuner.space import Space
from tuner.space.formats import FORMAT, upgrade
from tuner.study.result import Candidate, Result
from tuner.study.store.definition import changes, definition_of
from tuner.study.store.queue import waiting_trials
from tuner.study.store.record import Fronts, ScenarioLabel, StudyRecord
from tuner.study.store.stored_space import StoredSpace, restore, store
from tuner.study.store.trials import adding_trials, create_study, open_study, results_of

_RECORD = TypeAdapter(StudyRecord)
_FRONTS = TypeAdapter(Fronts)
_MOST_BYTES = 1_000_000_000  # A larger JSON file is refused, and not read into memory.


class Folder:
    """The folder of one study, which need not exist yet. Errors of its files raise `InputError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.best_file = path / "best.json"
        self._record_file = path / "study.json"
        self.database = path / "study.db"
        # A simulator that was passed in Python cannot always be loaded from the folder, so its
        # space is kept in memory.
        self._unstored: Space | None = None

    def check_output(self, file: Path) -> None:
        """Refuse `file` as a command's output if it is one of the study's own files."""
        own = (self.best_file, self._record_file, self.database)
        if file.resolve() in [path.resolve() for path in own]:
            raise InputError(f"{file} is one of the study's own files. Choose another.")

    @property
    def is_study(self) -> bool:
        """Whether the folder holds a study."""
        with self._explaining_failures():
            return self._record_file.is_file()

    def read_record(self) -> StudyRecord:
        """Read study.json, and upgrade it in memory if it has an older format."""
        if not self.is_study:
            raise InputError(
                f"{self.path} is not a study folder: it has no study.json. "
                "`tune --space FILE` makes one under studies/."
            )
        text = read_text(self._record_file, _MOST_BYTES)
        try:
            return _RECORD.validate_python(upgrade("study", json.loads(text), self._scenarios_of))
        except Mistake as mistake:
            raise InputError(f"{self._record_file}: format {mistake.message}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{self._record_file} is damaged. Restore it from a copy.") from None

    def _scenarios_of(self, study: dict[str, Any]) -> list[Scenario]:
        """Load the scenarios of an old record, so that `upgrade` can fill in what it lacks."""
        stored = StoredSpace(**study["space"])
        return restore(stored, study["definition"], self.path, allow_code=False).scenarios

    def read_trials(self) -> list[Result]:
        """Return the results of all finished trials, in order."""
        if not self.database.exists():  # The study was interrupted before its first trial.
            return []
        with self._explaining_failures():
            return results_of(open_study(self.database))

    def save(self, record: StudyRecord) -> None:
        """Write study.json."""
        write_json(self._record_file, _RECORD.dump_python(record, mode="json"))

    def read_space(self, record: StudyRecord, allow_code: bool) -> Space:
        """Load the study's space again. The user's stored code is run only if `allow_code`."""
        return self._unstored or restore(record.space, record.definition, self.path, allow_code)

    def save_finding(self, name: str, about: Result, rows: list[dict[str, Any]]) -> None:
        """Write NAME.json, with the `rows` that a later command measured `about` the winner.

        Each finding has a file of its own, so this needs no lock.
        """
        content = {"format": FORMAT, "about": about.candidate.parameters, "rows": rows}
        write_json(self.path / f"{name}.json", content)

    def read_finding(self, name: str, about: Result | None) -> list[dict[str, Any]] | None:
        """Return the rows of NAME.json, or None if it is missing, damaged or about another rule."""
        with contextlib.suppress(Mistake, ValueError, LookupError, TypeError, AttributeError):
            text = read_text(self.path / f"{name}.json", _MOST_BYTES)
            content = upgrade("finding", json.loads(text))
            if about and content["about"] == about.candidate.parameters:
                return list(content["rows"])
        return None

    def save_fronts(self, record: StudyRecord, fronts: Fronts) -> None:
        """Store the Pareto fronts that `tune front --all` traced."""
        assert record.subject
        self.save_finding("fronts", record.subject, [_FRONTS.dump_python(fronts, mode="json")])

    def read_fronts(self, record: StudyRecord) -> Fronts | None:
        """Return what `save_fronts` stored, or None if it is missing or trials were added since."""
        with contextlib.suppress(ValueError):
            for row in self.read_finding("fronts", record.subject) or ():
                fronts = _FRONTS.validate_python(row)
                return fronts if record.ending and fronts.trials == record.ending.trials else None
        return None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from changing the study, inside a `with` block."""
        busy = f"Another `tune` is working in {self.path}. Wait for it, or use --out."
        with self._explaining_failures(), locked(self.path / ".lock", busy):
            yield

    @contextlib.contextmanager
    def working_on(
        self, space: Space, warm_start: Sequence[Candidate]
    ) -> Iterator[tuple[StudyRecord, Callable[[Result], None], list[Candidate]]]:
        """Lock the folder, and create or resume its study.

        It yields the record, a function that stores a trial, and the trials that the user added
        with Optuna's `enqueue_trial`, which are yet to be run.
        """
        with self._explaining_failures():
            self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            record = self._record_for(space, warm_start)
            self.save(record)
            self._unstored = space if space.simulator and not record.space.was_a_file else None
            if not self.database.exists():
                create_study(self.database)
            waiting = waiting_trials(open_study(self.database), space)
            with adding_trials(self.database, space, waiting) as add:
                yield record, add, list(waiting.values())

    def _record_for(self, space: Space, warm_start: Sequence[Candidate]) -> StudyRecord:
        """Return a new record, or the stored one if `space` may resume it."""
        definition = definition_of(space)
        # The user may rename scenarios or rounds before resuming, so these fields are always taken
        # from `space`.
        named: dict[str, Any] = {
            "scenarios": [ScenarioLabel.of(scenario) for scenario in space.scenarios],
            "contexts": space.encoding,
            "round_name": space.terms.rounds.name if space.terms.rounds else None,
        }
        if not self._record_file.exists():
            for file in (self.best_file, self.database):
                if file.exists():
                    raise InputError(
                        f"{self.path} holds a {file.name} but no study.json. "
                        "Choose another folder with --out."
                    )
            stored, setting = store(space, self.path), space.setting.name
            return StudyRecord(
                definition, stored, setting=setting, warm_start=[*warm_start], **named
            )
        record = self.read_record()
        if changed := changes(record.definition, definition):
            raise InputError(
                f"{self.path} holds a study of a different space. Changed: {', '.join(changed)}. "
                "Undo the change to resume, or start a new study with --out and another folder. "
                f"Add {flags(warm_start=self.path)} to build on this one."
            )
        if record.ending and not self.database.exists():
            raise InputError(f"{self.database} is missing. Restore it, or start a new study.")
        if warm_start and not record.warm_start:
            raise InputError(
                f"{self.path} is under way, so it cannot have a warm start. Use --out."
            )
        stored = dataclasses.replace(store(space, self.path), rounds=record.space.rounds)
        return dataclasses.replace(record, space=stored, **named)

    @contextlib.contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        """Turn errors of the file system and of the database into `InputError`."""
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot use the folder {self.path}: {error.strerror}.") from None
        except (sqlite3.Error, SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
            cause = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
            raise InputError(f"Cannot use {self.database}: {cause}.") from None
