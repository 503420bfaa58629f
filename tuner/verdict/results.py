"""Records of how a rule did: over all scenarios, on one of them, and against the winner.

A rule chooses which arm (option) to sample, when to stop, and which arm to name as the best. A
scenario is one kind of problem, and a run is one simulated experiment on it. A rule's accuracy is
the share of runs in which its answer is right. The winner is the rule that the study certified.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Point:
    """A point is one rule with its parameters, measured over all the study's scenarios."""

    name: str
    """This short name identifies the point. `tuner.export` takes it as `point`."""
    trial: int | None
    """The search proposed the point in this trial. It is None for a point that was found later."""
    label: str
    """This is the key under `search`, in the space file, that the point belongs to."""
    algorithm: str
    """This is the name of the rule's algorithm."""
    parameters: dict[str, Any]
    """These are all the parameters that have an effect in this study."""
    searched: dict[str, Any]
    """These are the parameters that the search chose, without the fixed ones."""
    cost: float
    """This combines the mean costs of all scenarios, in the unit that `Verdict.words` names."""
    accuracy: float
    """This is the accuracy in the scenario where the rule did worst."""
    accuracy_low: float
    """The true accuracy is at least this, at the confidence level `Verdict.confidence`."""
    runs: int
    """The `accuracy` was measured in so many runs."""
    regret: float | None
    """With contexts, the chosen arm's mean lies this far below the best one's, on average."""
    stopped: str | None
    """A trial that was given up early is "inaccurate" or "costly". Any other has None."""
    meets: bool
    """This says whether the measured figures meet every constraint, with no margin for noise."""
    values: list[float | None]
    """For a simulator, this has the measured value for each of `Verdict.checks`, in their order.
    A value is None if the trial was given up before it reached that scenario."""
    is_winner: bool
    """This says whether the study certified this very point."""
    is_testable: bool
    """This says whether `tuner.export` can try to certify the point.

    That needs an accuracy of at least 50%, and a study without a simulator's `constraints`.
    """


@dataclass(frozen=True)
class Check:
    """A check says how a simulator's parameters did on one constraint in one scenario."""

    scenario: str
    subject: str
    """This names what is limited, such as "wait" or "the 90% quantile of wait". If the user gave
    the constraint a name, it is that name."""
    limit: float
    is_upper: bool
    """This is True if the limit is an `at_most`, and False if it is an `at_least`."""
    value: float
    """This is the mean or the quantile that was measured."""
    bound: float | None
    """This is a confidence bound on the mean: upper if `is_upper`, else lower.

    It is None for a quantile.
    """
    runs: int
    is_rate: bool
    """This says whether the value is a share from 0 to 1, which is shown in percent."""
    is_approximate: bool
    """This says whether the `bound` rests on a normal approximation."""
    shortfall: float = math.nan
    """This ranks a study's checks: the one with the largest shortfall is nearest to failing, or
    fails by most. It is above 0 if the value misses the limit, and is proportional to the distance
    from the limit in standard errors.
    """

    @classmethod
    def of(cls, measurement: Mapping[str, Any]) -> Self:
        """Read a row of `tuner.evaluate` that has a `constraint`. A row has no `shortfall`."""
        constraint = measurement["constraint"]
        return cls(
            scenario=measurement["scenario"],
            subject=measurement["subject"],
            limit=constraint.get("at_most", constraint.get("at_least")),
            is_upper="at_most" in constraint,
            value=measurement["value"],
            bound=measurement["bound"],
            runs=measurement["runs"],
            # `bounds` is the range of one run's value, or "normal" if that is unknown. The row
            # leaves it out if it is the default, from 0 to 1.
            is_rate="bounds" not in constraint and "quantile" not in constraint,
            is_approximate=constraint.get("bounds") == "normal",
        )


@dataclass(frozen=True)
class Case:
    """A case says how one rule did on one problem."""

    name: str
    role: str | None
    """This is None for the user's own scenarios. One that the study added is a "guard" (means on
    which the rule errs most), "false positives" (no arm beats the control) or "power" (one arm
    leads by the tolerance).
    """
    runs: int
    capped: int
    """So many runs reached `max_samples` without an answer. They count as failures."""
    accuracy: float
    low: float
    """The true accuracy is at least this, at the confidence level `Verdict.confidence`."""
    high: float
    """The true accuracy is at most this, at the confidence level `Verdict.confidence`."""
    cost: float
    """This is the mean cost of a run, in the unit that `Verdict.words` names."""
    cost_se: float
    """This is the standard error of `cost`."""
    length: float
    """This is the mean length of a run.

    It is in rounds if the space file gives rounds a name, such as "day", and otherwise in samples.
    """
    p95_length: float
    """95% of the runs stopped within this length."""
    regret: float | None
    """With contexts, the chosen arm's mean lies this far below the best one's, on average."""
    traffic: int | None
    """A round, such as a day, has so many samples. This is None if there are no rounds."""
    table_size: int | None
    """When prompts are compared, scoring every one of them on every item takes so many calls."""
    stopping_times: list[tuple[float, float]]
    """Each pair has a share of the runs, and the cost by which that share had stopped. The list is
    empty if that was not recorded."""

    @property
    def did_not_finish(self) -> bool:
        """Say whether every run reached `max_samples`."""
        return self.capped == self.runs

    @property
    def fails_by_the_cap(self) -> bool:
        """Say whether most failures are runs that reached `max_samples`, and not wrong answers."""
        return self.capped > self.runs * (1 - self.accuracy) / 2


@dataclass(frozen=True)
class Comparison:
    """A comparison sets the winner against another tuned rule (a rival) or an untuned one."""

    point: Point
    """This is the other rule."""
    standing: str
    """A rival is "dearer" (it costs more than the winner), "cheaper", "level" (the `interval`
    includes 0), "less accurate" or "did not finish". A rule with default parameters "passes",
    "probably passes", "probably fails" or "fails" the target accuracy, or it "did not finish"."""
    saving: float | None = None
    """The winner saves this share of the other rule's cost. It is None if the other rule is not
    accurate enough for a fair comparison."""
    interval: tuple[float, float] | None = None
    """For a rival, this is the 95% confidence interval of the `saving`."""
    is_much_safer: bool = False
    """This says whether the other rule errs far less often than the winner. If so, the winner owes
    part of its saving to being less accurate."""
    losses: tuple[tuple[Case, Case], ...] = ()
    """Each pair has the winner's and the other rule's `Case` where the winner costs more."""
