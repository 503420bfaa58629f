"""The schema of the `certificate` inside a stored configuration such as best.json.

`config_file.py` reads it to check that the configuration is still the one that was certified, and
to tell a live experiment which problems were simulated. Keys that are not needed for that are
ignored.
"""

from typing import Any

from pydantic import Field

from tuner.sampling.tuned import Covered
from tuner.schema import LENIENT, Mistake, Real, Schema
from tuner.tables.reading import Reading


class _Measured(Schema):
    """The record of one scenario, which is one kind of problem that the rule was certified on."""

    model_config = LENIENT
    algorithm: str
    parameters: dict[str, Any]
    accuracy_low: Real | None = None
    mean_rounds: Real | None = None
    problem: dict[str, Any] = Field(default_factory=dict)


class Certificate(Schema):
    """The evidence for a configuration, and a summary of the problems that it `covers`."""

    model_config = LENIENT
    scenarios: list[_Measured] = Field(default_factory=list)
    covers: Covered | None = None
    false_positive_rate: Real | None = None

    @property
    def reading(self) -> dict[str, Any]:
        """The keys that say how the first scenario's data were read, if they came from a table.

        A live experiment uses them as a first guess at the columns of its own log.
        """
        problem = self.scenarios[0].problem if self.scenarios else {}
        if problem.get("family") not in ("data", "scores"):
            return {}
        keys = {key: x for key, x in problem.items() if key in Reading.model_fields}
        try:
            return Reading.read(keys).as_keys()
        except Mistake:  # An experiment can do without this guess.
            return {}

    @property
    def usual_rounds(self) -> float | None:
        """The mean number of rounds that a run took in the first scenario.

        That scenario is from the user's space file, since those that a study adds come last.
        """
        return self.scenarios[0].mean_rounds if self.scenarios else None
