"""What the user has said about an experiment, besides its configuration."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tuner.core.arrays import Integers
from tuner.errors import suggest
from tuner.tables.spreadsheet import as_text
from tuner.tables.table import Table

WITHDRAWN = -1  # in place of an arm's number


@dataclass(frozen=True)
class Setup:
    log: Path | None
    arms: list[str]  # shuffled, and without the withdrawn ones
    withdrawn: list[str]
    seed: int
    columns: Mapping[str, str | None]  # the user's names for the log's columns

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.arms)}

    def column(self, role: str) -> str:
        return self.columns.get(role) or role

    def arms_in(self, table: Table) -> Integers:
        """The number of each row's arm."""
        places = dict.fromkeys(self.withdrawn, WITHDRAWN) | self.places
        places = {str(as_text(name)): place for name, place in places.items()} | places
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
