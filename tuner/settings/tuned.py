"""A tuned configuration, with all that it takes to run it outside its study."""

from dataclasses import dataclass
from typing import Self

from pydantic import model_validator

from tuner.algorithms import Configuration
from tuner.problems.direction import Direction
from tuner.problems.problem import SampleCount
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


class Covered(Schema):
    """What a certificate's scenarios were like."""

    model_config = LENIENT
    arms: list[int]
    noise: Real
    tolerance: Real
    max_samples: SampleCount


@dataclass(frozen=True)
class Tuned:
    configuration: Configuration
    tolerance: float
    max_samples: int
    certified: bool
    covers: Covered | None
    encoding: Encoding | None
    direction: Direction = "maximize"
