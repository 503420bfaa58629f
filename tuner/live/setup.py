"""What the user has said about an experiment, besides its rule and its log's columns.

`tuner.api` builds a `Setup`, and the engines, which hold an experiment's results, read it. Engines
refer to an arm by its place, which is its index in `Setup.arms`. A withdrawn arm is one that the
user has taken out, so its rows in the log are skipped.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tuner.core.arrays import Integers
from tuner.errors import InputError, suggest
from tuner.hashing import digest
from tuner.naming import bare_name, former_log_name, log_name
from tuner.problems.problem import MOST_ARMS
from tuner.shell import flags
from tuner.tables.spreadsheet import from_text
from tuner.tables.table import Labels, Table

WITHDRAWN = -1  # This stands for the place of an arm whose rows are skipped.


def with_spellings(places: Mapping[str, int]) -> dict[str, int]:
    """Return `places` with each name also under every spelling that a log may give it.

    A log of scores shortens long names and hides secrets such as API keys. When a cell is read, its
    line ends also become plain newlines.
    """
    return {
        from_text(spelling).replace("\r\n", "\n").replace("\r", "\n"): place
        for name, place in places.items()
        for spelling in (name, log_name(name), former_log_name(name))
    } | dict(places)


@dataclass(frozen=True)
class ItemTerms:
    """The further options that `pick` and `check` set. Arms and items are given by their names."""

    fixed_scores: bool = False  # Only these items matter, and their scores never vary.
    # This is true for `check`, which has two arms and asks whether one is worse than the control.
    is_gate: bool = False
    # This gives each item's group. Items of one group, such as the questions on one document, may
    # have correlated scores.
    groups: Mapping[str, str] = field(default_factory=dict)
    # Logs from earlier releases of this package spelt out some names that are hashed or masked in
    # new logs. These two give each such name's former spelling, so that those logs can be resumed.
    former_items: Mapping[str, str] = field(default_factory=dict)
    former_arms: Mapping[str, str] = field(default_factory=dict)
    lost: Collection[tuple[str, str]] = ()  # The calls for these (arm, item) pairs keep failing.


@dataclass(frozen=True)
class Setup:
    """The arms, the seed and the options of one experiment."""

    withdrawn: list[str]
    seed: int = 0
    # The list is empty if the user gave no arms and the log has not been read yet.
    arms: list[str] = field(default_factory=list)
    control: str | None = None
    items: Sequence[object] | None = None
    # This maps each arm's name to the object that the user passed for it.
    originals: Mapping[str, object] = field(default_factory=dict)
    uneven_split: bool = False  # The user chose to split the traffic unevenly.
    # If arms or shared items were given as a dict, these hold the dict's values by name.
    arm_values: Mapping[str, object] | None = None
    item_values: Mapping[str, object] | None = None
    item_terms: ItemTerms = field(default_factory=ItemTerms)

    def with_arms(self, given: Iterable[object]) -> "Setup":
        """Return the setup with these arms, shuffled by the seed, and without withdrawn ones."""
        names = [*map(bare_name, given)]
        if not 2 <= len(names) <= MOST_ARMS or "" in names:
            raise InputError(
                f"arms must be a list of 2 to {MOST_ARMS:,} names, none of them empty."
            )
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise InputError(f"The arm {name!r} is listed {times} times. Give each its own name.")
        if len(left := {*names} - {*self.withdrawn}) < 2:
            raise InputError(
                "Fewer than 2 arms have not been withdrawn, so there is nothing to compare."
            )
        # In the user's own order, ties would favour whichever arm was listed first.
        return replace(
            self, arms=sorted(left, key=lambda name: digest(self.seed, self.key_of(name)))
        )

    def for_a_log_of(self, logged: Collection[str]) -> "Setup":
        """Return the setup for a log whose arms are `logged`. Use those if the user listed none."""
        known = {*self.originals, *logged}
        for name in self.withdrawn:  # After a typo, the arm that was meant would still run.
            if known.isdisjoint(with_spellings({name: 0})):
                raise InputError(
                    f"Cannot withdraw {name!r}: it is neither among the arms nor in the log. "
                    f"{suggest(name, sorted(known)[:50])}"
                )
        if not self.arms and len(logged) < 2:
            raise InputError("The log does not name the arms yet. List them with --arms A,B,C.")
        # `key_of` is to give an arm's former name only if this log has rows under that name.
        former = {new: old for new, old in self.item_terms.former_arms.items() if old in logged}
        setup = replace(self, item_terms=replace(self.item_terms, former_arms=former))
        is_settled = self.arms and not self.item_terms.former_arms
        return self if is_settled else setup.with_arms(self.arms or logged)

    def key_of(self, arm: str) -> str:
        """Return the name that seeds an arm's random numbers: its former name, if it has one.

        The hash by which a log notices that the arm was edited can depend on this name too.
        """
        return self.item_terms.former_arms.get(arm, arm)

    def withdrawing(self, arm: str) -> str:
        """Return, for a message, the option that withdraws `arm` and all arms withdrawn so far."""
        return flags(withdrawn=[*self.withdrawn, arm])

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.arms)}

    def place_of(self, arm: object) -> int:
        """Return the place of an arm that the user has named, or refuse an unknown one."""
        if (name := bare_name(arm)) not in self.places:
            raise InputError(f"There is no arm {name!r}. {suggest(name, sorted(self.arms))}")
        return self.places[name]

    def spellings(self) -> dict[str, int]:
        """Return the place of each arm, or `WITHDRAWN`, by every name that a log may give it."""
        former = {self.key_of(name): place for name, place in self.places.items()}
        return with_spellings(dict.fromkeys(self.withdrawn, WITHDRAWN) | former | self.places)

    def numbered(
        self, arms: Labels, table: Table, column: str | None, rows: Integers | range
    ) -> Integers:
        """Return the place of each row's arm, or `WITHDRAWN`.

        `arms` has a label for each of the `rows` of `table`. An unknown arm is refused, with an
        error that points at its row and `column`.
        """
        places = self.spellings()
        for name in (name for name in arms.names if name not in places):
            raise table.error(
                rows[arms.first_row(name)],
                column or name,
                f"{name!r} is not one of the arms. {suggest(name, self.arms[:50])} If it was "
                f"withdrawn, go on without its rows by adding {self.withdrawing(name)}.",
            )
        return np.array([places[name] for name in arms.names], arms.codes.dtype)[arms.codes]
