"""What the user has said about an experiment, besides its configuration."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tuner.core.arrays import Integers
from tuner.errors import InputError, suggest
from tuner.live.arguments import shuffled_arms
from tuner.tables.spreadsheet import as_text
from tuner.tables.table import Table

WITHDRAWN = -1  # in place of an arm's number


def as_logged(name: str) -> str:
    """A name as it is read back from a log that it was written to."""
    return str(as_text(name)).replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Setup:
    log: Path | None
    arms: list[str]  # shuffled, and without the withdrawn ones; none if the log is to name them
    withdrawn: list[str]
    seed: int
    columns: Mapping[str, Any]  # what the user has said of the log's columns, by role
    control: str | None = None
    items: Sequence[object] | None = None
    originals: Mapping[str, object] | None = None  # by name, each arm as it was given
    uneven_split: bool = False  # whether the user chose one

    def with_arms(self, names: Iterable[object] | None) -> "Setup":
        return replace(self, arms=shuffled_arms(names, set(self.withdrawn), self.seed))

    def refuse_all_but(self, allowed: Iterable[str], rule: str) -> None:
        said = {**self.columns, "control": self.control, "items": self.items}
        for option in sorted({k for k, x in said.items() if x is not None} - {*allowed}):
            flag = "items-file" if option == "items" else option.replace("_", "-")
            raise InputError(f"{rule} has no use for --{flag} (in Python, {option}=).")

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.arms)}

    def column(self, role: str) -> str:
        return self.columns.get(role) or role

    def arms_in(self, table: Table) -> Integers:
        """The number of each row's arm."""
        places = dict.fromkeys(self.withdrawn, WITHDRAWN) | self.places
        places = {as_logged(name): place for name, place in places.items()} | places
        names = table.names(self.column("arm"))
        for name in dict.fromkeys(names):
            if name not in places:
                raise table.error(
                    names.index(name),
                    self.column("arm"),
                    f"{name!r} is not one of the arms. {suggest(name, self.arms[:50])} If it was "
                    f"withdrawn, go on without its rows by adding --withdrawn {name!r} (in Python, "
                    f"withdrawn=[{name!r}]).",
                )
        return np.array([places[name] for name in names], np.int64)
