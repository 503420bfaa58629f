"""The state of an experiment in rounds, in words that claim what was shown and no more."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

State = dict[str, Any]  # as `peek` gives it
Row = dict[str, Any]  # one of its `estimates`

_MOST_NAMED, _MOST_ROWS = 5, 8  # arms
_USUAL_ACCURACY = 0.9


class Wording:
    """Rates are shown in percent and their differences in points, as finely as they are known."""

    def __init__(self, state: State) -> None:
        self.state, self.unit = state, state["round_name"]
        self.rows = [row for row in state["estimates"] if row["samples"]]
        self.has_items = "item_count" in state
        self.scale, self.points = (100, " points") if state["are_rates"] else (1, "")
        margins = [(row["high"] - row["low"]) / 2 for row in self.rows]
        finest = min(filter(None, [state["tolerance"], *margins]), default=0.01) * self.scale
        self._decimals = min(max(1 - math.floor(math.log10(finest) + 1e-9), 0), 12)

    def mean(self, value: float) -> str:
        return f"{value * self.scale:,.{self._decimals}f}{'%' * bool(self.points)}"

    def gap(self, value: float) -> str:
        return f"{value * self.scale:+,.{self._decimals}f}".replace("-", "−")

    def interval(self, row: Row) -> str:
        return f"{self.gap(row['low'])} to {self.gap(row['high'])}"

    def round_called(self, label: str) -> str:
        return f"{self.unit} {label}" if label.isdecimal() and len(label) < 8 else label

    def side(self, row: Row) -> int:
        """1 if its whole interval is better than the reference, −1 if worse, or else 0."""
        sign = -1 if self.state["direction"] == "minimize" else 1
        return sign * (int(row["low"] > 0) - int(row["high"] < 0))

    def fate(self, row: Row) -> str:
        if row["arm"] in self.state["chosen"]:
            return "kept" if row["arm"] == self.state["control"] else "chosen"
        if not row["dropped_in"]:
            return "running" if self.state["status"] == "continue" else "undecided"
        if self.has_items:
            return f"dropped after {_counted(row['samples'], 'item')}"
        return f"dropped after {self.round_called(row['dropped_on'])}"

    @property
    def leading_rows(self) -> list[Row]:
        reference = self.state["reference"]
        return [x for k, x in enumerate(self.rows) if k < _MOST_ROWS or x["arm"] == reference]

    @property
    def headline(self) -> str:
        state, control = self.state, self.state["control"]
        if state["status"] == "inconclusive":
            return f"No decision: the samples ran out with {_listed(state['shortlist'])} left."
        if state["status"] == "continue":
            left = list(state["share"])
            names = _listed(left) if len(left) <= _MOST_NAMED else f"{len(left):,} arms"
            return f"No decision yet: go on with {names}."
        if control is None:
            return f"Choose {_listed(state['chosen'])}."
        if state["best"] != control:
            return f"Switch from {control} to {_listed(state['chosen'])}."
        is_beaten = any(self.side(row) > 0 for row in self.rows)
        return f"Keep {control}: no arm was shown to be better{' by enough' * is_beaten}."

    @property
    def explanation(self) -> list[str]:
        """What the headline does and does not mean."""
        state = self.state
        if state["status"] == "done" and self.rows:
            claims = self._against_the_control() if state["control"] else self._of_the_best()
            return [*claims, *self._how_sure()]
        if state["status"] != "continue":
            return []
        sentences = ["Wait for the rule's decision: a lead so far may be chance."] * bool(self.rows)
        if usual := state["usual_rounds"]:
            sentences.append(
                f"In simulation it took {_counted(round(usual), self.unit)} on average."
            )
        return sentences

    @property
    def effort(self) -> str:
        state, used = self.state, self.state["samples_used"]
        if not self.has_items:
            return (
                f"{_counted(state['rounds_used'], self.unit)} and {_counted(used, 'sample')} used"
            )
        cells, spare = state["item_count"] * len(state["estimates"]), state["samples_logged"] - used
        logged = f", and {spare:,} more logged" * bool(spare)
        return f"{used:,} of the {cells:,} possible scores used ({used / cells:.0%}){logged}"

    @property
    def caption(self) -> str:
        state = self.state
        scope = (
            f"on the items that both met, and is for all {state['item_count']:,} items"
            if self.has_items
            else f"only within the {self.unit}s on which both ran, so it may differ from the gap "
            "between their means"
        )
        unit = ", in percentage points" * bool(self.points)
        measure = f"Means are of {state['measure']}. " * bool(state["measure"])
        return (
            f"{measure}Differences are from {state['reference']}{unit}. Each compares two arms "
            f"{scope}. With {state['confidence'] * 100:.4g}% confidence, all the intervals hold at "
            "once, however often you look."
        )

    def for_terminal(self) -> str:
        state = self.state
        lines = [f"{state['status'].capitalize()}: {self.effort}."]
        if state["status"] == "continue":
            lines += self._next_step()
        else:
            lines += [self.headline, *self.explanation]
            lines += ["Read the warnings before you act on this."] * bool(state["warnings"])
        return "\n".join([*lines, *(f"Note: {note}" for note in state["notes"])])

    def cells(self, row: Row) -> list[str]:
        gap = [self.gap(row["difference"]), self.interval(row)]
        gap = ["", ""] if row["arm"] == self.state["reference"] else gap
        return [row["arm"], f"{row['samples']:,}", self.mean(row["mean"]), *gap, self.fate(row)]

    @property
    def tolerance(self) -> str:
        size = f"{self.state['tolerance'] * self.scale:.10g}"
        return size + (self.points.removesuffix("s") if size == "1" else self.points)

    def _next_step(self) -> Iterator[str]:
        state = self.state
        if not self.has_items:
            yield f"Split {self.unit} {state['round']:,} like this:"
            yield from (f"  {100 * share:.3g}% {arm}" for arm, share in state["share"].items())
            return
        yield "Score these, and log a row of arm, item and reward for each:"
        items: dict[str, list[str]] = {}
        for cell in state["missing"]:
            items.setdefault(cell["arm"], []).append(str(cell["item"]))
        arms: dict[tuple[str, ...], list[str]] = {}
        for arm in sorted(items):
            arms.setdefault(tuple(items[arm]), []).append(arm)
        for shared, names in arms.items():
            yield f"  arms  {', '.join(names)}\n  items {', '.join(shared)}"

    def _against_the_control(self) -> Iterator[str]:
        control, best = self.state["control"], self.rows[0]
        if best["arm"] != control:
            yield (
                f"Against {control}, {best['arm']} measured {self.gap(best['difference'])}"
                f"{self.points} (interval {self.interval(best)}). A winner's lead tends to flatter."
            )
            if (rate := self.state["false_positive_rate"]) and not self.state["warnings"]:
                yield (
                    "In simulations where no arm differed, the rule switched at most "
                    f"{math.ceil(round(rate * 1000, 6)) / 10:g}% of the time."
                )
            if self.side(best) <= 0:
                yield (
                    "The interval does not rule out a very small gain, or none. It is stricter "
                    f"than the rule, as it must hold for every arm after every {self.unit}."
                )
            return
        if ahead := [row["arm"] for row in self.rows if self.side(row) > 0]:
            yield f"The intervals put {_listed(ahead)} ahead, but by too little for the rule."
        aim = f"a gain of more than {self.tolerance}" if self.state["tolerance"] else "a clear gain"
        yield (
            f"This does not show that the arms are equal. The rule looks for {aim}, and may well "
            "miss a smaller one."
        )

    def _how_sure(self) -> Iterator[str]:
        """A rule for a small budget is certified for whatever accuracy it has."""
        if (accuracy := self.state["confidence"]) < _USUAL_ACCURACY:
            yield (
                f"This rule is meant to be right only {math.floor(round(accuracy * 100, 6))}% of "
                "the time, so its answer may well be wrong."
            )

    def _of_the_best(self) -> Iterator[str]:
        state, count = self.state, len(self.state["chosen"])
        if state["tied"]:
            yield f"{_listed(state['tied'])} are tied, so the pick among them is arbitrary."
        goal = "the best" if count == 1 else f"a place in the best {count}"
        claim = (
            f"is within {self.tolerance} of" if state["tolerance"] else "has" if count > 1 else "is"
        )
        yield f"By the rule, {'it' if count == 1 else 'each'} {claim} {goal}."
        if all(self.side(row) < 0 for row in self.rows[1:]) and count == 1:
            yield "The intervals also put it ahead of every other arm."
        else:
            yield "That is no proof of a lead over all the others."


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _listed(names: Sequence[str]) -> str:
    if len(names) > 2 * _MOST_NAMED:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
