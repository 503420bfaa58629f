"""This module defines `Tuned`: a rule with everything that is needed to run it outside its study.

It is read from a file such as best.json, and is used to run a live experiment or to export the
rule. The other classes are parts of that file. They say what the rule's certificate covers, which
is the range of problems on which its accuracy was shown.
"""

from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import Field, model_validator

from tuner.algorithms import Configuration
from tuner.problems.direction import Direction
from tuner.problems.problem import SampleCount
from tuner.problems.terms import Rounds, Terms
from tuner.schema import LENIENT, Positive, Real, Schema


class Encoding(Schema):
    """The way in which a context's raw features are standardised, and the names of the arms."""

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
    """The range of problems in one of the scenarios on which a rule was certified."""

    model_config = LENIENT
    arms: list[int] = Field(min_length=1)  # These are the fewest and the most arms.
    noise: Real
    # These are the least and the largest reward on the user's own scale. Unlike the rewards that a
    # rule sees, they are not flipped when smaller is better.
    rewards: tuple[Real, Real] | None = None
    # The arms' true means had this range. It is given only for rounds without shared items.
    means: tuple[Real, Real] | None = None
    # This is the number of samples in a round: of all arms if `rounds` sets `total`, or of each arm
    # if it sets `per_arm`.
    traffic: Positive | None = None
    items: Positive | None = None  # This is the number of items, if all arms share them.


class Covered(Schema):
    """The conditions under which a rule was certified, which a live experiment must meet."""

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
    """A configuration, the options of the experiment that it is for, and what is certified."""

    configuration: Configuration
    tolerance: float
    max_samples: int
    certified: bool
    covers: Covered | None
    encoding: Encoding | None
    direction: Direction = "maximize"
    # This is true if the file claims a certificate that is missing or is for another rule.
    is_unbacked: bool = False
    delta: float = 0.05
    rounds: Rounds | None = None
    control: bool = False
    top: int = 1
    # This is the mean number of rounds in the certificate's first scenario.
    usual_rounds: float | None = None
    # This is the certified bound on the chance of a false positive, if the certificate applies.
    false_positive_rate: float | None = None
    # This says what each column meant in the pilot data that the rule was tuned on.
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def terms(self) -> Terms:
        return Terms(
            tolerance=self.tolerance,
            direction=self.direction,
            rounds=self.rounds,
            control=self.control,
            top=self.top,
        )
