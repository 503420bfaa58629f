"""How one rule did on one problem, in the user's own unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from tuner.sampling import SETTINGS
from tuner.study.result import Result
from tuner.study.store.record import Record, ScenarioLabel
from tuner.views.terminal import amount


@dataclass(frozen=True)
class Vocabulary:
    """The user's own words. Every cost is shown in `unit`s."""

    unit: str = "sample"
    samples_in_a_unit: float = 1
    round: str | None = None  # if a run's length is counted in rounds
    arm: str = "arm"
    right: str = "right"
    has_arms: bool = True  # if not, it is a simulator, whose costs are any numbers

    @classmethod
    def of(cls, record: Record, results: Sequence[Result]) -> Self:
        """Costs are counted in rounds if each has the same samples in all the `results`."""
        if not SETTINGS[record.setting].has_arms:
            return cls(unit="cost", right="successful", has_arms=False)
        if not (name := record.round_name):
            return cls()
        if record.has_items:
            return cls(unit="call", arm="candidate")
        name = "day" if name.casefold() == "days" else name
        sizes = [
            tally.mean_samples / max(tally.mean_rounds or 0, 1)
            for result in results
            for tally in record.own_tallies(result)
        ]
        if sizes and max(sizes) < 1.01 * min(sizes):
            return cls(unit=name, samples_in_a_unit=sizes[0], round=name)
        return cls(round=name)

    @property
    def units(self) -> str:
        return f"{self.unit}s" if self.has_arms else self.unit

    def figure(self, units: float) -> str:
        return amount(units) if self.has_arms or abs(units) >= 1000 else f"{units:.4g}"

    def cost(self, samples: float) -> str:
        return self.figure(samples / self.samples_in_a_unit)


@dataclass(frozen=True)
class Case:
    name: str
    role: str | None  # of a hard case
    runs: int
    capped: int
    accuracy: float
    low: float
    high: float
    samples: float  # the mean
    samples_se: float
    cost: float  # the mean, in the user's unit
    length: float  # the mean, in rounds if the user counts those
    p95_length: float
    regret: float | None
    traffic: int | None  # the samples of a round
    table_size: int | None  # the calls that all candidates on all items would take

    @classmethod
    def of(
        cls, m: Mapping[str, Any], words: Vocabulary, label: ScenarioLabel | None = None
    ) -> Self:
        """From a measurement."""
        counted, covered = "rounds" if words.round else "samples", label.coverage if label else {}
        return cls(
            name=m["scenario"],
            role=m.get("role"),
            runs=m["runs"],
            capped=m["capped"],
            accuracy=m["accuracy"],
            low=m["accuracy_low"],
            high=m["accuracy_high"],
            samples=m["mean_samples"],
            samples_se=m["mean_samples_se"],
            cost=m["mean_rounds" if words.unit == words.round else "mean_samples"],
            length=m[f"mean_{counted}"],
            p95_length=m[f"p95_{counted}"],
            regret=m.get("mean_regret"),
            traffic=covered.get("traffic"),
            table_size=covered["items"] * label.arms[1] if label and "items" in covered else None,
        )

    @property
    def did_not_finish(self) -> bool:
        return self.capped == self.runs

    @property
    def fails_by_the_cap(self) -> bool:
        return self.capped > self.runs * (1 - self.accuracy) / 2
