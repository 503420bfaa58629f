"""What the user has said about an experiment, besides its configuration."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tuner.core.arrays import Integers
from tuner.errors import InputError, suggest
from tuner.live.arguments import arm_names, shuffled_arms
from tuner.shell import flags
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
    names_met: set[str] = field(default_factory=set)  # in the arms or the log; copies share it

    def with_arms(self, names: Iterable[object] | None) -> "Setup":
        arms = arm_names(names)
        self.names_met.update(arms)
        return replace(self, arms=shuffled_arms(arms, set(self.withdrawn), self.seed))

    def withdrawing(self, arm: str) -> str:
        """The option that goes on without `arm` too."""
        names = [*self.withdrawn, arm]
        return f"{flags(withdrawn=names)} (in Python, withdrawn={names!r})"

    def check_withdrawn(self) -> None:
        """Once the log has been read. After a slip, the arm that was meant would still run."""
        for name in self.withdrawn:
            if not {name, as_logged(name)} & self.names_met:
                raise InputError(
                    f"Cannot withdraw {name!r}: it is neither among the arms nor in the log. "
                    f"{suggest(name, sorted(self.names_met)[:50])}"
                )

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
            self.names_met.add(name)
            if name not in places:
                raise table.error(
                    names.index(name),
                    self.column("arm"),
                    f"{name!r} is not one of the arms. {suggest(name, self.arms[:50])} If it was "
                    f"withdrawn, go on without its rows by adding {self.withdrawing(name)}.",
                )
        return np.array([places[name] for name in names], np.int64)
