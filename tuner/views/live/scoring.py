"""Puts a `Decision` on shared items into words: the answer of `pick`, and the verdict of `check`.

A `Decision` records where the comparison stands. The terminal, the HTML page and the Markdown
report all take their sentences about it from these classes.

Two kinds of claim are kept apart. The first is about these items, with the scores "as they were
drawn", which means the scores that the model happened to get this time. The rule's own guarantee is
of that kind. The second is about new items of the same sort, and new answers from the model. Of
that kind is the decision's `worst_gap`, the most by which any candidate may beat the chosen one.

A rule is either *proven*, if a theorem gives its guarantee, or *tuned*, if a study's simulations
do. The decision's `basis` says what its means rest on: the scores that the rule asked for ("rule"),
a log with gaps ("logged"), or every candidate's score on every item ("complete").
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from tuner.decision import Decision, Estimate
from tuner.naming import is_shortened, short
from tuner.views.live.formats import listed
from tuner.views.live.wording import DecisionWording
from tuner.views.terminal import counted

_MOST_RANKED = 50  # A table of all candidates, or of errors, has at most this many rows.
_LONGEST_SETTINGS = 400  # A candidate that is a dict is spelt out to at most this many characters.
_NEW = "new items and new answers"


def wording_for(decision: Decision) -> DecisionWording:
    """Return the wording that suits this kind of decision, for whoever runs the experiment."""
    if decision.kind != "scores":
        return DecisionWording(decision)
    return GateWording(decision) if decision.verdict else PickWording(decision)


class PickWording(DecisionWording):
    """The words for choosing among candidates that are scored on shared items."""

    def __init__(self, decision: Decision) -> None:
        self.most_rows = _MOST_RANKED if decision.basis == "complete" else self.most_rows
        super().__init__(decision)
        self.cells = decision.item_count * len(decision.estimates)
        # The intervals of a proven rule, and those from a complete table, are about new items. The
        # intervals of a tuned rule are about these items only.
        self._intervals_are_for_new_items = decision.is_proven or decision.basis == "complete"
        self.items = counted(decision.item_count, "item")
        if decision.group_count < decision.item_count:
            self.items += f" in {decision.group_count:,} groups"

    @property
    def headline(self) -> str:
        decision = self.decision
        if decision.status == "inconclusive":
            leader = f", with {_quoted(decision.leader)} in the lead" if decision.leader else ""
            return f"No decision: it stopped early{leader}."
        if decision.worst_gap is None or not decision.chosen:
            return super().headline
        if self.control and not self.is_switch:
            where = "these items" if decision.fixed_scores else "new items"
            return f"Keep {_quoted(self.control)}: no candidate was shown to beat it on {where}."
        if self.control:
            return f"Switch from {_quoted(self.control)} to {_quoted(decision.best)}."
        if decision.basis == "complete":
            verb = "has the best mean" if len(decision.chosen) == 1 else "have the best means"
            return f"{_all_quoted(decision.chosen)} {verb} on these {self.items}."
        return f"Choose {_all_quoted(decision.chosen)}."

    @property
    def explanation(self) -> list[str]:
        decision = self.decision
        if decision.worst_gap is None or not decision.chosen:
            return super().explanation
        ties = [f"The candidates {_all_quoted(decision.tied)} are tied."] if decision.tied else []
        on_new_items = () if decision.fixed_scores else self._on_new_items()
        return [*on_new_items, *self._as_drawn(), *ties, *self._settings()]

    @property
    def effort(self) -> str:
        used, known = self.decision.samples_used, self.decision.samples_logged
        if self.decision.basis == "logged" or self.decision.status != "done":
            return f"{known:,} of the {self.cells:,} possible scores are in"
        spare = f", and {known - used:,} more were not needed" if known > used else ""
        return (
            f"{used:,} of the {self.cells:,} possible scores used ({used / self.cells:.0%}){spare}"
        )

    @property
    def figures(self) -> list[tuple[str, str, str]]:
        """The boxes at the top of the page, each as its title, its figure and a line under it."""
        decision, tiles = self.decision, []
        if decision.calls:
            tiles.append(("Calls", f"{decision.calls:,}", "in this run, with retries"))
        if decision.cost:
            tiles.append(("Cost", f"{decision.cost:,.6g}", "in this run"))
        if decision.status == "done" and (saved := self.cells - decision.samples_logged):
            below = f"{saved:,} of {self.cells:,} scores were never needed"
            tiles.append(("Saving", f"{saved / self.cells:.0%}", below))
        if decision.calls:
            tiles.append(("Failures", f"{len(decision.failures):,}", "scores that stayed missing"))
        return tiles

    @property
    def failures(self) -> list[list[str]]:
        """A table, with its header, of each candidate's errors, from the most common."""
        errors = Counter((short(x["arm"]), x["error"]) for x in self.decision.failures)
        rows = [[arm, f"{n:,}", error] for (arm, error), n in errors.most_common(_MOST_RANKED)]
        return [["candidate", "scores", "error"], *rows]

    @property
    def texts(self) -> dict[str, str]:
        """The whole text of each candidate whose name does not show it all, best first."""
        texts, names = self.decision.texts, (row.arm for row in self.decision.estimates)
        return {_quoted(x): texts[x] for x in names if texts.get(x, short(x)) != short(x)}

    @property
    def advice(self) -> str:
        """The user's next step, or nothing if the explanation has given it."""
        decision, best = self.decision, self.decision.best
        if decision.status == "continue":
            count = counted(len(decision.missing), "more score")
            return f"Get the {count} that the command lists, and ask again."
        if decision.worst_gap is None or not best:
            return ""
        use = (
            f"{'Keep' if best == self.control else 'Use'} {'them' if decision.chosen[1:] else 'it'}"
            ", and test later changes with tuner.check."
        )
        if decision.fixed_scores or decision.worst_gap <= decision.tolerance * (1 + 1e-9):
            return use
        return (
            f"{use} If {self._size(decision.worst_gap)} would matter, add items: four times as "
            "many about halve that."
        )

    @property
    def lines(self) -> list[str]:
        is_advised = self.advice and self.decision.status != "continue"
        return [*super().lines, *([f"Next: {self.advice}"] if is_advised else [])]

    @property
    def tables(self) -> list[list[list[str]]]:
        header, *rows = super().tables[0]
        table = [["candidate", "items", *header[2:]], *rows]
        has_intervals = any(row.low != row.high for row in self.rows)
        kept = 5 if has_intervals else 4  # The fifth column has the intervals.
        if self.decision.basis == "logged":  # Means over different items cannot be compared fairly.
            kept = 3
        return [[[*cells[:kept], *[""] * (5 - kept), cells[5]] for cells in table]]

    def interval(self, row: Estimate) -> str:
        return "" if self.decision.is_proven and row.low == row.high else super().interval(row)

    def fate(self, row: Estimate) -> str:
        decision = self.decision
        if row.arm in decision.chosen or decision.status == "withheld":
            return super().fate(row)
        if decision.basis == "complete" or (row.dropped_in and row.samples == decision.item_count):
            return ""
        return "dropped" if row.dropped_in else super().fate(row)

    def _cells(self, row: Estimate) -> list[str]:
        # A dropped candidate's mean over all items is forecast from the few that it was scored on,
        # and is often 10 percentage points off. So it is marked with ~, and its difference from the
        # other candidates is left blank.
        arm, items, mean, difference, *rest = super()._cells(row)
        if self.decision.is_proven and row.dropped_in and row.samples < self.decision.item_count:
            mean, difference = f"~{mean}", ""
        return [arm, items, mean, difference, *rest]

    def _size(self, value: float) -> str:
        """Spell a difference without its plus sign, as in "6.3 points"."""
        return self.gap(value).removeprefix("+") + self.points

    def _settings(self) -> Iterator[str]:
        """Give the content of the chosen candidates, the control and the leader, if they are dicts.

        The name of such a candidate is shortened, and may show little but a hash.
        """
        decision = self.decision
        for name in dict.fromkeys(filter(None, [*decision.chosen, self.control, decision.leader])):
            if is_shortened(short(name)) and (text := decision.texts.get(name, ""))[:1] == "{":
                rest = "…" if len(text) > _LONGEST_SETTINGS else ""
                yield f"{_quoted(name)} is {text[:_LONGEST_SETTINGS]}{rest}"

    def _on_new_items(self) -> Iterator[str]:
        """Say what can be expected of the answer on new items."""
        decision, sure = self.decision, f"With {self.level} confidence"
        best, leader = (
            next(row for row in self.rows if row.arm == arm)
            for arm in (decision.best, decision.leader)
        )
        if self.control and self.is_switch:
            has_span = best.low and self._intervals_are_for_new_items
            span = f" (difference {self.interval(best)}{self.points})" if has_span else ""
            yield f"{sure}, it beats {_quoted(self.control)} on {_NEW}{span}."
        more = f" by more than {self._size(decision.worst_gap)}" if decision.worst_gap else ""
        subject = _quoted(best.arm) if decision.chosen[1:] else "it"
        yield f"{sure}, no candidate beats {subject}{more} on {_NEW}."
        if self.control and not self.is_switch and leader is not best:
            lead = f"leads by {self._size(abs(leader.difference or 0))}"
            yield f"{_quoted(leader.arm)} {lead} on these {self.items}, which may be chance."

    def _as_drawn(self) -> Iterator[str]:
        """Say what the rule claims of these items, if the arm that it favours is chosen.

        That arm may not be chosen, if it was not shown to beat the control.
        """
        decision = self.decision
        if decision.basis == "rule" and decision.leader in decision.chosen:
            has_won = decision.fixed_scores and self.control and self.is_switch
            beats = f", and beats {_quoted(self.control)}" if has_won else ""
            ground = "is proven" if decision.is_proven else "rests on the rule's certificate"
            yield (
                f"On these {self.items}, with the scores as they were drawn, "
                f"{self._claim()}{beats}. That {ground}, with {self.level} confidence."
            )
        if not self._intervals_are_for_new_items:
            yield from self._how_sure()

    def _key_to_the_table(self) -> Iterator[str]:
        decision = self.decision
        if decision.measure:
            yield f"Means are of {decision.measure}."
        if decision.basis == "logged" or (decision.is_proven and decision.status != "done"):
            yield "Each mean is of that candidate's own items, so compare them with care."
            return
        if decision.is_proven:
            yield "A mean with ~ is a rough forecast for all items, from those that were scored."
        yield f"Differences are from {_quoted(self.reference)}, paired by item."
        if not self._intervals_are_for_new_items:
            yield f"Each is on the items that both met, and is for all {self.items}."
            yield self._at_any_time()
        elif any(row.low != row.high for row in self.rows):
            yield f"With {self.level} confidence, all intervals hold at once for {_NEW}."

    def _requests(self) -> Iterator[str]:
        """Say which scores are needed next. Arms that need the same items are listed together."""
        decision = self.decision
        if decision.commands:
            count = counted(len(decision.missing), "more score")
            yield f"Get {count}: add these flags to your own eval command, and then ask again."
            yield from (f"  {line}" for line in decision.commands)
            return
        yield "Score these, and log a row of arm, item and reward for each:"
        items, arms = defaultdict(list), defaultdict(list)
        for cell in decision.missing:
            items[cell["arm"]].append(str(cell["item"]))
        for arm in sorted(items):
            arms[tuple(items[arm])].append(arm)
        for shared, names in arms.items():
            yield f"  arms  {', '.join(names)}\n  items {', '.join(shared)}"


