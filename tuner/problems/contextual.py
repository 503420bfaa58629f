"""The two families of contextual problems, where the best arm depends on observed features.

A *family* is a kind of problem that a space file can name. Each class lists the family's keys in a
space file, and builds the `Contexts` that runs draw from.
"""

from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.problems.contexts import Contexts
from tuner.problems.problem import Problem, ProblemInFile
from tuner.problems.terms import Terms
from tuner.schema import Mistake, Real, Text, Whole
from tuner.tables.formats import read, with_rows
from tuner.tables.table import Table

MOST_CONTEXTUAL_ARMS = 1000
_MOST_FEATURES = 2000

TestCount = Annotated[Whole, Field(ge=1, le=10_000)]


class Sine(Problem):
    """The family `sine`, in which arm a = 1, 2, … has the mean sin(a·x) in the context x."""

    arms: Annotated[Whole, Field(ge=2, le=MOST_CONTEXTUAL_ARMS)]
    sigma: Annotated[Real, Field(ge=0)] = 0.1
    test_contexts: TestCount = 300

    def title(self) -> str:
        noise = "" if self.sigma == 0.1 else f", noise {self.sigma:g}"
        return f"sine, {self.arms} arms{noise}"

    def distribution(self, terms: Terms) -> Contexts:
        return Contexts(self.arms, self.test_contexts, self.sigma, direction=terms.direction)


class RecordedContexts(ProblemInFile):
    """The family `data` when it has `features`, so that each row of the table is a context."""

    single_values: ClassVar[set[str]] = {*Problem.single_values, "features", "rewards"}

    features: Annotated[list[Text], Field(min_length=1, max_length=_MOST_FEATURES)]
    # Either `label` names a column with each row's correct arm, which gets the reward 1 and the
    # others 0, or `rewards` names a column of rewards for each arm.
    label: Text | None = None
    rewards: Annotated[list[Text], Field(min_length=2)] | None = None
    test_contexts: TestCount | None = None

    def from_file(self, file: Path, terms: Terms) -> Contexts:
        if bool(self.label) == bool(self.rewards):
            raise Mistake(
                (), "needs either `label` (an arm per class) or `rewards` (a column per arm)."
            )
        if self.label and terms.direction == "minimize":
            raise Mistake(("label",), "names each row's best arm, so there is nothing to minimize.")
        columns = [*self.features, *(self.rewards or [str(self.label)])]
        if len(set(columns)) < len(columns):
            raise Mistake((), "uses one column for two purposes. Name a different one for each.")
        table = with_rows(read(file, columns))
        raw = np.column_stack([table.numbers(name) for name in self.features])
        arms, rewards = self._arms(table)

        # By default a fifth of the rows, and at most 300, are kept from exploring, and used to
        # judge the arms that a run recommends.
        tests = self.test_contexts or min(max(len(raw) // 5, 1), 300)
        if tests >= len(raw):
            raise Mistake((), f"has {len(raw)} row(s), and none left to explore after {tests}.")
        # The last digits of a sum depend on the order of the rows. Rounding removes them, because
        # the seeds of the runs come from a hash of the standardised features.
        centre = [float(f"{x:.10g}") for x in raw.mean(axis=0)]
        scale = [float(f"{x:.10g}") for x in np.where(np.ptp(raw, axis=0), raw.std(axis=0), 1)]
        encoding = {"features": self.features, "mean": centre, "scale": scale, "arms": arms}
        return Contexts(
            len(arms), tests, 0.0, (raw - centre) / scale, rewards, encoding, terms.direction
        )

    def _arms(self, table: Table) -> tuple[list[str], Floats]:
        """Return the names of the arms, and their rewards with the shape (rows, arms)."""
        labels = table.labels(self.label) if self.label else None
        arms = sorted(labels.names) if labels else list(self.rewards or [])
        if not 2 <= len(arms) <= MOST_CONTEXTUAL_ARMS:
            raise InputError(f"It gives {len(arms):,} arm(s), and needs 2 to 1,000.")
        if not labels:
            return arms, np.column_stack([table.numbers(name) for name in arms])
        places = np.array([*map(arms.index, labels.names)])
        return arms, np.eye(len(arms))[places[labels.codes]]
