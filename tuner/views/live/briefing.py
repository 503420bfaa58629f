"""Puts the `Decision` of an A/B/n test into words, for whoever must act on it.

A `Decision` records where the test stands. `tune decide` prints these words, and the HTML report of
a test in rounds shows them. The reader of these words runs no commands, so they lead with what to
do, and give each lift in percent too. A lift is an arm's mean less that of the reference arm, which
is the control, or the leader if there is no control. A *tile* is a box with one large figure, at
the top of the report.
"""

import math
from collections.abc import Iterator

from tuner.decision import DaysLeft, Estimate
from tuner.naming import short
from tuner.views.live.formats import (
    both_means,
    change_and_interval,
    limit_of,
    listed,
    percent_change,
)
from tuner.views.live.wording import DecisionWording
from tuner.views.terminal import counted

# If a test is forecast to need over `_TOO_LONG` more rounds, the text says how it could end in
# `_BEARABLE` rounds.
_TOO_LONG, _BEARABLE = 90, 30
_GUARDRAIL_VERDICTS = {True: "within the limit", False: "past the limit", None: "unproven"}


class Briefing(DecisionWording):
    """Words a test for a reader who needs the answer, the size of the gain and the wait."""

    @property
    def subject(self) -> str:
        """Return the line that names the test, its metric, its last day and its samples."""
        decision, better = self.decision, " (smaller is better)" if self.decision.sign < 0 else ""
        parts = [
            decision.name,
            decision.measure and f"{decision.measure}{better}",
            decision.last_round and f"data up to {self.round_called(decision.last_round)}",
            self.effort,
        ]
        return " · ".join(filter(None, parts))

    @property
    def tone(self) -> str:
        return "plain" if self.decision.best and not self.is_switch else super().tone

    @property
    def headline(self) -> str:
        """Return the headline: any arms to stop today, and then where the test stands."""
        if self.decision.status == "withheld":
            return "No decision: the data failed a check."
        if self.is_switch or not (stopped := self._just_dropped()):
            return self._state()
        names = listed(sorted(row.arm for row in stopped))
        if all(row.is_harmful or row.broke for row in stopped):
            why = f": {self._reason(stopped[0], 'it is ')}" if len(stopped) == 1 else ""
            state = f"Keep {short(self.control)}." if self.decision.best else self._state()
            return f"Stop {names}{why}. {state}"
        return self._state() if self.decision.best else f"Drop {names}. {self._state()}"

    @property
    def figures(self) -> list[tuple[str, str, str]]:
        """Return the tiles at the top of the page, each as a title, a figure and a caption."""
        return [] if self.decision.warnings else [*self._tiles()]

    @property
    def next_split(self) -> str:
        """Return how to split the next round's traffic, or "" if the test is over."""
        if not self.decision.share or self.decision.status != "continue":
            return ""
        when = "Tomorrow" if self.unit == "day" else f"The next {self.unit}"
        parts = (f"{100 * x:.3g}% {short(arm)}" for arm, x in self.decision.share.items())
        return f"{when}'s split: {', '.join(parts)}."

    @property
    def lines(self) -> list[str]:
        body = [] if self.decision.warnings else [*self._tiles_in_words(), *self.explanation]
        return [self.headline, *body, *filter(None, [self.next_split]), "", self.subject]

    @property
    def footnotes(self) -> list[str]:
        return [f"Note: {note}" for note in self.decision.notes]

    @property
    def tables(self) -> list[list[list[str]]]:
        """Return three tables: the main metric, the guardrails and any other metrics.

        The other metrics are shown for information, and play no part in the decision.
        """
        shown, theirs = {row.arm for row in self.rivals}, f"{short(self.reference)}'s"
        guardrails = [
            [
                short(x.arm),
                x.column,
                limit_of(x),
                *change_and_interval(x),
                _GUARDRAIL_VERDICTS[x.holds],
            ]
            for x in self.decision.guardrails
            if x.arm in shown
        ]
        also = [
            [short(x.arm), x.column, both_means(x), *change_and_interval(x), ""]
            for x in self.decision.also
            if x.arm in shown
        ]
        return [
            [["arm", "mean", theirs, "lift", "interval", ""], *map(self._cells, self.leading_rows)],
            [["arm", "guardrail", "limit", "change", "interval", ""], *guardrails],
            [["arm", "also measured", f"mean against {theirs}", "change", "interval", ""], *also],
        ]

    def tolerance_times(self, factor: float) -> str:
        has_unit = self.points or self.decision.relative_tolerance
        return super().tolerance_times(factor) + ("" if has_unit else self._measured_in)

    def fate(self, row: Estimate) -> str:
        if not row.dropped_in or self.decision.status == "withheld":
            return super().fate(row)
        return (
            "replaced" if row.arm == self.control else f"{super().fate(row)}: {self._reason(row)}"
        )

    @property
    def _measured_in(self) -> str:
        """Return the unit that follows a difference, such as " points" or " in revenue"."""
        measure = self.decision.measure
        return self.points or (f" in {short(measure)}" if measure else "")

    def _cells(self, row: Estimate) -> list[str]:
        comparison = ["", "", ""]
        if row.arm != self.reference:
            lift = self._lift(row, row.measured_difference, unit="")
            comparison = [self.mean(row.reference_mean), lift, self.interval(row)]
        return [short(row.arm), self._shared_mean(row), *comparison, self.fate(row)]

    def _shared_mean(self, row: Estimate) -> str:
        """Format the arm's mean on the days that it shares with the reference.

        That way, the table's lift is exactly the difference of the two means that stand beside it.
        The reference itself gets its mean on the days that it shares with the first other arm in
        the table.
        """
        if row.arm == self.reference:
            return self.mean(self.rivals[0].reference_mean)
        return self.mean((row.reference_mean or 0) + (row.measured_difference or 0))

    def _lift(self, row: Estimate, value: float | None, unit: str | None = None) -> str:
        """Format a lift both as an amount and in percent, as in "+0.65 points (+14.8%)"."""
        base = abs(row.reference_mean or 0)
        share = f" ({percent_change((value or 0) / base)})" if base else ""
        return f"{self.gap(value or 0)}{self._measured_in if unit is None else unit}{share}"

    def _span(self, row: Estimate) -> str:
        """Format the interval of the arm's lift, in percent where that is known."""
        if row.low is None:
            return "anything, with so few results"
        if row.relative_low is None or row.relative_high is None:
            return f"{self.interval(row)}{self._measured_in}"
        return f"{percent_change(row.relative_low)} to {percent_change(row.relative_high)}"

    def _key_to_the_table(self) -> Iterator[str]:
        unit = "percentage points" if self.points else self.decision.measure
        days = f" on the {self.unit}s on which both ran" if self.decision.rounds_used else ""
        unit = f", in {unit}" if unit else ""
        yield f"Each arm is compared with {short(self.reference)}{days}{unit}."
        if self.decision.covariate:
            yield f"Means are adjusted for {self.decision.covariate}."
        if cap := self.decision.cap:
            yield f"Amounts are capped at {'the percentile ' * cap.endswith('%')}{cap}."
        if self.decision.status == "withheld":
            yield "A check failed, so these figures may be wrong, even in their sign."
        elif self.decision.is_corrected:
            yield f"Each {self.level} interval allows for when the test stopped."
        else:
            yield self._at_any_time()

    def _state(self) -> str:
        """Return one sentence on where the test stands: wait, switch or keep."""
        decision = self.decision
        if decision.waiting:
            return f"No decision yet: {short(decision.waiting)} leads, but is not yet shown safe."
        if left := decision.days_left:
            return f"No decision yet: wait about {counted(left.median, f'more {self.unit}')}."
        if self.is_switch and decision.is_margin:
            return f"{super().headline[:-1]}: it is not worse by {self.tolerance} or more."
        if self.is_switch or not decision.best:
            return super().headline
        keep = f"Keep {short(self.control)}"
        if any(row.broke for row in self.rows):
            return f"{keep}: no arm was shown to be both good enough and safe."
        if all(map(self._is_worse, self.rivals)):
            subject = short(self.rivals[0].arm) if len(self.rows) == 2 else "every other arm"
            return f"{keep}: {subject} is worse."
        if decision.is_margin:
            return f"{keep}: no arm was shown to be within {self.tolerance} of it."
        return super().headline

    def _just_dropped(self) -> list[Estimate]:
        """Return the arms that were dropped on the latest day, and so are news to the reader."""
        return [x for x in self.rivals if x.dropped_in and x.dropped_on == self.decision.last_round]

    def _is_worse(self, row: Estimate) -> bool:
        return row.is_harmful or self.side(row) < 0

    def _lead(self, row: Estimate) -> float:
        """Return the arm's measured lift, with the sign that makes a gain positive."""
        return self.decision.sign * (row.measured_difference or 0)

    def _reason(self, row: Estimate, subject: str = "") -> str:
        """Return why the arm was dropped, as a phrase after the `subject`, such as "it is "."""
        if row.broke:
            return f"{row.broke} is past its limit"
        if self._is_worse(row):
            return f"{subject}worse than {short(self.reference)}"
        if row.beaten_by != self.control:
            return f"{subject}beaten by {short(row.beaten_by or 'another arm')}"
        if self.decision.is_margin:
            return f"{subject}not shown to be within {self.tolerance}"
        if self._lead(row) > 0:
            return f"{subject}ahead, but by too little to be a gain of {self.tolerance}"
        return f"{subject}no better than {short(self.reference)}"

    def _leading_rival(self) -> Estimate | None:
        """Return the best arm besides the reference. One that broke a guardrail comes last.

        After a switch, that is the winner. While the test runs, dropped arms do not count.
        """
        if self.is_switch and self.control:
            return self.rows[0]
        rivals = [row for row in self.rivals if not row.broke] or self.rivals
        if self.decision.status == "continue":
            rivals = [row for row in rivals if not row.dropped_in]
        return max(rivals, key=self._lead, default=None)

    def _tiles(self) -> Iterator[tuple[str, str, str]]:
        if row := self._leading_rival():
            # Without a control, the reference is the leader, and so it is shown first.
            own, other = (row.arm, self.reference) if self.control else (self.reference, row.arm)
            means = {row.arm: self._shared_mean(row), self.reference: self.mean(row.reference_mean)}
            yield (
                f"{self._title_of(row)}: {short(own)}",
                means[own] + ("" if self.points else self._measured_in),
                f"against {means[other]} for {short(other)}",
            )
            if self.control and self.is_switch:
                yield (
                    "Lift to plan on",
                    self._lift(row, row.difference),
                    f"likely from {self._span(row)}",
                )
            elif self.control:
                title = "Its lift" if self.decision.best else "Its lift so far"
                yield title, self._lift(row, row.measured_difference), f"could be {self._span(row)}"
        if left := self.decision.days_left:
            yield (
                f"{self.unit.capitalize()}s left",
                f"about {left.median:,}",
                _at_most(left, "9 times in 10,"),
            )

    def _title_of(self, leading_rival: Estimate) -> str:
        if leading_rival.broke or leading_rival.is_harmful:
            return "Stopped"
        if self.decision.best:
            return "Winner" if self.is_switch else "Best rival"
        return "Leader" if not self.control or self._lead(leading_rival) > 0 else "Closest"

    def _tiles_in_words(self) -> Iterator[str]:
        """Give the final lift and the forecast as sentences, since a terminal has no tiles."""
        if self.control and self.decision.best and (row := self._leading_rival()):
            if self.is_switch:
                lift = self._lift(row, row.difference)
                yield f"Plan on a lift of {lift}, likely from {self._span(row)}."
            else:
                lift = self._lift(row, row.measured_difference)
                yield f"{short(row.arm)} measured {lift}, and could be {self._span(row)}."
        if left := self.decision.days_left:
            most = _at_most(left, "and 9 times in 10")
            yield f"{self.unit.capitalize()}s left: about {left.median:,}, {most}."

    def _explanation(self) -> Iterator[str]:
        decision = self.decision
        if decision.warnings:
            yield (
                "Do not act on these figures: visitors may be missing or miscounted, or the test "
                "is not the one that was planned. The warning at the end gives the cause."
            )
            return
        yield from super()._explanation()
        for row in (row for row in self.rivals if row.dropped_in):
            yield from self._why_out(row)
        if gone := decision.withdrawn:
            yield f"{listed(gone)} {'was' if len(gone) == 1 else 'were'} withdrawn from the test."

    def _while_it_runs(self) -> Iterator[str]:
        decision = self.decision
        for x in (x for x in decision.guardrails if x.arm == decision.waiting and not x.holds):
            change, span = change_and_interval(x)
            seen = f": it is at {change} so far, and could be {span}" if change else ""
            yield f"Its {x.column} must be shown to stay within {limit_of(x)}{seen}."
        if self.rows and not decision.waiting:
            rest = " else" if self._just_dropped() else ""
            yield f"Change nothing{rest} yet: a lead so far may be chance."
        yield from self._earliest()
        left, name = decision.days_left, "margin" if decision.is_margin else "tolerance"
        if decision.is_drying_up and not left:
            yield (
                "New visitors are running out, and too few are left to end the test. It can still "
                "end if those who are in it go on adding results. Otherwise it needs more "
                f"visitors, or a new plan with a larger {name}."
            )
        elif left and left.median > _TOO_LONG and not decision.waiting:
            # The wait is inversely proportional to the square of the tolerance.
            times = left.median / _BEARABLE
            yield (
                f"That is long. To end in about {_BEARABLE} {self.unit}s, it needs a new plan with "
                f"a {name} of {self.tolerance_times(math.sqrt(times))}, or {times:,.0f} times the "
                "traffic."
            )

    def _against_the_control(self) -> Iterator[str]:
        decision, best = self.decision, self.rows[0]
        if self.is_switch:
            measured = self._lift(best, best.measured_difference)
            if measured != self._lift(best, best.difference):
                yield (
                    f"It measured {measured}. The lift to plan on allows for when the test stopped."
                )
            elif not decision.is_corrected:
                yield "That is the measured lift. If the test was ended on a good day, expect less."
            if safe := [x.column for x in decision.guardrails if x.arm == best.arm and x.holds]:
                yield f"It was shown to stay within the limit on {listed(safe)}."
            if self.side(best) <= 0 and not decision.is_margin:
                yield "The rule's guarantee holds, although the interval does not rule out 0."
        elif not all(row.broke or self._is_worse(row) for row in self.rivals):
            no_loss_shown = "This does not show that there is a loss: it could not be ruled out."
            yield no_loss_shown if decision.is_margin else self._not_equal()

    def _why_out(self, row: Estimate) -> Iterator[str]:
        """Explain why an arm was dropped, where the reader needs to know.

        That is so if it broke a guardrail, if it was dropped on the latest day, or if it is out
        although its measured lift beats the control or the winner.
        """
        out = f"{short(row.arm)} is out"
        # The headline has already said why a harmful arm is out.
        is_news = (
            self.decision.status == "continue"
            and row in self._just_dropped()
            and not row.is_harmful
        )
        if row.broke:
            yield from (
                f"{out}: its {x.column} is at {change_and_interval(x)[0]}, past the limit of "
                f"{limit_of(x)}."
                for x in self.decision.guardrails
                if (x.arm, x.column) == (row.arm, row.broke)
            )
        elif is_news or (row.beaten_by == self.control and self._lead(row) > 0):
            yield f"{out}: {self._reason(row, 'it was ')}."
        elif self.is_switch and self._lead(row) > self._lead(self.rows[0]):
            yield f"{out}: while it ran, {short(row.beaten_by or '')} did better still."


def _at_most(left: DaysLeft, how_often: str) -> str:
    """Word the number of days within which 9 tests in 10 end.

    The forecast has no such number if new visitors may run out first.
    """
    return f"{how_often} at most {left.p90:,}" if left.p90 else "if visitors keep coming"
