"""The schemas of the keys at the top level of a space file.

A space file either tunes rules on `problems`, or tunes a user's `simulator` on `scenarios`.
`loading.py` checks a file against one of these two schemas. The keys whose meaning depends on
others, such as the parameters under `search`, are checked later by the modules that read them.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator
from pydantic_core import ErrorDetails

from tuner.problems.direction import Direction
from tuner.problems.problem import RunCount, SampleCount
from tuner.problems.terms import Rounds, Terms
from tuner.schema import AnyCase, Mistake, Positive, Real, Schema, Text, Whole
from tuner.simulation.costing import Objective
from tuner.simulation.measures import COST
from tuner.simulation.processes import RUN_TIMEOUT
from tuner.space.constraints import ConstraintKeys, ScenarioName

MOST_SCENARIOS = 200
USUAL_DELTA = 0.05

TrialCount = Annotated[Whole, Field(ge=1, le=10_000)]
SamplerName = Annotated[Literal["surrogate", "tpe", "random", "qmc", "nsga2"], AnyCase]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]


class Certify(Schema):
    """The keys under `certify`."""

    confidence: Real = 0.99
    runs: RunCount | None = None

    @field_validator("confidence")
    @classmethod
    def _is_a_confidence(cls, value: float) -> float:
        if not 0.5 <= value < 1:
            raise ValueError(
                f"is {value:g}, but must be at least 0.5 and below 1. "
                "For 99% confidence, write `confidence: 0.99`."
            )
        return value


_NESTED: dict[object, type[Schema]] = {
    "certify": Certify,
    "rounds": Rounds,
    "constraints": ConstraintKeys,
}


class _CommonKeys(Schema):
    """The keys that both kinds of space file have."""

    format: Whole
    delta: Real = USUAL_DELTA
    trials: TrialCount = 200
    seed: Seed = 0
    objective: Annotated[Objective, AnyCase] = "geometric_mean"
    sampler: SamplerName = "surrogate"
    # YAML reads a key with nothing after it as None.
    certify: Annotated[Certify, BeforeValidator(lambda x: {} if x is None else x)] = Certify()

    @field_validator("delta", mode="wrap")
    @classmethod
    def _is_a_failure_rate(cls, value: object, as_number: Callable[[object], float]) -> float:
        if str(value).endswith("%") or not 0 < as_number(value) <= 0.5:
            raise ValueError(
                f"is {value}, but it is the share of wrong answers that you accept, above 0 and "
                "at most 0.5. For 95% accuracy, write `delta: 0.05`."
            )
        return as_number(value)

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        """Word a mistake. A value of the wrong type or length gets its field's `description`."""
        key, *inside = error["loc"] or [""]
        # A mistake inside a nested key goes to that key's schema, which knows the names to suggest.
        if inside and key in _NESTED:
            return _NESTED[key]._explain(error)
        field = cls.model_fields.get(str(key))
        if field and field.description and not inside and error["type"] != "missing":
            return f"must be {field.description}."
        return super()._explain(error)


class RuleKeys(_CommonKeys):
    """The top level of a space file that tunes rules."""

    tolerance: Annotated[Real, Field(ge=0)] = 0.0
    max_samples: SampleCount | None = None
    direction: Annotated[Direction, AnyCase] = "maximize"
    guard: bool = False
    rounds: Rounds | None = None
    control: bool = False
    top: Annotated[Whole, Field(ge=1)] = 1
    problems: Sequence[dict[Any, Any]] = Field(
        min_length=1, description="a list of problems, such as [{family: means, means: [0.6, 0.4]}]"
    )
    search: Any

    def terms(self, folder: Path) -> Terms:
        """Return what all of the file's problems share. Their data files lie in `folder`."""
        if not self.rounds and (self.control or self.top > 1):
            key = "control" if self.control else "top"
            raise Mistake(
                (key,), "needs `rounds`, such as `rounds: {total: 6000}` or {per_arm: 10}."
            )
        if self.control and self.top > 1:
            raise Mistake(
                ("top",), "cannot go with a control, which one arm must beat. Remove one."
            )
        rounds = self.rounds and self.rounds.safeguarded(self.control, self.guard)
        return Terms(folder, self.tolerance, self.direction, rounds, self.control, self.top)


class SimulatorKeys(_CommonKeys):
    """The top level of a space file that tunes a user's simulator."""

    trials: TrialCount = 100
    # A simulator's costs may be 0 or negative, and then have no geometric mean.
    objective: Annotated[Objective, AnyCase] = "mean"
    run_timeout: Positive = RUN_TIMEOUT
    simulator: Any
    scenarios: Sequence[dict[Any, Any]] | None = Field(
        None,
        min_length=1,
        max_length=MOST_SCENARIOS,
        description=f"a list of 1 to {MOST_SCENARIOS} dicts, such as [{{name: easy, gap: 0.5}}]",
    )
    cost: Text = COST
    constraints: Sequence[ConstraintKeys] | None = Field(
        None,
        min_length=1,
        max_length=50,
        description="a list of 1 to 50 constraints, such as [{measure: late, at_most: 0.05}]",
    )
    weights: dict[ScenarioName, Annotated[Real, Field(ge=0)]] | None = Field(
        None, description="the weights of scenarios by their names, such as {busy: 2}"
    )
    start: Annotated[
        Sequence[dict[Any, Any]] | None,
        BeforeValidator(lambda x: [x] if isinstance(x, Mapping) else x),
    ] = Field(None, max_length=12, description="a list of up to 12 points, such as [{width: 2}]")
    valid: Any = None
    search: dict[Any, Any] = Field(
        max_length=50,
        description="a dict of up to 50 parameters, such as {width: {low: 0.5, high: 6}}",
    )
