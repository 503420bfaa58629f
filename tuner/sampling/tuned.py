"""A tuned configuration, with all that it takes to run it outside its study."""

from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import Field, model_validator

from tuner.algorithms import Configuration
from tuner.problems.direction import Direction
from tuner.problems.problem import SampleCount
from tuner.problems.terms import Rounds, Terms
from tuner.schema import LENIENT, Positive, Real, Schema


class Encoding(Schema):
    """How a context's raw features are standardised, and which arms the data had."""

    model_config = LENIENT
    features: list[str]
    mean: list[Real]
    scale: list[Positive]
    arms: list[str]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not len(self.features) == len(self.mean) == len(self.scale):
            raise ValueError("needs a mean and a scale for each feature.")
        return self


class CoveredScenario(Schema):
    model_config = LENIENT
    arms: list[int] = Field(min_length=1)  # the fewest and the most
    noise: Real
    rewards: tuple[Real, Real] | None = None  # the least and the largest, in the user's sign
    means: tuple[Real, Real] | None = None  # the same of the arms' means, in rounds of totals
    traffic: Positive | None = None  # a round's samples, in all or for each arm as in `rounds`
    items: Positive | None = None  # if they are shared


class Covered(Schema):
    """What a certificate's scenarios were like."""

    model_config = LENIENT
    arms: list[int] = Field(min_length=1)
    noise: Real
    tolerance: Real
    max_samples: SampleCount
    direction: Direction = "maximize"
    contexts: Encoding | None = None
    rounds: Rounds | None = None
    control: bool = False
    top: int = 1
    scenarios: list[CoveredScenario] = Field(min_length=1)


@dataclass(frozen=True)
class Tuned:
    configuration: Configuration
    tolerance: float
    max_samples: int
    certified: bool
    covers: Covered | None
    encoding: Encoding | None
    direction: Direction = "maximize"
    is_unbacked: bool = False  # whether it claims a certificate that is missing, or is not its own
    delta: float = 0.05
    rounds: Rounds | None = None
    control: bool = False
    top: int = 1
    usual_rounds: float | None = None  # how long the certificate's runs took
    false_positive_rate: float | None = None  # its bound, if it has a control and still holds
    reading: dict[str, Any] = field(default_factory=dict)  # of the pilot that it was tuned on

    @property
    def terms(self) -> Terms:
        return Terms(
            tolerance=self.tolerance,
            direction=self.direction,
            rounds=self.rounds,
            control=self.control,
            top=self.top,
        )
