"""What every entry under `problems` has in common."""

import statistics
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from tuner.problems.distribution import Distribution
from tuner.problems.source import Source
from tuner.problems.terms import Terms
from tuner.problems.totals import Totals
from tuner.problems.variation import MOST_ARMS, ArmCount, Vary
from tuner.schema import Mistake, Positive, Real, Schema, Text, Whole

__all__ = ["MOST_ARMS", "MOST_RUNS", "ArmCount", "Problem", "RunCount", "SampleCount", "Terms"]

MOST_RUNS = 10_000_000

RunCount = Annotated[Whole, Field(ge=1, le=MOST_RUNS)]
SampleCount = Annotated[Whole, Field(ge=2, le=10**12)]


class Problem(Schema):
    """One combination of an entry's values."""

    single_values: ClassVar[set[str]] = {
        "family",
        "name",
        "drift",
    }  # keys whose lists do not expand

    family: str
    name: Text | None = None
    runs: RunCount | None = None
    max_samples: SampleCount | None = None
    weight: Annotated[Real, Field(ge=0)] = 1.0  # in the cost
    vary: Vary | None = None
    drift: Annotated[list[Positive], Field(min_length=1, max_length=10_000)] | None = None
    traffic: Positive | None = None  # multiplies a round's size

    def title(self) -> str:
        """The scenario's name, unless the file gives one."""
        raise NotImplementedError

    def distribution(self, terms: Terms) -> Source:
        """With rewards as a rule sees them. Raises `Mistake` if the values do not fit together."""
        raise NotImplementedError

    def posed(self, origin: Source, terms: Terms) -> Source:
        """What runs draw from, given the `origin` that `distribution` gave."""
        return self.in_rounds(origin.varied(self.vary, terms) if self.vary else origin, terms)

    def in_rounds(self, source: Source, terms: Terms) -> Source:
        """`source` as it is, if the space has no rounds."""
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
        return set()

    def description(self) -> dict[str, Any]:
        """The keys that define the distribution, with defaults filled in."""
        left_out = {"name", "runs", "max_samples", "weight", "vary", *self.unused_keys()}
        keys = self.model_dump(exclude=left_out, exclude_none=True)
        if "path" in keys and Path(keys["path"]).is_absolute():  # results are passed around
            keys["path"] = Path(keys["path"]).name
        return keys | ({"vary": self.vary.model_dump(exclude_defaults=True)} if self.vary else {})
