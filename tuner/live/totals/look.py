"""Takes one look at all the results so far in an A/B/n test, and decides which arms are out.

A `Look` is the state of the test at one call of `tune decide`. It starts from the arms that earlier
calls dropped, as recorded in the test's plan. It then drops each arm that is shown to do harm, and
each that trails the leader by more than the rule's limit, its `Boundary`. Arms and days are given
by their index. `LookDecider` reports the outcome.

An export holds either each day's own results, or running totals, in which each day includes all
earlier ones.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuner.core.arrays import Flags, Floats, Integers
from tuner.errors import InputError
from tuner.live.totals import splits
from tuner.live.totals.boundary import Boundary
from tuner.live.totals.comparison import PairComparison
from tuner.live.totals.data import WEEK, RoundTotals
from tuner.live.totals.guardrails import Excess
from tuner.live.totals.options import Limit, Size
from tuner.live.totals.plan import Drop, Plan
from tuner.sampling.rounds.feed import COUNT
from tuner.sampling.tuned import Tuned

# This is the two-sided error rate of the test that stops an arm for being worse than the control.
# It is divided equally among the arms other than the control.
HARM = 0.01
# The intervals hold on all days at once, and are made to be tightest after this many days.
USUAL_DAYS = 14
_FEW_DAYS = 5  # Noise that is estimated from fewer daily sums than this may be far too low.
# If an arm is expected to get this many units in a day, the chance that it gets none is under 1 in
# 1,000.
_SURELY_SOME = 7


class Look:
    """A look holds a test's state after its first `days`. Making one also makes today's drops."""

    def __init__(self, tuned: Tuned, totals: RoundTotals, plan: Plan, days: int) -> None:
        assert tuned.rounds
        self.totals, self.plan, self.days = totals, plan, days
        self.rounds, self._names = tuned.rounds, totals.setup.arms
        options, places = plan.options, totals.setup.places
        self.control = places.get(totals.setup.control or "")
        self.boundary = Boundary(
            tuned.configuration.parameters,
            options.size,
            is_margin=bool(options.margin),
            sign=-1 if options.minimize else 1,
            is_signed=totals.is_signed,
        )
        self.min_rounds = self._min_rounds()
        self.weights = splits.weights(plan.splits, totals)
        self.is_present = self._presence()
        self._pairs: dict[tuple[int, int, str | None], PairComparison] = {}
        advised = {places[x]: drop for x, drop in plan.advice.drops.items() if x in places}
        # An arm that the user has withdrawn may have been broken. So any arm that lost only to it
        # is back in the test.
        self.reopened = {x: d for x, d in advised.items() if d.beaten_by not in (None, *places)}
        self._earlier_drops = {x: drop for x, drop in advised.items() if x not in self.reopened}
        self.drops = dict(self._earlier_drops)
        if not self.alive:
            raise InputError(f"No arm is left that could be chosen.{plan.start_over}")
        # An arm is waiting if it has beaten all others, but is not yet shown to be within all
        # guardrails.
        self.waiting: int | None = None
        if len(self.alive) > 1:
            self._drop_beaten_arms(safe=self._drop_harmful_arms())

    @property
    def alive(self) -> list[int]:
        """Return the arms that have not been dropped."""
        return [arm for arm in range(len(self._names)) if arm not in self.drops]

    def shared_days(self, arm: int, other: int) -> Integers:
        """Return the days on which both arms ran, which are those on which they are compared."""
        # A drop changes the split. Running totals cannot be divided into the times before and after
        # such a change, so their comparison ends at the drop.
        stop = self._first_drop(arm, other) if self.totals.running else self.days
        return np.flatnonzero(self.is_present[: self.days][:stop, [arm, other]].all(axis=1))

    def course(self, arm: int, other: int, column: str | None = None) -> PairComparison:
        """Compare two arms up to each of their `shared_days`, in the main metric or a `column`."""
        totals, days = self.totals, self.shared_days(arm, other)
        metric = totals.others[column] if column else totals.metric
        running = totals.running.get(column)
        are_rates = (running or metric).are_rates if column else totals.are_rates
        if not len(days):
            return PairComparison.of_running(np.zeros((2, 1, 3)), are_rates)
        # Running totals that come without a standard deviation do not show their noise. They skip
        # this branch, and the noise is estimated from how their daily increases vary.
        if running and running.has_spread:
            cells = running.plain[days].swapaxes(0, 1)[[arm, other]]
            return PairComparison.of_running(cells, are_rates)
        cells = metric.totals(days.tolist(), self.is_present[days]).swapaxes(0, 1)[[arm, other]]
        # The arms are compared within periods of a constant split, so that a change of split cannot
        # bias their difference. A new period starts whenever the split between the two may have
        # changed. That is every day if the split is unknown, as it is with --uneven-split and once
        # either arm was dropped.
        shares = self.weights[days, arm] / self.weights[days][:, [arm, other]].sum(axis=1)
        is_unknown = totals.setup.uneven_split | (days >= self._first_drop(arm, other))
        is_start = is_unknown | (abs(np.diff(shares, prepend=np.inf)) > 1e-9)
        pair = PairComparison.of_days(cells, is_start, are_rates)
        if not metric.has_spread and len(days) < _FEW_DAYS:
            return replace(pair, degrees_of_freedom=np.arange(len(days), dtype=float))
        return pair

    def pair(self, arm: int, other: int, column: str | None = None) -> PairComparison:
        """Compare two arms on all their `shared_days`, in the main metric or a `column`."""
        if (key := (arm, other, column)) not in self._pairs:
            self._pairs[key] = self.course(arm, other, column).last()
        return self._pairs[key]

    def lead(self, arm: int, other: int) -> tuple[float, float]:
        """Return the arm's lead over the other in tolerances, and its squared standard error."""
        lead, squared_error = self.boundary.lead(self.pair(arm, other), other == self.control)
        return float(lead), float(squared_error)

    def critical_value(self, arm: int, other: int, pair: PairComparison, alpha: float) -> Floats:
        """Return the half-width of the interval for this `pair` of the two, in standard errors."""
        days = max(len(self.shared_days(arm, other)), 1) if self.totals.is_dated else USUAL_DAYS
        horizon = float(self.pair(arm, other).pairs) * USUAL_DAYS / days
        return pair.critical_value(max(horizon, 1), alpha)

    def excess(self, arm: int, limit: Limit) -> Excess:
        """Return how far the arm is past a guardrail.

        δ is not divided among the guardrails. An arm wins only if all of them hold, so more
        guardrails cannot make it likelier that an unsafe arm wins.
        """
        return self._excess(arm, limit.column, limit.size, limit.sign, self.plan.options.delta)

    def ranked(self, arms: list[int]) -> list[int]:
        """Sort the arms from best to worst, after adding the rule's bonus to the control's mean."""
        sizes = self.totals.counts.sum(axis=0)
        base = max(arms, key=lambda arm: (arm == self.control, sizes[arm]))
        start = self.boundary.head_start if base == self.control else 0
        leads = {arm: self.lead(arm, base)[0] - start for arm in arms if arm != base}
        return sorted(arms, key=lambda arm: (-leads.get(arm, 0), arm != self.control))

    def may_decide(self, arm: int, other: int) -> bool:
        """Tell whether two arms have run together for long enough that one may beat the other."""
        shared = len(self.shared_days(arm, other))
        days = shared + len(self.totals.later_days)
        is_due = days >= self.min_rounds and days % self.rounds.multiple_of == 0
        return shared > 0 and (is_due or not self.totals.is_dated)

    def label_of(self, last_day: int) -> str | None:
        """Return the label of the day `last_day`, or None if the export has no dates.

        The last day on which units entered may be followed by days with only late results of
        earlier units. It then gets the label of the latest of those days.
        """
        totals = self.totals
        later = totals.later_days if last_day + 1 == len(totals.labels) else []
        return [totals.labels[last_day], *later][-1] if totals.is_dated else None

    def contradictions(self) -> Iterator[str]:
        """Yield a phrase for each earlier piece of advice that today's figures call an error."""
        names, control = self._names, self.control
        for arm, drop in self._earlier_drops.items():
            if drop.beaten_by:
                winner = self.totals.setup.places[drop.beaten_by]
                # Replacing the control is an error if the winner is no better. Dropping any other
                # arm is an error only if that arm is better by a whole tolerance.
                if (
                    self.lead(winner, arm)[0] < 0
                    if arm == control
                    else self.lead(arm, winner)[0] > 1
                ):
                    yield f"{names[arm]} is now ahead of {drop.beaten_by}, which put it out"
        if len(self.alive) == 1 and (winner := self.alive[0]) != control:
            for limit in self.plan.options.limits:
                if self.excess(winner, limit).holds() is False:
                    yield f"{names[winner]} now breaks the limit on {limit.column}"

    def _min_rounds(self) -> int:
        """Return how many rounds two arms must have shared before one may beat the other."""
        min_days, warmup = self.plan.options.min_days, int(self.boundary.parameters["warmup"] or 0)
        least = min_days or max(self.rounds.min_rounds, warmup)
        is_in_days = min_days or not self.plan.is_tuned
        if is_in_days and self.totals.rounds.name == "week" and self.totals.metric.has_spread:
            # `least` is in days, but the rounds are weeks, and the last week may have had just one
            # day.
            return math.ceil((least - 1) / WEEK) + 1
        return least

    def _presence(self) -> Flags:
        """Return, by day and arm, whether the arm ran, even if by chance it had no visitor."""
        totals, weights = self.totals, self.weights[:-1]
        # Running totals include every earlier day, so the user cannot leave a day out.
        if totals.running:
            return np.asarray(totals.running[None].plain[..., COUNT] > 0)
        due = totals.counts.sum(axis=1, keepdims=True) * weights / weights.sum(axis=1)[:, None]
        is_present: Flags = (totals.counts > 0) | (due < _SURELY_SOME)
        is_present[totals.skipped] = False
        return is_present

    def _first_drop(self, arm: int, other: int) -> int:
        """Return the day after which an earlier call first dropped either arm, or else `days`."""
        drops = (drop for x, drop in self._earlier_drops.items() if x in (arm, other))
        return min((drop.round for drop in drops), default=self.days)

    def _excess(
        self, arm: int, column: str | None, limit: Size, direction: int, alpha: float
    ) -> Excess:
        """Test an arm against a limit. All arms but the control share the error rate `alpha`."""
        assert self.control is not None
        pair = self.pair(arm, self.control, column)
        critical = self.critical_value(arm, self.control, pair, alpha / (len(self._names) - 1))
        return Excess.of(pair, limit, direction, critical)

    def _drop_harmful_arms(self) -> set[int]:
        """Drop each arm that breaks a guardrail or is clearly worse than the control.

        Return the safe arms, which are shown to be within all guardrails.
        """
        if self.control is None:
            return {*self.alive}
        safe, size, worse = {self.control}, self.boundary.tolerance, -self.boundary.sign
        # A loss of up to the margin is no harm. Without a margin, any loss is.
        harmless = Size(worse * size.value * self.boundary.is_margin, size.is_share)
        for arm in (arm for arm in self.alive if arm != self.control):
            holds = {x.column: self.excess(arm, x).holds() for x in self.plan.options.limits}
            if broken := [column for column, x in holds.items() if x is False]:
                self._drop(arm, broke=broken[0])
            elif self._excess(arm, None, harmless, worse, HARM).holds() is False:
                self._drop(arm, beaten_by=self._names[self.control], is_harmful=True)
            elif all(holds.values()):
                safe.add(arm)
        return safe

    def _drop_beaten_arms(self, safe: set[int]) -> None:
        """Drop the arms that the best `safe` arm has beaten.

        An arm that is not yet safe may still break a guardrail, so it puts no other arm out. With
        `keep_control`, the control is dropped only when one arm has beaten all others, so that
        every other arm can be compared with it.
        """
        ranking = self.ranked(self.alive)
        for rank, leader in enumerate(ranking):
            beaten = [arm for arm in ranking[rank + 1 :] if self._beats(leader, arm)]
            has_won = len(beaten) == len(ranking) - 1
            if leader in safe:
                may_drop_control = has_won or (rank == 0 and not self.rounds.keep_control)
                for arm in (arm for arm in beaten if may_drop_control or arm != self.control):
                    self._drop(arm, beaten_by=self._names[leader])
                return
            self.waiting = leader if has_won else self.waiting

    def _beats(self, leader: int, arm: int) -> bool:
        # The boundary expects the control, if it is one of the two, to be second in the pair.
        first, second = (leader, arm) if arm == self.control else (arm, leader)
        verdict = self.boundary.verdict(self.pair(first, second), second == self.control)
        return self.may_decide(first, second) and verdict == (1 if first == leader else -1)

    def _drop(self, arm: int, **reason: str | bool) -> None:
        last = int(np.flatnonzero(self.is_present[: self.days, arm])[-1])
        self.drops[arm] = Drop.read({"round": last + 1, "day": self.label_of(last), **reason})
