"""What every entry under `problems` has in common."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from tuner.problems.direction import Direction
from tuner.problems.source import Source
from tuner.schema import Schema, Text, Whole

MOST_ARMS = 1_000_000
MOST_RUNS = 10_000_000

ArmCount = Annotated[Whole, Field(ge=2, le=MOST_ARMS)]
RunCount = Annotated[Whole, Field(ge=1, le=MOST_RUNS)]
SampleCount = Annotated[Whole, Field(ge=2, le=10**12)]


@dataclass(frozen=True)
class Terms:
    """What a problem takes from the rest of its space file."""

    folder: Path = Path()  # where paths start
    tolerance: float = 0.0
    direction: Direction = "maximize"


class Problem(Schema):
    """One combination of an entry's values."""

    single_values: ClassVar[set[str]] = {"family", "name"}  # keys whose lists do not expand

    family: str
    name: Text | None = None
    runs: RunCount | None = None
    max_samples: SampleCount | None = None

    def title(self) -> str:
        """The scenario's name, unless the file gives one."""
        raise NotImplementedError

    def distribution(self, terms: Terms) -> Source:
        """With rewards as a rule sees them. Raises `Mistake` if the values do not fit together."""
        raise NotImplementedError

    def unused_keys(self) -> set[str]:
        return set()

    def description(self) -> dict[str, Any]:
        """The keys that define the distribution, with defaults filled in."""
        left_out = {"name", "runs", "max_samples", *self.unused_keys()}
        keys = self.model_dump(exclude=left_out, exclude_none=True)
        if "path" in keys and Path(keys["path"]).is_absolute():  # results are passed around
            keys["path"] = Path(keys["path"]).name
        return keys
