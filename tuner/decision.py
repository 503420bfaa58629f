"""Defines `Decision`, the record that every live experiment returns, and the records inside it.

A decision holds every fact that is shown of an experiment, so the code that prints or draws it
(`tuner.views`) needs nothing else. The user's data are checked first, and a check that finds a
fault does one of three things. It repairs the data and adds to the decision's `notes`, it asks the
user by raising an `InputError`, or it adds to the `warnings`, which withholds the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, dataclass_transform

Status = Literal["continue", "done", "inconclusive", "withheld"]
Kind = Literal["pulls", "totals", "scores"]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Record(dict[str, Any]):
    """Each subclass is a frozen dataclass, and also a dict of its fields for `json.dumps`."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, eq=False, repr=False)

    def __post_init__(self) -> None:
        self.update(vars(self))


class Estimate(Record):
    """An estimate holds what is known of one arm.

    Means and differences keep their sign even if smaller is better. The fields after `mean` are
    filled only by rules that run in rounds. The reference is the arm with which all others are
    compared: the control, or the leader if there is no control.
    """

    arm: Any
    """The arm is given by its name, or as the candidate itself if `pick` was given a list."""
    samples: int
    """The mean rests on this many results."""
    mean: float | None
    """The arm's mean result is None while it has no results."""
    difference: float | None = None
    """The arm's mean exceeds the reference's by this much.

    If `Decision.is_corrected`, this is adjusted for the tendency to stop on a lucky lead.
    """
    low: float | None = None
    """The confidence interval of the difference starts here."""
    high: float | None = None
    """The confidence interval of the difference ends here."""
    measured_difference: float | None = None
    """The difference was measured as this, before any such adjustment."""
    dropped_in: int | None = None
    """The arm was dropped after the round with this number, counted from 1."""
    dropped_on: str | None = None
    """The arm was dropped after the round with this label, such as a date."""
    standard_error: float | None = None
    """The measured difference has this standard error. It is None if items are shared."""
    reference_mean: float | None = None
    """The reference had this mean in the rounds in which both arms ran."""
    relative: float | None = None
    """The difference is this share of `reference_mean`."""
    relative_low: float | None = None
    """The confidence interval of `relative` starts here. Only `decide` gives one."""
    relative_high: float | None = None
    """The confidence interval of `relative` ends here."""
    beaten_by: str | None = None
    """The arm was dropped because it lost to the arm with this name."""
    broke: str | None = None
    """The arm was dropped because it broke the guardrail on this column."""
    is_harmful: bool = False
    """An arm is harmful if it was stopped for being clearly worse than the control."""


class Change(Record):
    """A change compares one arm with the reference arm, in a metric other than the main one."""

    arm: str
    """The arm with this name is compared with the reference."""
    column: str
    """The metric is read from this column."""
    are_rates: bool = False
    """The metric is a rate if each of its values is 0 or 1."""
    difference: float | None = None
    """The arm's mean exceeds the reference's by this much, in the column's own unit."""
    low: float | None = None
    """The confidence interval of the difference starts here."""
    high: float | None = None
    """The confidence interval of the difference ends here."""
    reference_mean: float | None = None
    """The reference had this mean in the rounds in which both arms ran."""
    relative: float | None = None
    """The difference is this share of `reference_mean`."""
    relative_low: float | None = None
    """The confidence interval of `relative` starts here."""
    relative_high: float | None = None
    """The confidence interval of `relative` ends here."""


class Guardrail(Change):
    """How an arm differs from the control in a second metric, which must stay within a limit."""

    limit: str = ""
    """The arm's mean may differ from the control's by at most this, such as +5%."""
    holds: bool | None = None
    """The guardrail holds if the arm is within the limit. None means that this is not yet known."""


class DaysLeft(Record):
    """This forecast says how many more rounds, usually days, a test will take."""

    median: int
    """Half of the tests that look like this one end within so many rounds."""
    p90: int | None
    """Nine tests in ten end within so many rounds. None means that new visitors may run out."""


