"""The two families (kinds of problem) in which all arms are scored on the same test items.

An arm, such as a prompt, is called a *candidate* here, and its true mean is its mean score over the
items. Each class lists the family's keys in a space file, and builds the `SharedItems` that runs
draw from.
"""

import dataclasses
import warnings
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tuner.errors import InputWarning
from tuner.problems.direction import oriented
from tuner.problems.problem import ArmCount, Problem, ProblemInFile
from tuner.problems.recorded import control_among
from tuner.problems.shared_items import SharedItems
from tuner.problems.source import Source
from tuner.problems.terms import Terms
from tuner.schema import Mistake, Real, Text, Whole
from tuner.tables.formats import read_as
from tuner.tables.reading import Reading
from tuner.tables.scores import MOST_SCORES, apply_scores, complete_scores
from tuner.tables.suggesting.scores import with_wide_columns
from tuner.tables.versions import latest_versions

ItemCount = Annotated[Whole, Field(ge=2, le=1_000_000)]
Share = Annotated[Real, Field(ge=0, le=1)]


class _ItemProblem(Problem):
    """A problem on shared items, whose space file must set a round's items by `rounds.per_arm`."""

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


class MadeUpItems(_ItemProblem):
    """The family `items`, for which each run makes up a table of scores that are 0 or 1."""

    arms: ArmCount
    items: ItemCount
    # The candidates' true means scatter around `accuracy`, with `spread` as standard deviation.
    accuracy: Share = 0.7
    spread: Share = 0.03
    # This is the correlation between two candidates' scores on the same item.
    correlation: Share = 0.5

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


class RecordedItems(Reading, ProblemInFile, _ItemProblem):
    """The family `scores`, for which each run draws candidates and items from the user's table.

    The keys that say how to read the table are inherited from `Reading`.
    """

    single_values: ClassVar[set[str]] = {*Problem.single_values, "rewards", "distinct"}

    control: Text | None = None
    arms: ArmCount | None = None
    items: ItemCount | None = None
    # This share of each candidate's scores is replaced by its scores on other items. That weakens
    # the correlation between candidates.
    shuffle: Share | None = None

    def title(self) -> str:
        return super().title() + (f", {self.arms:,} candidates" if self.arms else "")

    def from_file(self, file: Path, terms: Terms) -> SharedItems:
        self.check_scores()
        cells, _ = latest_versions(read_as(file, self), self.as_keys(), [])
        found = complete_scores(apply_scores(cells, *with_wide_columns(cells, self)))
        # The notes tell of scores that were left out or combined. A user who set `error`, `epoch`
        # or `skip` has asked for that, and needs no warning.
        for note in [] if self.error or self.epoch or self.skip else found.notes:
            warnings.warn(f"{self.path}: {note}", InputWarning, stacklevel=2)
        # Adding 0.0 turns −0.0 into 0.0, so that equal tables get the same hash.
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
