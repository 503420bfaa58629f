"""Stores a study's own copy of its space, so that later commands can simulate again.

A space is the content of a space file: the problems, and the rules or the simulator to tune. The
user's code is copied into the study's folder. Data files are not, so the copy says where they are.
A `definition` is a dict of all settings on which the study's results depend (see definition.py). It
includes hashes that show whether those files have changed.
"""

import contextlib
import dataclasses
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.files import write_text
from tuner.hashing import text_digest
from tuner.space import Space
from tuner.space.document import Document
from tuner.space.loading import FROM_PYTHON, read_space
from tuner.space.naming import CODE_FOLDER, file_name, read_source, refuse_code
from tuner.space.simulators import HASHED
from tuner.study.store.definition import changes, definition_of


@dataclass(frozen=True)
class StoredSpace:
    """The copy of a space that study.json holds."""

    name: str  # the space file's name, or `FROM_PYTHON` if the space was passed as a dict
    content: Any  # the space file's content, as JSON data
    # The folders in which to look for the files that the space reads, relative to the study's
    # folder. An absolute path would show the user's folders to anyone who gets the study. A study
    # of an earlier version may still list one, which is then tried too.
    folders: list[str]
    # If an earlier version began the study, these are its defaults for the keys under `rounds` in
    # the space file. They are used in place of today's defaults.
    rounds: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def was_a_file(self) -> bool:
        """Whether the space was read from a file, and not passed as a dict in Python."""
        return self.name != FROM_PYTHON


def store(space: Space, study: Path) -> StoredSpace:
    """Copy the user's code into the folder `study`, and return the copy of the space to store."""
    for algorithm in space.algorithms.values():
        if algorithm.code:
            (study / CODE_FOLDER).mkdir(exist_ok=True)
            write_text(study / CODE_FOLDER / algorithm.code.file, algorithm.code.text)
    folders, content, folder = [], space.content, space.path.parent.resolve()
    # A simulator in a FILE.py may import or read the files beside it, so its folder is needed.
    has_simulator_file = space.simulator and space.simulator.code
    if has_simulator_file and space.path.name == FROM_PYTHON:
        # What was passed in Python may be private. So the file's name is stored without its
        # folders, and each string in the scenarios is replaced by its hash.
        file, _, function = str(content["simulator"]).rpartition(":")
        folder = (folder / file.strip()).resolve().parent
        shown = {scenario.name: scenario.problem["scenario"] for scenario in space.scenarios}
        scenarios = content.get("scenarios") and list(shown.values())
        content = content | {"simulator": f"{file_name(file)}:{function}", "scenarios": scenarios}
    if has_simulator_file or any("path" in scenario.problem for scenario in space.scenarios):
        with contextlib.suppress(ValueError):  # Windows has no relative path to another drive.
            folders.append(Path(os.path.relpath(folder, study.resolve())).as_posix())
    return StoredSpace(space.path.name, json.loads(json.dumps(content, default=str)), folders)


def with_stored_runs(space: Space, definition: dict[str, Any]) -> Space:
    """Restore the number of certification runs with which a simulator's study began.

    The space is returned unchanged if it tunes rules, if it states its own `runs`, or if it has
    another number of scenarios than the study.
    """
    stored = definition["certify"]["runs"]
    if not space.simulator or space.states_its_runs or len(stored) != len(space.scenarios):
        return space
    pairs = zip(space.scenarios, stored, strict=True)
    return dataclasses.replace(space, scenarios=[dataclasses.replace(s, runs=n) for s, n in pairs])


def restore(
    stored: StoredSpace, definition: dict[str, Any], study: Path, allow_code: bool
) -> Space:
    """Load the space as it was when the study began.

    Its files are looked for in the stored folders. The working folder is tried last, which serves a
    study that was moved without those files. If the data or the code are gone or have changed, this
    raises `InputError`.
    """

    def read_code(file: str) -> str:
        text = read_source(copy := study / CODE_FOLDER / file_name(file))
        if text_digest(text) not in definition["code"].values():  # Check it before it is run.
            raise InputError(f"{copy} has changed since it was tuned.")
        return text

    if "simulator" in definition and "code" not in definition:
        raise InputError(
            f"The simulator of {study} is a Python function, which a study does not store. Call "
            "tuner.tune_simulator as before, and use the study that it returns."
        )
    if not stored.was_a_file and HASHED.search(json.dumps(stored.content.get("scenarios"))):
        raise InputError(
            f"The scenarios of {study} hold texts or objects, which a study does not store. Call "
            "tuner.tune_simulator as before, and use the study that it returns."
        )
    document = Document(f"The space of {study}", stored.content, {})
    folders = [(study / folder).resolve() for folder in stored.folders or ["."]]
    failures = []
    for folder in [*folders, Path.cwd()]:
        try:
            space = read_space(
                document,
                folder / stored.name,
                read_code if allow_code else refuse_code,
                True,
                stored.rounds,
            )
            space = dataclasses.replace(
                with_stored_runs(space, definition), seed=definition["seed"]
            )
            if changed := ", ".join(changes(definition, definition_of(space))):
                raise InputError(f"{study} needs its files as they were. Changed: {changed}.")
            return space
        except InputError as error:
            failures.append(error)
    if stored.was_a_file and stored.folders and not (folders[0] / stored.name).exists():
        raise InputError(
            f"{failures[0]} If the study was moved, run this command in the folder of "
            f"{stored.name}."
        )
    raise failures[0]
