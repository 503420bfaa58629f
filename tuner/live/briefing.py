"""A test on totals, in words for whoever must act on it and runs no commands."""

from collections.abc import Iterator

from tuner.live.decision import Decision, Estimate, GuardrailFacts
from tuner.live.naming import short
from tuner.live.wording import Wording, counted, listed

_VERDICTS = {True: "within the limit", False: "past the limit", None: "unproven"}


class Briefing(Wording):
    """Each lift stands beside the two means that it is the difference of."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        assert decision.rounds
        self.facts, self.test = decision.rounds, decision.test
        self.guardrails = self.test.guardrails if self.test else []
        self.rivals = [row for row in self.leading_rows if row.arm != self.reference]
        self.is_switch = decision.best is not None and decision.best != self.control
        self._sign = -1 if decision.direction == "minimize" else 1

    @property
    def subject(self) -> str:
        """Which test, which metric, and up to when."""
        facts, better = self.facts, " (smaller is better)" if self._sign < 0 else ""
        parts = [
            self.test.name if self.test else None,
            facts.measure and f"{facts.measure}{better}",
            facts.last_round and f"data up to {self.round_called(facts.last_round)}",
            self.effort,
        ]
        return " · ".join(filter(None, parts))

    @property
    def tone(self) -> str:
        if self.decision.warnings:
            return "alert"
        return "good" if self.is_switch else "plain" if self.decision.best else "caution"

    @property
    def headline(self) -> str:
        decision, test = self.decision, self.test
        if decision.status == "withheld":
            return "No decision: the data failed a check."
        if decision.status == "continue" and test and test.days_left:
            left = counted(test.days_left.median, f"more {self.unit}")
            if test.waiting:
                return f"No decision yet: {short(test.waiting)} leads, but is not yet shown safe."
            return f"No decision yet: wait about {left}."
        if decision.best and not self.is_switch and any(row.broke for row in self.rows):
            return f"Keep {short(decision.best)}: no arm was shown to be both better and safe."
        return super().headline

    @property
    def explanation(self) -> list[str]:
        decision = self.decision
        if decision.warnings:
            return [
                "Do not act on these figures: visitors may be missing or miscounted, or the test "
                "is not the one that was planned. Whoever runs it will find the cause at the end."
            ]
        if decision.status == "continue":
            return [*self._how_long(), *self._why_out()]
        if not (self.control and decision.best and self.rows):
            return [*super().explanation, *self._why_out()]
        return [*(self._to_plan_on() if self.is_switch else self._not_equal()), *self._why_out()]

    @property
    def figures(self) -> list[tuple[str, str, str]]:
        """For the first screen: each one's title, the figure, and a line under it."""
        decision, tiles = self.decision, []
        if decision.warnings:
            return []
        if row := self._leading_rival():
            own, other = (row.arm, self.reference) if self.control else (self.reference, row.arm)
            means = {row.arm: self.shared_mean(row), self.reference: self.mean(row.reference_mean)}
            is_ahead = not self.control or self._sign * (row.measured_difference or 0) > 0
            title = "Leader" if is_ahead else "Closest"
            title = "Winner" if self.is_switch else "Best rival" if decision.best else title
            against = f"against {means[other]} for {short(other or '')}"
            tiles.append((f"{title}: {short(own or '')}", means[own], against))
            if self.control and self.is_switch:
                span = f"likely from {self.span(row)}"
                tiles.append(("Lift to plan on", self.lift(row, row.difference), span))
            elif self.control:
                title = "Its lift" if decision.best else "Its lift so far"
                lift = self.lift(row, row.measured_difference)
                tiles.append((title, lift, f"could be {self.span(row)}"))
        if self.test and (left := self.test.days_left):
            most = f"9 times in 10, at most {left.p90:,}"
            tiles.append((f"{self.unit.capitalize()}s left", f"about {left.median:,}", most))
        return tiles

    @property
    def next_split(self) -> str:
        if not self.facts.share or self.decision.status != "continue":
            return ""
        when = "Tomorrow" if self.unit == "day" else f"The next {self.unit}"
        parts = (f"{100 * x:.3g}% {short(arm)}" for arm, x in self.facts.share.items())
        return f"{when}'s split: {', '.join(parts)}."

    @property
    def lines(self) -> list[str]:
        body = [] if self.decision.warnings else [*self._figures_in_words(), *self.explanation]
        return [self.headline, *body, *filter(None, [self.next_split]), "", self.subject]

    @property
    def table(self) -> list[list[str]]:
        reference = short(self.reference or "")
        table = [["arm", "mean", f"{reference}'s", "lift", "interval", ""]]
        for row in self.leading_rows:
            cells = [self.shared_mean(row), "", "", ""]
            if row.arm != self.reference:
                means = [self.shared_mean(row), self.mean(row.reference_mean)]
                cells = [*means, self.lift(row, row.measured_difference, ""), self.interval(row)]
            table.append([short(row.arm), *cells, self.fate(row)])
        return table

    @property
    def guardrail_table(self) -> list[list[str]]:
        shown = {row.arm for row in self.rivals}
        rows = [
            [short(x.arm), x.column, x.limit.replace("-", "−"), *_changes(x), _VERDICTS[x.holds]]
            for x in self.guardrails
            if x.arm in shown
        ]
        return [["arm", "guardrail", "limit", "change", "interval", ""], *rows]

    @property
    def caption(self) -> str:
        if not self.rows:
            return ""
        facts, hidden = self.facts, len(self.rows) - len(self.leading_rows)
        level = f"{facts.confidence * 100:.4g}%"
        sentences = [
            f"These are {len(self.leading_rows)} of {len(self.rows):,} arms." if hidden else "",
            f"Each arm is compared with {short(self.reference or '')} on the {self.unit}s on which "
            f"both ran{', in percentage points' if self.points else ''}.",
            f"Means are adjusted for {self.test.covariate}."
            if self.test and self.test.covariate
            else "",
            f"Each {level} interval allows for when the test stopped."
            if facts.is_corrected
            else f"With {level} confidence, all intervals hold at once, however often you look.",
        ]
        return " ".join(filter(None, sentences))

    def shared_mean(self, row: Estimate) -> str:
        """The reference's is that beside the arm that ran longest."""
        if row.arm == self.reference:
            return self.mean(self.rivals[0].reference_mean)
        return self.mean((row.reference_mean or 0) + (row.measured_difference or 0))

    def lift(self, row: Estimate, value: float | None, unit: str | None = None) -> str:
        share = f" ({_share(value or 0, row.reference_mean)})" if row.reference_mean else ""
        return f"{self.gap(value or 0)}{self.points if unit is None else unit}{share}"

    def span(self, row: Estimate) -> str:
        if not row.reference_mean:
            return self.interval(row)
        return " to ".join(_share(x or 0, row.reference_mean) for x in (row.low, row.high))

    def fate(self, row: Estimate) -> str:
        if not row.dropped_in or self.decision.status == "withheld":
            return super().fate(row)
        if row.arm == self.control:
            return "replaced"
        return f"{super().fate(row)}: {self._reason(row)}"

    def _reason(self, row: Estimate) -> str:
        if row.broke:
            return f"{row.broke} is past its limit"
        if row.beaten_by != self.control:
            return f"beaten by {short(row.beaten_by or 'another arm')}"
        if self._sign * (row.measured_difference or 0) > 0:
            return f"ahead, but by too little to be a gain of {self.tolerance}"
        return f"no better than {short(self.control or '')}"

    def _outshines(self, row: Estimate, other: Estimate) -> bool:
        return self._sign * ((row.measured_difference or 0) - (other.measured_difference or 0)) > 0

    def _leading_rival(self) -> Estimate | None:
        """An arm that broke a limit is no leader."""
        if self.is_switch and self.control:
            return self.rows[0]
        rivals = [row for row in self.rivals if not row.broke]
        if self.decision.status == "continue":
            rivals = [row for row in rivals if not row.dropped_in]
        return max(rivals, key=lambda x: self._sign * (x.measured_difference or 0), default=None)

    def _figures_in_words(self) -> Iterator[str]:
        if self.is_switch and self.control:
            best = self.rows[0]
            lift = self.lift(best, best.difference)
            yield f"Plan on a lift of {lift}, likely from {self.span(best)}."
        if self.test and (left := self.test.days_left):
            title = f"{self.unit.capitalize()}s left"
            yield f"{title}: about {left.median:,}, and 9 times in 10 at most {left.p90:,}."

    def _how_long(self) -> Iterator[str]:
        test = self.test
        if test and test.waiting:
            for x in (x for x in self.guardrails if x.arm == test.waiting and not x.holds):
                change, span = _changes(x)
                seen = f": it is at {change} so far, and could be {span}" if change else ""
                yield f"Its {x.column} must be shown to stay within {x.limit}{seen}."
        elif self.rows:
            yield "Change nothing yet: a lead so far may be chance."
        yield from self._earliest()

    def _to_plan_on(self) -> Iterator[str]:
        best = self.rows[0]
        planned, measured = (
            self.lift(best, x) for x in (best.difference, best.measured_difference)
        )
        if measured != planned:
            yield f"It measured {measured}. The lift to plan on allows for when the test stopped."
        if own := [x.column for x in self.guardrails if x.arm == best.arm and x.holds]:
            yield f"It was shown to stay within the limit on {listed(own)}."
        if self.side(best) <= 0:
            yield "The rule's guarantee holds, although the interval does not rule out 0."

    def _not_equal(self) -> Iterator[str]:
        if any(not row.broke for row in self.rivals):
            yield (
                f"This does not show that the arms are equal. The test looked for a gain of "
                f"{self.tolerance} or more, and may well miss a smaller one."
            )

    def _why_out(self) -> Iterator[str]:
        """Of the arms that a reader would otherwise miss, or take for the winner."""
        for row in (row for row in self.rivals if row.dropped_in):
            name = short(row.arm)
            for x in (x for x in self.guardrails if (x.arm, x.column) == (row.arm, row.broke)):
                change = _changes(x)[0]
                yield f"{name} is out: its {x.column} is at {change}, past the limit of {x.limit}."
            if row.beaten_by == self.control and self._sign * (row.measured_difference or 0) > 0:
                yield f"{name} is out: it was {self._reason(row)}."
            elif self.is_switch and not row.broke and self._outshines(row, self.rows[0]):
                winner = short(row.beaten_by or "")
                yield f"{name} is out: while it ran, {winner} did better still."
        if gone := self.facts.withdrawn:
            yield f"{listed(gone)} {'was' if len(gone) == 1 else 'were'} withdrawn from the test."


def _share(value: float, of: float) -> str:
    percent = 100 * value / abs(of)
    return f"{percent:+,.{2 if abs(percent) < 1 else 1}f}%".replace("-", "−")


def _changes(x: GuardrailFacts) -> tuple[str, str]:
    """A guardrail's difference and its interval, in the unit of its limit."""
    if x.difference is None or x.low is None or x.high is None:
        return "", ""
    usual = x.reference_mean if x.limit.endswith("%") else None
    change, low, high = (
        _share(value, usual) if usual else f"{value:+,.3g}".replace("-", "−")
        for value in (x.difference, x.low, x.high)
    )
    return change, f"{low} to {high}"
