"""The families of shared items: their keys in a space file, and the tables they give."""

import dataclasses
import warnings
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tuner.errors import InputError, InputWarning
from tuner.problems.direction import oriented
from tuner.problems.problem import ArmCount, Problem, Terms
from tuner.problems.recorded import control_among
from tuner.problems.shared_items import SharedItems
from tuner.problems.source import Source
from tuner.schema import Mistake, Real, Text, Whole
from tuner.tables.formats import read_as
from tuner.tables.reading import Reading
from tuner.tables.scores import MOST_SCORES, apply_scores, complete_scores
from tuner.tables.suggesting.scores import with_wide_columns
from tuner.tables.versions import latest_versions

ItemCount = Annotated[Whole, Field(ge=2, le=1_000_000)]
Share = Annotated[Real, Field(ge=0, le=1)]


class _OnItems(Problem):
    def in_rounds(self, source: Source, terms: Terms) -> Source:
        assert isinstance(source, SharedItems)
        if not (terms.rounds and terms.rounds.per_arm):
            raise Mistake(
                (), "has shared items. Say how many a round has: `rounds: {per_arm: 10}`."
            )
        for key in {"drift", "traffic"} & self.model_fields_set:
            raise Mistake((key,), "does not apply to shared items. Remove it.")
        if max(source.arms, source.drawn) * source.items > MOST_SCORES:
            raise Mistake((), f"has more than {MOST_SCORES:,} scores in a run. Use fewer items.")
        return source


class Items(_OnItems):
    arms: ArmCount
    items: ItemCount
    accuracy: Share = 0.7  # the candidates' mean
    spread: Share = 0.03  # their standard deviation
    correlation: Share = 0.5  # of two candidates' scores on an item

    def title(self) -> str:
        return f"{self.arms:,} candidates, {self.items:,} items"

    def distribution(self, terms: Terms) -> SharedItems:
        accuracy = oriented(self.accuracy, terms.direction)
        return SharedItems(
            terms,
            self.arms,
            self.items,
            accuracy=accuracy,
            spread=self.spread,
            correlation=self.correlation,
        )


class _InFile(_OnItems):
    path: Text


class Scores(Reading, _InFile):
    single_values: ClassVar[set[str]] = {*Problem.single_values, "rewards", "distinct"}

    control: Text | None = None
    arms: ArmCount | None = None
    items: ItemCount | None = None
    shuffle: Share | None = None

    def title(self) -> str:
        return Path(self.path).name + (f", {self.arms:,} candidates" if self.arms else "")

    def distribution(self, terms: Terms) -> SharedItems:
        self.check_scores()
        try:
            cells, _ = latest_versions(read_as(terms.folder / self.path, self), self.as_keys(), [])
            found = complete_scores(apply_scores(cells, *with_wide_columns(cells, self)))
        except InputError as error:
            raise Mistake(("path",), f"cannot be used. {error}") from None
        # What its keys ask for is no surprise.
        for note in [] if self.error or self.epoch or self.skip else found.notes:
            warnings.warn(f"{self.path}: {note}", InputWarning, stacklevel=2)
        table = np.ascontiguousarray(oriented(found.scores, terms.direction) + 0.0)
        control = next(iter(control_among(found.names, self.control, terms)), None)
        return SharedItems(terms, len(table), table.shape[1], table, control)

    def posed(self, origin: Source, terms: Terms) -> Source:
        assert isinstance(origin, SharedItems)
        if self.arms and self.arms > origin.drawn:
            raise Mistake(("arms",), f"is more than the table's {origin.drawn:,} candidates.")
        drawn, items = self.arms or origin.drawn, self.items or origin.items
        source = dataclasses.replace(origin, drawn=drawn, items=items, shuffle=self.shuffle or 0.0)
        return super().posed(source, terms)
