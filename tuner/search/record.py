"""All that a study knows besides its trials: the content of study.json."""

from dataclasses import dataclass, field
from typing import Any

from tuner.search.certification import Attempt
from tuner.search.result import Result
from tuner.simulation.measurement import measurement

STUDY_FORMAT = 1
CONFIGURATION_FORMAT = 1


@dataclass(frozen=True)
class ScenarioLabel:
    name: str
    problem: dict[str, Any]


@dataclass(frozen=True)
class Ending:
    """What followed the search, when it had so many trials."""

    trials: int
    exhausted: bool  # whether the space had no more to try
    finalists: list[Result]
    attempt: int | None  # its number, from 1; None if no finalist was worth testing
    closest_miss: Result | None  # if the study has no winner
    advice: list[str]
    front: list[Result]


@dataclass
class Record:
    definition: dict[str, Any]
    scenarios: list[ScenarioLabel]
    attempts: list[Attempt] = field(default_factory=list)
    baselines: list[Result] = field(default_factory=list)
    ending: Ending | None = None
    format: int = STUDY_FORMAT

    @property
    def target(self) -> float:
        return float(1 - self.definition["delta"])

    @property
    def confidence(self) -> float:
        return float(self.definition["certify"]["confidence"])

    @property
    def winner(self) -> Result | None:
        """The cheapest configuration that any attempt certified."""
        passed = [result for attempt in self.attempts for result in attempt.passed or ()]
        return min(passed, key=lambda result: result.cost, default=None)

    @property
    def winning_attempt(self) -> int | None:
        numbered = enumerate(self.attempts, 1)
        return next((n for n, attempt in numbered if self.winner in (attempt.passed or ())), None)

    def error_bound(self, attempts: int) -> float:
        """The most that the chance of any false certificate can be, after so many attempts."""
        return min(round(attempts * (1 - self.confidence), 15), 1)

    def measurements(self, result: Result) -> list[dict[str, Any]]:
        candidate = result.candidate
        return [
            measurement(
                candidate.algorithm,
                candidate.parameters,
                self.scenarios[s].name,
                self.scenarios[s].problem,
                tally,
                self.confidence,
            )
            for s, tally in result.tallies.items()
        ]

    def best(self) -> dict[str, Any] | None:
        """The content of best.json."""
        winner, attempt = self.winner, self.winning_attempt
        if winner is None or attempt is None:
            return None
        return {
            "format": CONFIGURATION_FORMAT,
            "algorithm": winner.candidate.algorithm,
            "parameters": dict(winner.candidate.parameters),
            "delta": self.definition["delta"],
            "tolerance": self.definition["tolerance"],
            "max_samples": max(self.definition["max_samples"]),
            "cost": winner.cost,
            "certified": True,
            "certificate": {
                "confidence": self.confidence,
                "attempt": attempt,
                "error_bound": self.error_bound(attempt),
                "streams": self.attempts[attempt - 1].streams,
                "scenarios": self.measurements(winner),
            },
        }
