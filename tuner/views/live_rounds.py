"""The state of a real experiment in rounds, in words that claim what was shown and no more."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType

from tuner.views.live import State, listed
from tuner.views.terminal import counted, level, table, text

Row = dict[str, Any]

_MOST_SHOWN = 12  # arms


@dataclass(frozen=True)
class Units:
    """Rates are shown in percent and their differences in points, to the tolerance's precision."""

    scale: int
    decimals: int

    @staticmethod
    def of(state: State) -> "Units":
        rows = [row for row in state["estimates"] if row["mean"] is not None]
        scale = 100 if state["are_rates"] else 1
        margins = [row["high"] - row["difference"] for row in rows]
        size = min(filter(None, [state["tolerance"], *margins]), default=0.01) * scale
        return Units(scale, min(max(1 - math.floor(math.log10(size) + 1e-9), 0), 12))

    @property
    def name(self) -> str:
        return " points" if self.scale == 100 else ""

    def mean(self, value: float) -> str:
        return f"{value * self.scale:,.{self.decimals}f}{'%' * (self.scale == 100)}"

    def gap(self, value: float) -> str:
        return f"{value * self.scale:+,.{self.decimals}f}".replace("-", "−")

    def size(self, value: float) -> str:
        return f"{value * self.scale:.10g}{self.name}".replace("1 points", "1 point", value == 0.01)

    def interval(self, row: Row) -> str:
        return f"{self.gap(row['low'])} to {self.gap(row['high'])}"


def headline(state: State) -> str:
    chosen, control = state["chosen"], state["control"]
    if state["status"] == "inconclusive":
        return (
            f"No decision: the limit on samples is reached, with {listed(state['shortlist'])} left."
        )
    if state["status"] == "continue":
        left = list(state["share"])
        names = listed(left) if len(left) <= 5 else f"{len(left):,} arms"
        return f"No decision yet: go on with {names}."
    if control is None:
        return f"Choose {listed(chosen)}."
    if chosen != [control]:
        return f"Switch from {control} to {listed(chosen)}."
    if _clearly_ahead(state):
        return f"Keep {control}: no arm was shown to be better by enough to matter."
    return f"Keep {control}: no arm was shown to be better."


def explanation(state: State) -> Iterator[str]:
    """What the headline does and does not mean."""
    if state["status"] == "continue":
        if usual := state["usual_rounds"]:
            yield f"In simulation it took {counted(round(usual), state['round_name'])} on average."
        if state["rounds_used"]:
            yield "The certificate holds only if you wait for the rule's decision."
    elif state["status"] == "done" and state["rounds_used"]:
        yield from (_of_the_best if state["control"] is None else _against_the_control)(state)


def effort(state: State) -> str:
    used = state["samples_used"]
    if "item_count" in state:
        cells = state["item_count"] * len(state["estimates"])
        return f"{used:,} of the {cells:,} possible scores used ({used / cells:.0%})"
    return (
        f"{counted(state['rounds_used'], state['round_name'])} and {counted(used, 'sample')} used"
    )


def fate(state: State, row: Row) -> str:
    if row["arm"] in state["chosen"]:
        return "kept" if row["arm"] == state["control"] else "chosen"
    if not row["dropped_in"]:
        return "running" if state["status"] == "continue" else "undecided"
    if "item_count" in state:
        return f"dropped after {counted(row['samples'], 'item')}"
    return f"dropped after {round_called(state, row['dropped_on'])}"


def round_called(state: State, label: str) -> str:
    return f"{state['round_name']} {label}" if label.isdecimal() and len(label) < 8 else label


def about_intervals(state: State) -> str:
    name = state["round_name"]
    scope = (
        f"Each compares two arms on the items both met, and is for all {state['item_count']:,}."
        if "item_count" in state
        else f"Each compares two arms within the {name}s on which both ran, so it may differ from "
        "the gap between their means."
    )
    return (
        f"With {level(state['confidence'])} confidence, all intervals hold at once, however often "
        f"you look. {scope}"
    )


