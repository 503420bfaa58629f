"""What a configuration's certificate says was measured."""

from typing import Any

from pydantic import Field

from tuner.sampling.tuned import Covered
from tuner.schema import LENIENT, Mistake, Real, Schema
from tuner.tables.reading import Reading


class _Measured(Schema):
    model_config = LENIENT
    algorithm: str
    parameters: dict[str, Any]
    mean_rounds: Real | None = None
    problem: dict[str, Any] = Field(default_factory=dict)


class Certificate(Schema):
    model_config = LENIENT
    scenarios: list[_Measured] = Field(default_factory=list)
    covers: Covered | None = None
    false_positive_rate: Real | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.covers or self.scenarios)

    @property
    def reading(self) -> dict[str, Any]:
        """The keys of the first scenario's table, if it has one."""
        problem = self.scenarios[0].problem if self.scenarios else {}
        if problem.get("family") not in ("data", "scores"):
            return {}
        keys = {key: x for key, x in problem.items() if key in Reading.model_fields}
        try:
            return Reading.read(keys).as_keys()
        except Mistake:  # it is only a hint
            return {}

    @property
    def usual_rounds(self) -> float | None:
        """In the first scenario, which is one of the user's own."""
        return self.scenarios[0].mean_rounds if self.scenarios else None
