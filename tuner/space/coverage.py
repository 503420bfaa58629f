"""What a configuration's certificate says was measured."""

from typing import Any

from pydantic import Field

from tuner.sampling.tuned import Covered, CoveredScenario
from tuner.schema import LENIENT, Real, Schema


class _Problem(Schema):
    """The keys of a scenario's problem that tell what it was like."""

    model_config = LENIENT
    arms: int | None = None
    means: list[Real] | None = None
    sigma: Real | None = None
    rewards: str | list[str] | None = None
    successes: str | None = None
    counts: dict[str, Real] | None = None
    features: list[str] | None = None

    def within(self, covers: Covered) -> CoveredScenario:
        """Whatever the problem leaves open is as in the whole certificate."""
        arms = len(self.means) if self.means else self.arms
        noise, limits = covers.noise if self.sigma is None else self.sigma, None
        if self.rewards == "bernoulli" or self.successes:
            noise, limits = min(covers.noise, 0.5), (0.0, 1.0)
        elif self.counts:
            limits = min(self.counts.values()), max(self.counts.values())
        return CoveredScenario(arms=[arms] if arms else covers.arms, noise=noise, rewards=limits)


class _Measured(Schema):
    model_config = LENIENT
    algorithm: str
    parameters: dict[str, Any]
    problem: _Problem = _Problem()  # a Hydra export has none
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

    def coverage(self) -> Covered | None:
        """`covers`, always with its scenarios, which early certificates did not list there."""
        if not self.covers or self.covers.scenarios:
            return self.covers
        problems = [measured.problem for measured in self.scenarios] or [_Problem()]
        scenarios = [problem.within(self.covers) for problem in problems]
        return self.covers.model_copy(update={"scenarios": scenarios})