class GateWording(PickWording):
    """The words for the verdict of `check`.

    `check` compares a changed candidate with the old one, its *baseline*. A pass rules out that the
    candidate is worse by the margin or more. A fail rules out that it is as good as the baseline.
    """

    @property
    def headline(self) -> str:
        own, other = (_quoted(row.arm) for row in self.decision.estimates)
        return {
            "pass": f"PASS: {own} is not worse than {other} by {self.tolerance} or more.",
            "fail": f"FAIL: {own} is worse than {other}.",
        }.get(
            self.decision.verdict or "",
            f"UNKNOWN: {own} may be as good as {other}, or worse by {self.tolerance} or more.",
        )

    @property
    def explanation(self) -> list[str]:
        sentences = [self.decision.reason] if self.decision.reason else []
        if self.rows:
            row = self.rows[0]
            sentences.insert(
                0,
                f"The difference is {self.gap(row.difference or 0)}{self.points} on "
                f"{counted(row.samples, 'item')}. On {_NEW}, expect {self.interval(row)}.",
            )
        return sentences

    @property
    def advice(self) -> str:
        decision = self.decision
        if decision.verdict != "unknown":
            return ""
        if not decision.items_needed:
            return "" if decision.reason else "Get more scores, and check again."
        return (
            f"A verdict takes about {counted(decision.items_needed, 'more item')}, as a rough "
            "forecast. Twice the margin takes about a quarter as many items in all."
        )

    @property
    def tone(self) -> str:
        return "alert" if self.decision.verdict == "fail" else super().tone

    @property
    def lines(self) -> list[str]:
        return [
            self.headline,
            *self.explanation,
            *filter(None, [self.advice]),
            *(self._requests() if self.decision.status == "continue" else ()),
            f"{self.effort}.",
            *(f"Note: {note}" for note in self.decision.notes),
        ]

    def fate(self, row: Estimate) -> str:
        return ""

    def _key_to_the_table(self) -> Iterator[str]:
        if self.decision.measure:
            yield f"Means are of {self.decision.measure}."
        yield f"Items come in random order. Each end of the interval has {self.level} confidence."


def _quoted(name: str) -> str:
    """Quote a name that has spaces.

    A prompt's text often serves as its name, and would blend into the sentence around it.
    """
    return f'"{short(name)}"' if " " in short(name) else short(name)


def _all_quoted(names: Sequence[str]) -> str:
    return listed(names, _quoted)
