"""A study's folder: study.db (Optuna's trials), study.json (the record) and best.json."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path

import filelock
import optuna
from pydantic import TypeAdapter
from sqlalchemy.exc import SQLAlchemyError

from tuner.errors import InputError
from tuner.files import read_text, write_json
from tuner.search.definition import changes, definition_of
from tuner.search.record import STUDY_FORMAT, Record, ScenarioLabel
from tuner.search.result import Result
from tuner.search.trials import create_study, open_study, results_of
from tuner.space import Space

_RECORD = TypeAdapter(Record)
_MOST_BYTES = 1_000_000_000


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best_file = path / "best.json"
        self._record_file = path / "study.json"
        self._database = path / "study.db"

    def read_record(self) -> Record:
        with self._explaining_failures():
            is_study = self._record_file.is_file()
        if not is_study:
            raise InputError(
                f"{self.path} is not a study folder: it has no study.json. "
                "`tune --space FILE` makes one under studies/."
            )
        text = read_text(self._record_file, _MOST_BYTES)
        try:
            content = json.loads(text)
            if content["format"] <= STUDY_FORMAT:
                return _RECORD.validate_python(content)
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self._record_file} is damaged. Restore it from a copy.") from None
        raise InputError(
            f"{self.path} has format {content['format']}, but this version reads format "
            f"{STUDY_FORMAT}. Upgrade best-arm-tuner."
        )

    def read_trials(self) -> list[Result]:
        if not self._database.exists():  # interrupted before its first trial
            return []
        with self._explaining_failures(), open_study(self._database) as study:
            return results_of(study)

    def save(self, record: Record) -> None:
        write_json(self._record_file, _RECORD.dump_python(record, mode="json"))

    @contextlib.contextmanager
    def working_on(self, space: Space) -> Iterator[tuple[Record, optuna.Study]]:
        """The folder's study, new or resumed, which no other process may then change."""
        with self._explaining_failures():
            self.path.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.path / ".lock", blocking=False):
                record = self._record_for(space)
                self.save(record)
                if not self._database.exists():
                    create_study(self._database)
                with open_study(self._database) as study:
                    yield record, study

    def _record_for(self, space: Space) -> Record:
        definition = definition_of(space)
        labels = [ScenarioLabel(scenario.name, scenario.problem) for scenario in space.scenarios]
        if not self._record_file.exists():
            for file in (self.best_file, self._database):
                if file.exists():
                    raise InputError(
                        f"{self.path} holds a {file.name} but no study.json. "
                        "Choose another folder with --out."
                    )
            return Record(definition, labels)
        record = self.read_record()
        if changed := changes(record.definition, definition):
            raise InputError(
                f"{self.path} holds a study of a different space. Changed: {', '.join(changed)}. "
                "Start a new study with --out and another folder, or undo the change to resume."
            )
        if record.ending and not self._database.exists():
            raise InputError(f"{self._database} is missing. Restore it, or start a new study.")
        return dataclasses.replace(record, scenarios=labels)

    @contextlib.contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except filelock.Timeout:
            raise InputError(
                f"Another `tune` is working in {self.path}. Wait for it, or use --out."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot use the folder {self.path}: {error.strerror}.") from None
        except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
            cause = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
            raise InputError(f"Cannot use {self._database}: {cause}.") from None
