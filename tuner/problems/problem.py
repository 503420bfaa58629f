"""The base classes of the families of problems, with the keys that all of them share.

A problem is one entry under `problems` in a space file, and its *family* says of which kind it is,
such as `random` or `data`. Where it has a list of values, `space/scenarios.py` reads it once for
each combination, and makes a scenario of each. A `Source` is the distribution from which the
scenario's runs draw their means and rewards.

A problem's key `vary` changes one aspect of it, such as its gaps or its noise. The file's key
`rounds` makes the samples of all its problems arrive in rounds.
"""

import statistics
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from tuner.errors import InputError
from tuner.problems.distribution import Distribution
from tuner.problems.source import Source
from tuner.problems.terms import Terms
from tuner.problems.totals import Totals
from tuner.problems.variation import MOST_ARMS as MOST_ARMS
from tuner.problems.variation import ArmCount as ArmCount
from tuner.problems.variation import Vary
from tuner.schema import Mistake, Positive, Real, Schema, Text, Whole

MOST_RUNS = 10_000_000

RunCount = Annotated[Whole, Field(ge=1, le=MOST_RUNS)]
SampleCount = Annotated[Whole, Field(ge=2, le=10**12)]


class Problem(Schema):
    """One entry under `problems`, with a single value chosen from each of its lists."""

    # A list under one of these keys is one value, and does not make a scenario for each element.
    single_values: ClassVar[set[str]] = {"family", "name", "drift"}

    family: str
    name: Text | None = None
    runs: RunCount | None = None
    max_samples: SampleCount | None = None
    # The weight says how much this scenario counts in the study's cost.
    weight: Annotated[Real, Field(ge=0)] = 1.0
    vary: Vary | None = None
    # In successive rounds, all means are multiplied by these factors, which then repeat. The
    # factors are first scaled so that their average is 1.
    drift: Annotated[list[Positive], Field(min_length=1, max_length=10_000)] | None = None
    # The size of each round is multiplied by this.
    traffic: Positive | None = None

    @abstractmethod
    def title(self) -> str:
        """Return the name that the scenario gets if the file gives it none."""

    @abstractmethod
    def distribution(self, terms: Terms) -> Source:
        """Return the family's own distribution, before `vary` and `rounds` are applied.

        When minimizing, its rewards are already converted so that larger is better. Values that
        do not fit together raise `Mistake`.
        """

    def posed(self, origin: Source, terms: Terms) -> Source:
        """Apply `vary` and `rounds` to `origin`, which is the result of `distribution`."""
        return self.in_rounds(origin.varied(self.vary, terms) if self.vary else origin, terms)

    def in_rounds(self, source: Source, terms: Terms) -> Source:
        """Make the samples of `source` arrive in rounds, if the space file has `rounds`."""
        if not terms.rounds:
            for key in {"drift", "traffic"} & self.model_fields_set:
                raise Mistake(
                    (key,), "needs `rounds`, within which arms are compared. Add that key."
                )
            return source
        if not isinstance(source, Distribution):
            raise Mistake((), "has contexts, which do not come in rounds. Remove `rounds`.")
        drift = self.drift or [1.0]
        return Totals(
            source, terms, tuple(x / statistics.fmean(drift) for x in drift), self.traffic or 1.0
        )

    def unused_keys(self) -> set[str]:
        """Return the keys that have no effect, given the values of the others."""
        return set()

    def description(self) -> dict[str, Any]:
        """Return the keys that define the distribution, with defaults filled in."""
        left_out = {"name", "runs", "max_samples", "weight", "vary", *self.unused_keys()}
        keys = self.model_dump(exclude=left_out, exclude_none=True)
        # Results get shared, and should not reveal the folders of the user's machine.
        if "path" in keys and Path(keys["path"]).is_absolute():
            keys["path"] = Path(keys["path"]).name
        return keys | ({"vary": self.vary.model_dump(exclude_defaults=True)} if self.vary else {})


class ProblemInFile(Problem):
    """A problem whose rewards come from the user's table at `path`."""

    path: Text

    def title(self) -> str:
        return Path(self.path).name

    def distribution(self, terms: Terms) -> Source:
        try:
            return self.from_file(terms.folder / self.path, terms)
        except InputError as error:
            raise Mistake(("path",), f"cannot be used. {error}") from None

    @abstractmethod
    def from_file(self, file: Path, terms: Terms) -> Source:
        """Read the distribution from `file`. Raise `InputError` if the table cannot be used."""
