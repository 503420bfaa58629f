"""How far a stress test shows the winner to hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tuner.views.cases import Case, Vocabulary

_TELLING_FAILURES = 5  # fewer are no ground for a doubt


@dataclass(frozen=True)
class Step:
    """A problem of the stress test."""

    axis: str
    change: str
    distance: int  # in steps along its axis
    verdict: Literal["holds", "may hold", "may break", "breaks"]
    problem: dict[str, Any]
    winner: Case
    untuned: Case | None
    is_proven: bool  # if so, the rule can fall short only by not finishing

    @property
    def falls_short(self) -> bool:
        """Surely, or with runs enough to doubt it."""
        case = self.winner
        if self.verdict != "may break":
            return self.verdict == "breaks"
        is_telling = case.runs * (1 - case.accuracy) >= _TELLING_FAILURES
        return is_telling and (case.fails_by_the_cap or not self.is_proven)


@dataclass(frozen=True)
class Axis:
    name: str
    start: str  # the scenario that it varies
    steps: list[Step]

    @property
    def reach(self) -> Step | None:
        """The last step up to which all are shown to hold."""
        held = next((k for k, step in enumerate(self.steps) if step.verdict != "holds"), None)
        return next(reversed(self.steps[:held]), None)

    @property
    def falls(self) -> list[Step]:
        return _first_falls(self.steps)


def axes_of(rows: Sequence[dict[str, Any]], words: Vocabulary, is_proven: bool) -> Iterator[Axis]:
    untuned = {(m["axis"], m["change"]): Case.of(m, words) for m in rows if m["role"] == "untuned"}
    own = [m for m in rows if m["role"] == "winner"]
    for axis in dict.fromkeys(m["axis"] for m in own):
        unchanged, *changed = (m for m in own if m["axis"] == axis)
        steps = []
        for distance, m in enumerate(changed, 1):
            cases = Case.of(m, words), untuned.get((axis, m["change"]))
            facts = m["change"], distance, m["verdict"], m["problem"]
            steps.append(Step(axis, *facts, *cases, is_proven))
        yield Axis(axis, unchanged["departs_from"], steps)


def nearest_falls(axes: Sequence[Axis]) -> list[Step]:
    falls = [step for axis in axes for step in axis.falls]
    falls.sort(key=lambda step: (step.distance, step.verdict != "breaks", step.winner.accuracy))
    return _first_falls(falls)


def _first_falls(steps: Sequence[Step]) -> list[Step]:
    """The first step that breaks the winner, after the first that may."""
    below = [step for step in steps if step.falls_short]
    sure = [step for step in below if step.verdict == "breaks"]
    return below[:1] if below[:1] == sure[:1] else below[:1] + sure[:1]
