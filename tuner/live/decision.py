"""Every fact that is shown of an experiment. `wording` turns them into sentences.

A check has three outcomes. It repairs and leaves one of the `notes`; it asks, by an `InputError`;
or it leaves one of the `warnings`, and then no answer is given.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from tuner.problems.direction import Direction

Status = Literal["continue", "done", "inconclusive", "withheld"]


@dataclass(frozen=True)
class Estimate:
    """Of one arm, in the user's sign. All but the first three are for rules in rounds."""

    arm: str
    samples: int
    mean: float | None
    difference: float | None = None  # from the reference arm; at the end, corrected for the stop
    low: float | None = None
    high: float | None = None
    measured_difference: float | None = None
    dropped_in: int | None = None  # the round after which it was dropped
    dropped_on: str | None = None  # the same, as the log spells it
    # Of totals:
    standard_error: float | None = None  # of the measured difference
    reference_mean: float | None = None  # in the rounds that the two arms share
    relative: float | None = None  # the difference, as a share of that
    beaten_by: str | None = None  # the arm that put it out
    broke: str | None = None  # or the guardrail's column


@dataclass(frozen=True, kw_only=True)
class RoundFacts:
    share: dict[str, float] = field(default_factory=dict)  # of the next round
    round: int  # the next one's place in the log, from 1
    rounds_used: int
    round_name: str = "round"
    min_rounds: int = 1  # before which nothing is decided
    usual_rounds: float | None = None
    control: str | None
    reference: str | None  # the control, or else the leader
    confidence: float
    false_positive_rate: float | None = None
    are_rates: bool
    measure: str | None  # what the means are of
    is_corrected: bool = False  # whether differences and intervals allow for the rule's stop
    is_proven: bool = False  # whether the answer's guarantee is a theorem, for any scores
    last_round: str | None = None  # that was used, as the log spells it
    withdrawn: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class GuardrailFacts:
    arm: str
    column: str
    limit: str  # such as +5%
    difference: float | None = None  # from the control, in the column's own unit
    low: float | None = None
    high: float | None = None
    holds: bool | None = None  # None while neither is shown
    reference_mean: float | None = None


@dataclass(frozen=True)
class DaysLeft:
    median: int
    p90: int


@dataclass(frozen=True)
class PlanFacts:
    """What `decide` adds."""

    name: str | None
    days_left: DaysLeft | None
    guardrails: list[GuardrailFacts]
    waiting: str | None  # the arm that has won, but is not yet shown to be within the guardrails
    covariate: str | None
    window: int


@dataclass(frozen=True)
class ItemFacts:
    items: list[Any]  # of the next round
    missing: list[dict[str, Any]]  # each `arm` and `item` of it that has no score
    samples_logged: int
    item_count: int
    # The estimates are of a rule's own samples, of all that a log with gaps has, or of a full one.
    basis: Literal["rule", "logged", "complete"] = "rule"
    commands: list[str] = field(default_factory=list)  # with which another tool scores `missing`


@dataclass
class Spending:
    """Of one run."""

    calls: int = 0  # with every try
    cost: float = 0.0
    failures: list[dict[str, Any]] = field(default_factory=list)  # `arm`, any `item`, and `error`


@dataclass(frozen=True)
class Decision:
    status: Status
    samples_used: int
    tolerance: float
    direction: Direction
    certified: bool
    estimates: list[Estimate]  # best first
    pull: dict[str, int] = field(default_factory=dict)
    pending: int = 0
    chosen: list[str] = field(default_factory=list)  # the answer, once it is done
    tied: list[str] = field(default_factory=list)
    shortlist: list[str] = field(default_factory=list)  # if it is inconclusive
    reason: str | None = None  # why it ended without an answer, and what to do
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    asks_for_pulls: bool = False  # or else for a round's totals, or for scores on items
    rounds: RoundFacts | None = None
    shared: ItemFacts | None = None
    spending: Spending | None = None
    test: PlanFacts | None = None

    @property
    def best(self) -> str | None:
        return self.chosen[0] if self.chosen else None

    def checked(self, warnings: list[str]) -> "Decision":
        """No answer stands beside a warning. `decide` does not wait for the answer to say so."""
        if not warnings or not (self.test or self.status == "done"):
            return replace(self, warnings=warnings)
        reason = " ".join(warnings)
        return replace(
            self, status="withheld", chosen=[], tied=[], reason=reason, warnings=warnings
        )

    def state(self) -> dict[str, Any]:
        """As `peek` and --json give it."""
        state = {"status": self.status, "best": self.best, **vars(self)}
        for key in ("asks_for_pulls", "rounds", "shared", "spending", "test"):
            del state[key]
        keys = Estimate.__annotations__ if self.rounds else ("arm", "samples", "mean")
        state["estimates"] = [{key: getattr(row, key) for key in keys} for row in self.estimates]
        state |= vars(self.rounds) if self.rounds else {}
        state |= vars(self.spending) if self.spending else {}
        state |= asdict(self.test) if self.test else {}
        return state | (vars(self.shared) if self.shared else {})


def sign_of(direction: Direction) -> int:
    """Of a difference that is for the better."""
    return -1 if direction == "minimize" else 1


def with_names(
    state: dict[str, Any], arm: Callable[[str], Any], item: Callable[[Any], Any]
) -> dict[str, Any]:
    """A state with what its user calls each arm and item. Keys that cannot be hashed stay names."""

    def key(name: str) -> Any:
        try:
            hash(arm(name))
        except TypeError:
            return name
        return arm(name)

    def cell(row: dict[str, Any]) -> dict[str, Any]:
        return row | {k: own(row[k]) for k, own in [("arm", arm), ("item", item)] if k in row}

    changes: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(["best", "control", "reference"], lambda x: None if x is None else arm(x)),
        **dict.fromkeys(["chosen", "tied", "shortlist"], lambda names: [*map(arm, names)]),
        **dict.fromkeys(["estimates", "missing", "failures"], lambda rows: [*map(cell, rows)]),
        **dict.fromkeys(["pull", "share"], lambda by: {key(name): x for name, x in by.items()}),
        "items": lambda names: [*map(item, names)],
    }
    return {name: changes[name](x) if name in changes else x for name, x in state.items()}
