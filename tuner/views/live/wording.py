"""Puts an experiment's `Decision` into words, for the person who runs the experiment.

A `Decision` records where a real experiment stands. The sentences claim what its data have shown,
and no more. `tune next` and `Experiment.run` print them. Subclasses word the other cases:
`Briefing` an A/B/n test for whoever must act on it, and `PickWording` a choice among prompts or
models. The reference is the arm with which all others are compared: the control, or the leader if
there is no control.
"""

import math
from collections import Counter
from collections.abc import Iterator

from tuner.decision import Decision, Estimate
from tuner.naming import name_of, short
from tuner.views.live.formats import MOST_NAMED, Formats, listed
from tuner.views.terminal import counted

_MOST_DRAWN = 50  # A chart with a line or a bar for each arm shows at most this many.
_USUAL_ACCURACY = 0.9  # The answer of a rule that is less accurate than this comes with a caution.


class DecisionWording(Formats):
    """Gives the parts of the text, from which the terminal, the notebook and the page are made."""

    most_rows = 8  # The table lists this many of the best arms, and the reference in any case.

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.control, self.reference = decision.control, decision.reference or ""
        self.is_switch = decision.best not in (None, self.control)
        self.rows = [row for row in decision.estimates if row.samples]
        self.leading_rows = [
            row
            for k, row in enumerate(self.rows)
            if k < self.most_rows or row.arm == self.reference
        ]
        self.rivals = [row for row in self.leading_rows if row.arm != self.reference]
        # The charts of differences from the reference show the arms in `compared`. The charts of
        # each arm's own mean score and number of items show those in `lanes`.
        self.compared = [x for x in self.rivals if x.low is not None and not decision.is_proven]
        self.lanes = self.rows[:_MOST_DRAWN]

    @property
    def headline(self) -> str:
        """Return the answer in one sentence."""
        decision = self.decision
        if decision.status == "withheld":
            return "No winner is named: the rule's guarantee does not hold for these data."
        if decision.status == "inconclusive":
            rest = f", with {listed(decision.shortlist)} left" if decision.shortlist else ""
            return f"No decision: the samples ran out{rest}."
        if decision.status == "continue":
            left = [row.arm for row in decision.estimates if not row.dropped_in]
            names = listed(sorted(left)) if len(left) <= MOST_NAMED else f"{len(left):,} arms"
            return f"No decision yet: go on with {names}."
        if not decision.chosen:  # A contextual rule has a best arm for each context.
            return "Give a --context to get the best arm for it."
        if self.control is None:
            is_sole_best = not (self.in_rounds or decision.tolerance or decision.tied)
            return f"{'The best arm is' if is_sole_best else 'Choose'} {listed(decision.chosen)}."
        if self.is_switch:
            return f"Switch from {short(self.control)} to {listed(decision.chosen)}."
        enough = " by enough" if any(self.side(row) > 0 for row in self.rows) else ""
        return f"Keep {short(self.control)}: no arm was shown to be better{enough}."

    @property
    def explanation(self) -> list[str]:
        """Return the sentences that say what the headline does and does not mean."""
        return [*self._explanation()]

    @property
    def effort(self) -> str:
        """Return a phrase such as "3 days and 9,000 samples used"."""
        decision, used = self.decision, self.decision.samples_used
        # An export without dates has samples, but no rounds to count.
        has_rounds = self.in_rounds and (decision.rounds_used or not used)
        rounds = f"{counted(decision.rounds_used, self.unit)} and " if has_rounds else ""
        is_open = decision.kind == "pulls" and decision.status == "continue"
        pending = f", {decision.pending:,} pending" if is_open else ""
        return f"{rounds}{counted(used, 'sample')} used{pending}"

    @property
    def lines(self) -> list[str]:
        """Return all that a terminal shows above the tables."""
        status = self.decision.status
        return [
            f"{status.capitalize()}: {self.effort}.",
            *(self._next_step() if status == "continue" else [self.headline, *self.explanation]),
            *(f"Note: {note}" for note in self.decision.notes),
        ]

    @property
    def summary(self) -> list[str]:
        """Return the lines that end a run of `pick` or `Experiment.run`.

        They also say how often the user's scoring function was called, and how many scores stayed
        missing.
        """
        lines = [*self.lines, f"{spending(self.decision)} in this run."]
        if failures := self.decision.failures:
            arm, times = Counter(short(name_of(x["arm"])) for x in failures).most_common(1)[0]
            most = f", {times:,} of them for {arm}" if 2 * times > len(failures) > 1 else ""
            lines.append(
                f"{counted(len(failures), 'score')} stayed missing{most}. None was taken for a 0. "
                f"The last error was {failures[-1]['error']}"
            )
        return lines

    @property
    def footnotes(self) -> list[str]:
        """Return the lines that go below the tables."""
        return []

    @property
    def tone(self) -> str:
        """Return the CSS class that colours the head of the page."""
        if self.decision.warnings:
            return "alert"
        return "good" if self.decision.status == "done" else "caution"

    @property
    def tables(self) -> list[list[list[str]]]:
        """Return the tables, each as rows of cells. The first row of a table is its header."""
        mean = "mean (smaller is better)" if self.decision.direction == "minimize" else "mean"
        table = [
            ["arm", "samples", mean, "difference", "interval", ""],
            *map(self._cells, self.leading_rows),
        ]
        return [table if self.in_rounds else [cells[:3] for cells in table]]

    @property
    def caption(self) -> str:
        """Return the text that explains how to read the first table."""
        shown, count = len(self.leading_rows), len(self.rows)
        key = " ".join(self._key_to_the_table()) if self.rows else ""
        return f"These are {shown} of {count:,} arms. {key}".strip() if shown < count else key

    def side(self, row: Estimate) -> int:
        """Return 1 if the arm's whole interval is a gain, −1 if it is a loss, and otherwise 0."""
        return self.decision.sign * (int((row.low or 0) > 0) - int((row.high or 0) < 0))

    def fate(self, row: Estimate) -> str:
        """Return the table's last cell, which says what has become of the arm."""
        if self.decision.status == "withheld":
            return ""
        if row.arm in self.decision.chosen:
            return "kept" if row.arm == self.control else "chosen"
        if not row.dropped_in:
            return "running" if self.decision.status == "continue" else "undecided"
        return f"dropped after {self.round_called(row.dropped_on)}" if row.dropped_on else "dropped"

    def _cells(self, row: Estimate) -> list[str]:
        has_gap = row.difference is not None and row.arm != self.reference
        gap = [self.gap(row.difference or 0), self.interval(row)] if has_gap else ["", ""]
        return [short(row.arm), f"{row.samples:,}", self.mean(row.mean), *gap, self.fate(row)]

    def _key_to_the_table(self) -> Iterator[str]:
        if not self.in_rounds:
            return
        if self.decision.measure:
            yield f"Means are of {self.decision.measure}."
        unit = ", in percentage points" if self.points else ""
        yield (
            f"Differences are from {short(self.reference)}{unit}. Each compares two arms only "
            f"within the {self.unit}s on which both ran, so it may differ from the gap between "
            "their means."
        )
        yield (
            f"Each difference and its {self.level} interval allow for when the rule stopped."
            if self.decision.is_corrected
            else self._at_any_time()
        )

    def _at_any_time(self) -> str:
        return f"With {self.level} confidence, all intervals hold at once, however often you look."

    def _explanation(self) -> Iterator[str]:
        decision = self.decision
        if decision.status == "continue":
            yield from self._while_it_runs()
        elif decision.reason:
            yield decision.reason
        elif decision.chosen and self.rows:
            if decision.tied:
                yield f"The arms {listed(decision.tied)} are tied, so the pick is arbitrary."
            yield from self._against_the_control() if self.control else self._of_the_best()
            yield from self._how_sure()

    def _while_it_runs(self) -> Iterator[str]:
        if self.rows:
            yield "Wait for the rule's decision: a lead so far may be chance."
        yield from self._earliest()
        if (usual := self.decision.usual_rounds) and usual > self.decision.rounds_used:
            yield f"In simulation it took {counted(round(usual), self.unit)} on average."

    def _earliest(self) -> Iterator[str]:
        if self.decision.min_rounds > max(self.decision.rounds_used, 1):
            yield f"Nothing is decided before {self.decision.min_rounds:,} {self.unit}s are in."

    def _next_step(self) -> Iterator[str]:
        yield from self._requests()
        yield from self._earliest()
        if self.decision.warnings:
            yield "No winner will be named while a warning stands."

    def _requests(self) -> Iterator[str]:
        """Say which samples the rule needs next."""
        decision = self.decision
        if decision.kind == "totals":
            yield f"Split {self.unit} {decision.round:,} like this:"
            yield from (f"  {100 * share:.3g}% {arm}" for arm, share in decision.share.items())
        elif decision.pull:
            yield "Pull:"
            yield from (f"  {times:,} × {arm}" for arm, times in decision.pull.items())
        else:
            yield "Wait for them." if decision.pending else "Give a --context."

    def _against_the_control(self) -> Iterator[str]:
        """Explain why the control was kept, or how much better the arm that replaces it is."""
        best = self.rows[0]
        if not self.is_switch:
            if ahead := [row.arm for row in self.rows if self.side(row) > 0]:
                yield f"The intervals put {listed(ahead)} ahead, but by too little for the rule."
            yield self._not_equal()
            return
        if best.difference is not None:
            gap = f"{self.gap(best.difference)}{self.points} (interval {self.interval(best)})"
            verb = "is estimated at" if self.decision.is_corrected else "measured"
            yield f"Against {short(self.reference)}, {short(best.arm)} {verb} {gap}."
        if rate := self.decision.false_positive_rate:
            yield (
                "In simulations where no arm differed, the rule switched at most "
                f"{math.ceil(round(rate * 1000, 6)) / 10:g}% of the time."
            )
        if best.low is not None and self.side(best) <= 0:
            yield (
                "The interval does not rule out 0. It is stricter than the rule, as it must hold "
                f"for every arm after every {self.unit}."
            )

    def _not_equal(self) -> str:
        aim = f"a gain of {self.tolerance} or more" if self.decision.tolerance else "a clear gain"
        return (
            f"This does not show that the arms are equal. The test looked for {aim}, and may well "
            "miss a smaller one."
        )

    def _claim(self) -> str:
        """Return what the rule claims of the chosen arms, as in "it is within 0.01 of the best"."""
        within = f"is within {self.tolerance} of" if self.decision.tolerance else ""
        if (count := len(self.decision.chosen)) == 1:
            return f"it {within or 'is'} the best"
        return f"each {within or 'has'} a place in the best {count}"

    def _of_the_best(self) -> Iterator[str]:
        """Say what an answer without a control does and does not claim.

        A rule without rounds or a tolerance simply claims the best arm, which needs no comment.
        """
        if not (self.in_rounds or self.decision.tolerance):
            return
        yield f"By the rule, {self._claim()}."
        if len(self.decision.chosen) == 1 and all(self.side(row) < 0 for row in self.rows[1:]):
            yield "The intervals also put it ahead of every other arm."
        else:
            yield "That is no proof of a lead over all the others."

    def _how_sure(self) -> Iterator[str]:
        """Warn of a low accuracy. A rule with few samples may be certified for only 60%, say."""
        if (accuracy := self.decision.confidence or 1) < _USUAL_ACCURACY:
            yield (
                f"This rule is meant to be right only {math.floor(round(accuracy * 100, 6))}% of "
                "the time, so its answer may well be wrong."
            )


def spending(decision: Decision) -> str:
    """Return a phrase such as "Scored with 120 calls at a cost of 0.35"."""
    cost = f" at a cost of {decision.cost:,.6g}" if decision.cost else ""
    return f"Scored with {counted(decision.calls, 'call')}{cost}"
