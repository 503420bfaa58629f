"""A `Decision` in words that claim what was shown and no more. Nothing else words one."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from tuner.live.decision import Decision, Estimate, Spending
from tuner.live.naming import name_of, short

_MOST_NAMED, _MOST_ROWS, _MOST_RANKED = 5, 8, 50  # arms
_USUAL_ACCURACY = 0.9


class Wording:
    """Rates are shown in percent and their differences in points, as finely as they are known."""

    def __init__(self, decision: Decision) -> None:
        self.decision, self.rounds, self.shared = decision, decision.rounds, decision.shared
        rounds = decision.rounds
        self.unit = rounds.round_name if rounds else "round"
        self.control, self.reference = (
            (rounds.control, rounds.reference) if rounds else (None, None)
        )
        self.basis = self.shared.basis if self.shared else "rule"
        self.is_proven = bool(rounds and rounds.is_proven)
        self.rows = [row for row in decision.estimates if row.samples]
        self.scale, self.points = (100, " points") if rounds and rounds.are_rates else (1, "")
        margins = [((row.high or 0) - (row.low or 0)) / 2 for row in self.rows]
        finest = min(filter(None, [decision.tolerance, *margins]), default=0.01) * self.scale
        self._decimals = min(max(1 - math.floor(math.log10(finest) + 1e-9), 0), 12)

    @property
    def headline(self) -> str:
        decision, control = self.decision, self.control
        if decision.status == "withheld":
            return "No winner is named: the rule's guarantee does not hold for these data."
        if decision.status == "inconclusive":
            rest = f", with {listed(decision.shortlist)} left" if decision.shortlist else ""
            why = "it ended" if decision.reason and self.shared else "the samples ran out"
            return f"No decision: {why}{rest}."
        if decision.status == "continue":
            left = [row.arm for row in decision.estimates if not row.dropped_in]
            names = listed(sorted(left)) if len(left) <= _MOST_NAMED else f"{len(left):,} arms"
            return f"No decision yet: go on with {names}."
        if not decision.chosen:
            return "Give a --context for its arm."
        if self.basis == "complete":
            verb = "has the best mean" if len(decision.chosen) == 1 else "have the best means"
            return f"{listed(decision.chosen)} {verb} on these {self.rows[0].samples:,} items."
        if control is None:
            is_sole_best = not (self.rounds or decision.tolerance or decision.tied)
            return f"{'The best arm is' if is_sole_best else 'Choose'} {listed(decision.chosen)}."
        control = short(control)
        if decision.best != self.control:
            return f"Switch from {control} to {listed(decision.chosen)}."
        enough = " by enough" if any(self.side(row) > 0 for row in self.rows) else ""
        return f"Keep {control}: no arm was shown to be better{enough}."

    @property
    def explanation(self) -> list[str]:
        """What the headline does and does not mean."""
        decision = self.decision
        if decision.status == "continue":
            return list(self._while_it_runs())
        if decision.reason or not (decision.chosen and self.rows):
            return [decision.reason] if decision.reason else []
        if self.basis == "complete":
            return list(self._on_new_items())
        if self.is_proven:
            return list(self._as_proven())
        claims = self._against_the_control() if self.control else self._of_the_best()
        return [*claims, *self._how_sure()]

    @property
    def effort(self) -> str:
        decision, used = self.decision, self.decision.samples_used
        if shared := self.shared:
            cells, spare = shared.item_count * len(decision.estimates), shared.samples_logged - used
            if self.basis == "logged":
                return f"{shared.samples_logged:,} of the {cells:,} possible scores are logged"
            logged = f", and {spare:,} more logged" if spare else ""
            return f"{used:,} of the {cells:,} possible scores used ({used / cells:.0%}){logged}"
        rounds = f"{counted(self.rounds.rounds_used, self.unit)} and " if self.rounds else ""
        is_open = decision.asks_for_pulls and decision.status == "continue"
        pending = f", {decision.pending:,} pending" if is_open else ""
        return f"{rounds}{counted(used, 'sample')} used{pending}"

    @property
    def lines(self) -> list[str]:
        """All that stands above the table, in a terminal."""
        decision = self.decision
        is_over = decision.status != "continue"
        return [
            f"{decision.status.capitalize()}: {self.effort}.",
            *([self.headline, *self.explanation] if is_over else self._next_step()),
            *(f"Note: {note}" for note in decision.notes),
        ]

    @property
    def summary(self) -> list[str]:
        """What a run ends with."""
        spending = self.decision.spending or Spending()
        lines = [*self.lines, f"{_spent(spending)} in this run."]
        if failures := spending.failures:
            arm, times = Counter(short(name_of(x["arm"])) for x in failures).most_common(1)[0]
            most = f", {times:,} of them for {arm}" if 2 * times > len(failures) > 1 else ""
            lines.append(
                f"{counted(len(failures), 'score')} stayed missing{most}. None was taken for a 0. "
                f"The last error was {failures[-1]['error']}"
            )
        return lines

    @property
    def leading_rows(self) -> list[Estimate]:
        most = _MOST_RANKED if self.basis == "complete" else _MOST_ROWS
        return [x for k, x in enumerate(self.rows) if k < most or x.arm == self.reference]

    @property
    def table(self) -> list[list[str]]:
        """The leading rows, under their header."""
        mean = "mean (smaller is better)" if self.decision.direction == "minimize" else "mean"
        table = [["arm", "samples", mean, "difference", "interval", ""]]
        for row in self.leading_rows:
            gap = ["", ""]
            if row.difference is not None and row.arm != self.reference:
                gap = [self.gap(row.difference), self.interval(row)]
            own = [short(row.arm), f"{row.samples:,}", self.mean(row.mean)]
            table.append([*own, *gap, self.fate(row)])
        if self.is_proven:  # which has no intervals, nor differences until it has ended
            kept = 3 if self.basis == "logged" else 4
            return [[*cells[:kept], *[""] * (5 - kept), cells[5]] for cells in table]
        return table if self.rounds else [cells[:3] for cells in table]

    @property
    def caption(self) -> str:
        hidden = len(self.rows) - len(self.leading_rows)
        sentences = (
            [f"These are {len(self.leading_rows)} of {len(self.rows):,} arms."] if hidden else []
        )
        if not (rounds := self.rounds):
            return " ".join(sentences)
        if rounds.measure:
            sentences.append(f"Means are of {rounds.measure}.")
        if self.is_proven:
            gaps = f" Differences are from {short(self.reference or '')}."
            return " ".join([*sentences, self.about_means]) + (gaps if self.basis == "rule" else "")
        if self.basis == "complete":
            sentences.append(
                f"Differences are from {short(self.reference or '')}, paired by item. With "
                f"{rounds.confidence * 100:.4g}% confidence, all intervals hold at once for new "
                "items of the same kind."
            )
            return " ".join(sentences)
        scope = (
            f"on the items that both met, and is for all {self.shared.item_count:,} items"
            if self.shared
            else f"only within the {self.unit}s on which both ran, so it may differ from the gap "
            "between their means"
        )
        unit = ", in percentage points" if self.points else ""
        level = f"{rounds.confidence * 100:.4g}%"
        sentences += [
            f"Differences are from {self.reference}{unit}. Each compares two arms {scope}.",
            f"Each difference and its {level} interval allow for when the rule stopped."
            if rounds.is_corrected
            else f"With {level} confidence, all intervals hold at once, however often you look.",
        ]
        return " ".join(sentences)

    @property
    def about_means(self) -> str:
        """Where arms have met different items."""
        if self.basis == "logged":
            return "Each mean is of that arm's own items, so do not compare them."
        return "A mean is exact for an arm that met every item. Any other is only a rough estimate."

    @property
    def tolerance(self) -> str:
        size = f"{self.decision.tolerance * self.scale:.10g}"
        return size + (self.points.removesuffix("s") if size == "1" else self.points)

    def mean(self, value: float | None) -> str:
        if value is None or not self.rounds:
            return "" if value is None else f"{value:,.6g}"
        return f"{value * self.scale:,.{self._decimals}f}{'%' if self.points else ''}"

    def gap(self, value: float) -> str:
        """With as many more digits as it takes to tell it from 0."""
        first_digit = -math.floor(math.log10(abs(value * self.scale))) if value else 0
        decimals = min(max(self._decimals, first_digit), self._decimals + 3)
        return f"{value * self.scale:+,.{decimals}f}".replace("-", "−")

    def interval(self, row: Estimate) -> str:
        if row.low is None or row.high is None:
            return ""
        return f"{self.gap(row.low)} to {self.gap(row.high)}"

    def round_called(self, label: str) -> str:
        return f"{self.unit} {label}" if label.isdecimal() and len(label) < 8 else label

    def side(self, row: Estimate) -> int:
        """1 if its whole interval is better than the reference, −1 if worse, or else 0."""
        sign = -1 if self.decision.direction == "minimize" else 1
        return sign * (int((row.low or 0) > 0) - int((row.high or 0) < 0))

    def fate(self, row: Estimate) -> str:
        if self.decision.status == "withheld":
            return ""
        if row.arm in self.decision.chosen:
            return "kept" if row.arm == self.control else "chosen"
        if self.basis == "complete":
            return ""
        if not row.dropped_in:
            return "running" if self.decision.status == "continue" else "undecided"
        if self.basis == "logged":
            return "dropped"
        if self.shared:
            return f"dropped after {counted(row.samples, 'item')}"
        return f"dropped after {self.round_called(row.dropped_on or '')}"

    def _while_it_runs(self) -> Iterator[str]:
        if self.rows:
            yield "Wait for the rule's decision: a lead so far may be chance."
        yield from self._earliest()
        rounds = self.rounds
        if rounds and rounds.usual_rounds and rounds.usual_rounds > rounds.rounds_used:
            usual = counted(round(rounds.usual_rounds), self.unit)
            yield f"In simulation it took {usual} on average."

    def _earliest(self) -> Iterator[str]:
        if self.rounds and self.rounds.min_rounds > max(self.rounds.rounds_used, 1):
            yield f"Nothing is decided before {self.rounds.min_rounds:,} {self.unit}s are in."

    def _next_step(self) -> Iterator[str]:
        decision = self.decision
        if self.shared and self.shared.commands:
            yield f"Get {counted(len(self.shared.missing), 'more score')}, and then ask again:"
            yield from (f"  {line}" for line in self.shared.commands)
        elif self.shared:
            yield "Score these, and log a row of arm, item and reward for each:"
            items: dict[str, list[str]] = {}
            for cell in self.shared.missing:
                items.setdefault(cell["arm"], []).append(str(cell["item"]))
            arms: dict[tuple[str, ...], list[str]] = {}
            for arm in sorted(items):
                arms.setdefault(tuple(items[arm]), []).append(arm)
            for shared, names in arms.items():
                yield f"  arms  {', '.join(names)}\n  items {', '.join(shared)}"
        elif self.rounds and not decision.asks_for_pulls:
            yield f"Split {self.unit} {self.rounds.round:,} like this:"
            yield from (f"  {100 * share:.3g}% {arm}" for arm, share in self.rounds.share.items())
        elif decision.pull:
            yield "Pull:"
            yield from (f"  {times:,} × {arm}" for arm, times in decision.pull.items())
        else:
            yield "Wait for them." if decision.pending else "Give a --context."
        yield from self._earliest()
        if decision.warnings:
            yield "No winner will be named while a warning stands."

    def _against_the_control(self) -> Iterator[str]:
        assert self.rounds
        best = self.rows[0]
        if best.arm != self.control:
            if best.difference is not None:
                gap = f"{self.gap(best.difference)}{self.points} (interval {self.interval(best)})"
                verb = "is estimated at" if self.rounds.is_corrected else "measured"
                yield f"Against {self.control}, {best.arm} {verb} {gap}."
            if rate := self.rounds.false_positive_rate:
                yield (
                    "In simulations where no arm differed, the rule switched at most "
                    f"{math.ceil(round(rate * 1000, 6)) / 10:g}% of the time."
                )
            if best.low is not None and self.side(best) <= 0:
                yield (
                    "The interval does not rule out 0. It is stricter than the rule, as it must "
                    f"hold for every arm after every {self.unit}."
                )
            return
        if ahead := [row.arm for row in self.rows if self.side(row) > 0]:
            yield f"The intervals put {listed(ahead)} ahead, but by too little for the rule."
        aim = f"a gain of more than {self.tolerance}" if self.decision.tolerance else "a clear gain"
        yield (
            f"This does not show that the arms are equal. The rule looks for {aim}, and may well "
            "miss a smaller one."
        )

    def _as_proven(self) -> Iterator[str]:
        decision, count = self.decision, len(self.decision.chosen)
        assert self.rounds
        assert self.shared
        if decision.tied:
            yield f"The arms {listed(decision.tied)} are tied, so the pick is arbitrary."
        goal = "the best" if count == 1 else f"a place in the best {count}"
        claim = "has" if count > 1 else "is"
        claim = f"is within {self.tolerance} of" if decision.tolerance else claim
        is_switch = self.control not in (None, decision.best)
        beats = f", and beats {short(self.control or '')}" if is_switch else ""
        yield (
            f"With {self.rounds.confidence * 100:.4g}% confidence, {'it' if count == 1 else 'each'}"
            f" {claim} {goal} on these {self.shared.item_count:,} items{beats}. That is proven "
            "for any scores within the bounds. It says nothing of other items."
        )

    def _on_new_items(self) -> Iterator[str]:
        others = [row for row in self.rows if row.arm != self.reference]
        reference = short(self.reference or "")
        if self.decision.tied:
            yield f"The arms {listed(self.decision.tied)} are tied."
        if self.control and (ahead := [row.arm for row in others if self.side(row) > 0]):
            yield f"On new items of the same kind, expect {listed(ahead)} to beat {reference}."
        elif self.control:
            yield f"No arm is shown to beat {reference} on new items of the same kind."
        elif close := [row.arm for row in others if not self.side(row)]:
            yield f"On new items of the same kind, {listed(close)} may be as good as {reference}."
            is_minimizing = self.decision.direction == "minimize"
            lead = max(-(row.low or 0) if is_minimizing else row.high or 0 for row in others)
            if lead <= self.decision.tolerance:
                yield f"But none is better by more than {self.tolerance}."
        else:
            yield f"Expect {reference} to be the best on new items of the same kind too."

    def _of_the_best(self) -> Iterator[str]:
        decision, count = self.decision, len(self.decision.chosen)
        if decision.tied:
            yield f"The arms {listed(decision.tied)} are tied, so the pick is arbitrary."
        if not (self.rounds or decision.tolerance):
            return
        goal = "the best" if count == 1 else f"a place in the best {count}"
        claim = "has" if count > 1 else "is"
        claim = f"is within {self.tolerance} of" if decision.tolerance else claim
        yield f"By the rule, {'it' if count == 1 else 'each'} {claim} {goal}."
        if count == 1 and all(self.side(row) < 0 for row in self.rows[1:]):
            yield "The intervals also put it ahead of every other arm."
        else:
            yield "That is no proof of a lead over all the others."

    def _how_sure(self) -> Iterator[str]:
        """A rule for a small budget is certified for whatever accuracy it has."""
        if self.rounds and (accuracy := self.rounds.confidence) < _USUAL_ACCURACY:
            yield (
                f"This rule is meant to be right only {math.floor(round(accuracy * 100, 6))}% of "
                "the time, so its answer may well be wrong."
            )


def progress_in_words(spending: Spending, seconds: float, left: Sequence[str]) -> str:
    failed = f", {len(spending.failures):,} failed" if spending.failures else ""
    words = f"{_spent(spending)} in {seconds:,.0f} s{failed}."
    if len(left) > 3:
        return f"{words} {len(left):,} are left, led by {short(left[0])}."
    return f"{words} Left: {listed(left)}." if left else words


def _spent(spending: Spending) -> str:
    cost = f" at a cost of {spending.cost:,.6g}" if spending.cost else ""
    return f"Scored with {counted(spending.calls, 'call')}{cost}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    names = [*map(short, names)]
    if len(names) > 2 * _MOST_NAMED:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
