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
from tuner.live.naming import short
from tuner.shell import flags
from tuner.tables.observations import Observations
from tuner.tables.reading import Reading, columns_in
from tuner.tables.spreadsheet import from_text
from tuner.tables.suggesting.question import Question, cost_in
from tuner.tables.table import Labels, Table

WITHDRAWN = -1  # in place of an arm's number


def as_logged(name: str) -> str:
    """A name as it is read back from a log that it was written to."""
    return from_text(name).replace("\r\n", "\n").replace("\r", "\n")


def with_spellings(places: Mapping[str, int]) -> dict[str, int]:
    """Also by each way in which a log may spell a name."""
    others = {as_logged(x): place for name, place in places.items() for x in (name, short(name))}
    return others | dict(places)


@dataclass(frozen=True)
class Setup:
    log: Path | Table | None  # a frame's table is only where it starts
    arms: list[str]  # shuffled, and without the withdrawn ones; none if the log is to name them
    withdrawn: list[str]
    seed: int
    columns: Mapping[str, Any]  # what the user has said of the log's columns, by role
    control: str | None = None
    items: Sequence[object] | None = None
    originals: Mapping[str, object] | None = None  # by name, each arm as it was given
    uneven_split: bool = False  # whether the user chose one
    sheet: str | None = None
    remembered: Mapping[str, Any] = field(default_factory=dict)  # how the rule's pilot was read
    knows_direction: bool = False  # whether the user has said which way is better
    split: Mapping[str, float] | None = None  # by arm, its part of one that the user has stated
    # With shared items: by name, the values of arms and of items that were given as dicts.
    arm_values: Mapping[str, object] | None = None
    item_values: Mapping[str, object] | None = None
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
            if not {name, as_logged(name), as_logged(short(name))} & self.names_met:
                raise InputError(
                    f"Cannot withdraw {name!r}: it is neither among the arms nor in the log. "
                    f"{suggest(name, sorted(self.names_met)[:50])}"
                )

    def with_arms_of(self, logged: Sequence[str]) -> "Setup":
        if len(logged) < 2:
            raise InputError(
                "The log does not name the arms yet. List them with --arms A,B,C (in Python, "
                "arms=)."
            )
        return self.with_arms(logged)

    def ask_of_direction(self, reading: Reading) -> None:
        named = columns_in(self.columns) + columns_in(self.remembered)
        if (cost := cost_in(reading)) and not (self.knows_direction or cost in named):
            raise Question(
                f"This rule looks for the most {cost}. If less is better, tune it again with "
                "--minimize, or name another column.",
                [{"maximize": True}],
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
        column, rows = self.column("arm"), range(len(table.lines))
        return self._numbered(table.labels(column), table, column, rows).astype(np.int64)

    def arms_of(self, found: Observations) -> Integers:
        return self._numbered(found.arms, found.table, found.reading.arm, found.rows)

    def _numbered(
        self, arms: Labels, table: Table, column: str | None, rows: Integers | range
    ) -> Integers:
        places = with_spellings(dict.fromkeys(self.withdrawn, WITHDRAWN) | self.places)
        self.names_met.update(arms.names)
        for name in (name for name in arms.names if name not in places):
            raise table.error(
                rows[arms.first_row(name)],
                column or name,
                f"{name!r} is not one of the arms. {suggest(name, self.arms[:50])} If it was "
                f"withdrawn, go on without its rows by adding {self.withdrawing(name)}.",
            )
        return np.array([places[name] for name in arms.names], arms.codes.dtype)[arms.codes]
