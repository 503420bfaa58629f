"""What a configuration's certificate says was measured."""

from typing import Any

from pydantic import Field

from tuner.sampling.tuned import Covered
from tuner.schema import LENIENT, Real, Schema


class _Measured(Schema):
    model_config = LENIENT
    algorithm: str
    parameters: dict[str, Any]
    mean_rounds: Real | None = None


class Certificate(Schema):
    model_config = LENIENT
    scenarios: list[_Measured] = Field(default_factory=list)
    covers: Covered | None = None
    false_positive_rate: Real | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.covers or self.scenarios)

    @property
    def usual_rounds(self) -> float | None:
        """In the first scenario, which is one of the user's own."""
        return self.scenarios[0].mean_rounds if self.scenarios else None