def in_words(state: State) -> str:
    start = {"done": "Done", "continue": "Continue", "inconclusive": "Inconclusive"}
    lines = [f"{start[state['status']]}: {effort(state)}.", headline(state)]
    if state["status"] == "continue":
        lines[1:] = _next_step(state)
    else:
        lines += explanation(state)
        lines += ["Read the warnings before you act on this."] * bool(state["warnings"])
    return "\n".join([*lines, *(f"Note: {note}" for note in state["notes"])])


def estimates(state: State) -> Iterator[RenderableType]:
    if not state["rounds_used"]:
        return
    rows, units, reference = state["estimates"], Units.of(state), state["reference"]
    mean = "mean" + " (smaller is better)" * (state["direction"] == "minimize")
    result = table("arm", "samples", mean, "difference", "interval", "", words=(0, 5))
    for row in [x for k, x in enumerate(rows) if k < _MOST_SHOWN or x["arm"] == reference]:
        gap = [units.gap(row["difference"]), units.interval(row)]
        result.add_row(
            text(row["arm"]),
            f"{row['samples']:,}",
            units.mean(row["mean"]),
            *(["", ""] if row["arm"] == reference else gap),
            text(fate(state, row)),
        )
    yield ""
    yield result
    if len(rows) > result.row_count:
        yield f"and {len(rows) - result.row_count:,} more, which --json lists"
    yield ""
    unit = ", in percentage points" if units.name else ""
    yield text(f"Differences are from {reference}{unit}. {about_intervals(state)}")


def _next_step(state: State) -> Iterator[str]:
    if "item_count" not in state:
        yield f"Split {state['round_name']} {state['round']:,} like this:"
        yield from (f"  {100 * share:.3g}% {arm}" for arm, share in state["share"].items())
        return
    yield "Score these, and add a row with the arm, the item and the reward for each:"
    items: dict[str, list[str]] = {}
    for cell in state["missing"]:
        items.setdefault(cell["arm"], []).append(str(cell["item"]))
    arms: dict[tuple[str, ...], list[str]] = {}
    for arm in sorted(items):
        arms.setdefault(tuple(items[arm]), []).append(arm)
    for shared, names in arms.items():
        yield f"  {', '.join(names)}\n    on {', '.join(shared)}"


def _clearly_ahead(state: State) -> list[Row]:
    """The arms whose whole interval is on the better side of the reference."""
    is_less_better = state["direction"] == "minimize"
    rows = [row for row in state["estimates"] if row["mean"] is not None]
    return [row for row in rows if (row["high"] < 0 if is_less_better else row["low"] > 0)]


def _against_the_control(state: State) -> Iterator[str]:
    control, best, units = state["control"], state["estimates"][0], Units.of(state)
    ahead, tolerance = _clearly_ahead(state), units.size(state["tolerance"])
    if best["arm"] == control:
        if ahead:
            yield f"By its interval, {ahead[0]['arm']} is ahead, but its lead was too small."
        aim = f"a gain of more than {tolerance}" if state["tolerance"] else "a clear gain"
        yield (
            f"That does not show that the arms are equal. The rule looks for {aim}, and can miss a "
            "smaller one."
        )
        return
    yield (
        f"Against {control}, {best['arm']} measured {units.gap(best['difference'])}{units.name} "
        f"(interval {units.interval(best)}). A winner's lead tends to flatter it."
    )
    if best not in ahead:
        yield (
            "The interval still includes 0, so the gain may be very small or absent. The decision "
            "rests on the rule, which needs less evidence than intervals that must hold for every "
            f"arm in every {state['round_name']}."
        )


def _of_the_best(state: State) -> Iterator[str]:
    many, tolerance = len(state["chosen"]) > 1, state["tolerance"]
    if state["tied"]:
        yield f"{listed(state['tied'])} are tied, so the pick among them is arbitrary."
    goal = f"the best {len(state['chosen'])}" if many else "the best"
    near = f"within {Units.of(state).size(tolerance)} of" if tolerance else "among" * many
    claim = " ".join(filter(None, ["By the rule,", "each is" if many else "it is", near, goal]))
    yield f"{claim}. That is no proof that {'they beat' if many else 'it beats'} every other arm."