class Decision(Record):
    """A decision says where an experiment stands, and what to do next.

    Each field is also a key, so `decision.best` is `decision["best"]`. A field that does not apply
    to an experiment is None or empty. Arms have the names or values that the caller gave them.
    """

    status: Status
    """The status is continue, done, inconclusive or withheld.

    It is inconclusive if the experiment ended without an answer, as at a limit on its samples, and
    withheld if the data failed a check.
    """
    kind: Kind
    """Results are single pulls, totals (counts and sums) for each round, or scores on items."""
    samples_used: int
    """The rule has used this many results."""
    tolerance: float
    """The rule must not miss a difference of this size."""
    direction: Literal["maximize", "minimize"]
    """The largest mean wins under maximize, and the smallest under minimize."""
    certified: bool
    """A rule is certified if it passed a test of its accuracy, and has not been edited since."""
    estimates: list[Estimate]
    """Each arm has one `Estimate`, and the best arm comes first."""
    chosen: list[Any] = field(default_factory=list)
    """The answer is listed here once there is one. A rule for a shortlist chooses several arms."""
    tied: list[Any] = field(default_factory=list)
    """These arms have exactly the same mean as the answer."""
    shortlist: list[Any] = field(default_factory=list)
    """These arms had not been ruled out when the experiment ended as inconclusive."""
    reason: str | None = None
    """The reason says why the experiment ended without an answer, and what to do."""
    notes: list[str] = field(default_factory=list)
    """The notes remark on the data, such as what was repaired or left out."""
    warnings: list[str] = field(default_factory=list)
    """Each warning withholds the answer, either now or when the rule ends."""
    pull: dict[Any, int] = field(default_factory=dict)
    """Each arm is to get this many more samples next."""
    pending: int = 0
    """So many pulls have been requested and have no reward yet."""

    # Rules in rounds fill the next fields. A round is a batch of samples, such as a day's visitors.
    round: int | None = None
    """The next round has this number, counted from 1. It is None for a rule without rounds."""
    share: dict[Any, float] = field(default_factory=dict)
    """Each arm is to get this share of the next round's samples."""
    rounds_used: int = 0
    """The rule has used this many rounds."""
    round_name: str = "round"
    """Messages use this word for a round, such as "day"."""
    last_round: str | None = None
    """The last round that was used has this label in the log, such as a date."""
    min_rounds: int = 1
    """Nothing is decided before so many rounds are in."""
    usual_rounds: float | None = None
    """The simulated runs that certified the rule took this many rounds on average."""
    control: Any = None
    """The control is the arm that stays unless it is beaten."""
    reference: Any = None
    """All differences are from this arm, which is the control, or else the leader."""
    confidence: float | None = None
    """The answer and the intervals have this confidence level, which is 1 − delta."""
    false_positive_rate: float | None = None
    """If no arm is better than the control, the rule switches at most this often."""
    are_rates: bool = False
    """The means are rates if every result is 0 or 1."""
    measure: str | None = None
    """The means are of this metric, such as "conversions ÷ visitors"."""
    is_corrected: bool = False
    """This says whether the differences and intervals are corrected for the bias of stopping.

    A rule tends to stop when a lead looks large, so the measured lead is too large on average.
    """
    is_proven: bool = False
    """This says whether the error rate is proven for any bounded scores, and not just simulated."""
    withdrawn: list[str] = field(default_factory=list)
    """The user has taken these arms out of the experiment."""

    # `decide` fills the next fields, for an A/B/n test.
    name: str | None = None
    """The test's page has this title."""
    days_left: DaysLeft | None = None
    """The forecast of the test's end is None if none can be made."""
    is_drying_up: bool = False
    """A test is drying up if ever fewer new visitors come. `days_left` allows for that."""
    relative_tolerance: float | None = None
    """If the tolerance was given as a share of the reference's mean, this is that share."""
    is_margin: bool = False
    """If this is True, `tolerance` is a margin: an arm wins once a loss that large is ruled out."""
    cap: str | None = None
    """Each user's amount, such as their revenue, is capped at this value or percentile."""
    also: list[Change] = field(default_factory=list)
    """These compare the arms with the reference in the metrics that are only shown."""
    guardrails: list[Guardrail] = field(default_factory=list)
    """These compare the arms with the control in each metric that has a limit."""
    waiting: str | None = None
    """This arm has beaten all others, but is not yet shown to be within the guardrails."""
    covariate: str | None = None
    """The means are adjusted for this column, which was measured before the test."""
    window: int = 0
    """A visitor's result, such as a purchase, may take this many days to arrive."""

    # The next fields are for candidates that are all scored on the same items, as in `pick`.
    next_items: list[Any] = field(default_factory=list)
    """The next round needs these items. In the dict and in JSON, their key is `items`."""
    missing: list[dict[str, Any]] = field(default_factory=list)
    """Each entry has an `arm` and an `item` whose score is needed next."""
    commands: list[str] = field(default_factory=list)
    """These flags make your own eval command produce the scores that are `missing`."""
    samples_logged: int = 0
    """The log has this many scores, whether the rule used them or not."""
    item_count: int = 0
    """There are this many items."""
    basis: Literal["rule", "logged", "complete"] = "rule"
    """This says which scores the estimates rest on.

    "rule" means those that the rule used, "logged" all those of an incomplete table, and "complete"
    those of every candidate on every item.
    """
    group_count: int = 0
    """The items form this many groups of related items. A lone item is a group of its own."""
    worst_gap: float | None = None
    """At the `confidence` level, no candidate beats `best` by more than this on new items."""
    leader: Any = None
    """This candidate is ahead on these items so far, whether or not it is the answer."""
    fixed_scores: bool = False
    """Scores are fixed if the user has said that they never vary, and only these items matter."""
    texts: dict[str, str] = field(default_factory=dict)
    """This maps a candidate's name in the log to its whole text, with secrets masked."""

    # `check` fills the next fields. Its baseline is the `control`, and its margin the `tolerance`.
    verdict: Literal["pass", "fail", "unknown"] | None = None
    """A pass rules out a loss as large as the margin. A fail shows that the candidate is worse."""
    difference: float | None = None
    """The candidate's mean score exceeds the baseline's by this much, on the used items."""
    low: float | None = None
    """At the `confidence` level, the difference on new items is at least this."""
    high: float | None = None
    """At the `confidence` level, the difference on new items is at most this."""
    items_needed: int | None = None
    """About this many more items would settle an unknown verdict. It is None without a forecast."""

    # The next fields describe one run of `pick` or `Experiment.run`.
    calls: int = 0
    """This run called `score` so many times, retries included."""
    cost: float = 0.0
    """The costs that those calls returned add up to this."""
    failures: list[dict[str, Any]] = field(default_factory=list)
    """Each call that gave no score has an entry with its `arm`, any `item`, and the `error`."""

    # This function renders the decision for a notebook. The default returns None. `tuner.api` sets
    # another, since this module may not import `tuner.views`.
    _html: Callable[[], str | None] = type(None)

    def __post_init__(self) -> None:
        self.update({"status": self.status, "best": self.best, **vars(self)})
        self["items"] = self.pop("next_items")
        del self["_html"]

    @property
    def best(self) -> Any:
        """The best arm is the first of `chosen`, and is None until there is an answer."""
        return self.chosen[0] if self.chosen else None

    @property
    def sign(self) -> int:
        """The sign is 1 if a larger mean is better, and −1 if a smaller one is."""
        return -1 if self.direction == "minimize" else 1

    def _repr_html_(self) -> str | None:
        return self._html()
