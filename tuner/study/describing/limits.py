"""Reads the stored rows of a stress test, and finds where the winner stops being accurate enough.

The test changes one thing about a scenario in ever larger steps, such as more and more noise. Each
such series is an axis. On each step, the winner "holds" if it reaches the target accuracy, and
otherwise the step "breaks" it. "may hold" and "may break" mean that the runs cannot tell for sure.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tuner.study.describing.cases import case_of
from tuner.verdict import StressAxis, StressStep, Vocabulary

# A step with the verdict "may break" is reported only if at least this many of its runs failed.
_TELLING_FAILURES = 5
# A step's size is stored only inside its name, such as "noise × 1.5" or "1,000 arms".
_SIZE = re.compile(r"\d[\d,.e+-]*(?= arms$|$)")


def axes_of(
    rows: Sequence[dict[str, Any]], words: Vocabulary, is_proven: bool
) -> Iterator[StressAxis]:
    """Group the rows by axis. `is_proven` says whether a theorem proves the winner's accuracy."""
    untuned = {(m["axis"], m["change"]): case_of(m, words) for m in rows if m["role"] == "untuned"}
    own = [m for m in rows if m["role"] == "winner"]
    for axis in dict.fromkeys(m["axis"] for m in own):
        unchanged, *changed = (m for m in own if m["axis"] == axis)
        steps = [
            StressStep(
                axis=axis,
                change=m["change"],
                size=float(x[0].replace(",", "")) if (x := _SIZE.search(m["change"])) else None,
                verdict=m["verdict"],
                problem=m["problem"],
                winner=case_of(m, words),
                untuned=untuned.get((axis, m["change"])),
            )
            for m in changed
        ]
        held = list(itertools.takewhile(lambda step: step.verdict == "holds", steps))
        falls = _first_falls([step for step in steps if _falls_short(step, is_proven)])
        yield StressAxis(axis, unchanged["departs_from"], steps, held[-1] if held else None, falls)


def nearest_falls(axes: Sequence[StressAxis]) -> list[StressStep]:
    """Return the nearest step, of any axis, on which the winner misses the target accuracy.

    If that miss is unsure, the nearest sure one follows it. A step is nearer if fewer steps come
    before it on its axis. Among equally near ones, a sure break comes first, and then the lowest
    accuracy.
    """
    falls = [(axis.steps.index(step), step) for axis in axes for step in axis.falls]
    falls.sort(key=lambda x: (x[0], x[1].verdict != "breaks", x[1].winner.accuracy))
    return _first_falls([step for _, step in falls])


def _falls_short(step: StressStep, is_proven: bool) -> bool:
    """Say whether the step breaks the winner, or may break it and has enough failed runs.

    If a theorem proves the winner's accuracy, "may break" is put down to noise, unless most
    failures are runs that reached `max_samples` without an answer.
    """
    if step.verdict != "may break":
        return step.verdict == "breaks"
    is_telling = step.winner.runs * (1 - step.winner.accuracy) >= _TELLING_FAILURES
    return is_telling and (step.winner.fails_by_the_cap or not is_proven)


def _first_falls(falls: list[StressStep]) -> list[StressStep]:
    """Return the first of these steps. If that is unsure, add the first that surely breaks."""
    sure = [step for step in falls if step.verdict == "breaks"]
    return falls[:1] if falls[:1] == sure[:1] else falls[:1] + sure[:1]
