"""The state of a real experiment, in words."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from tuner.views.terminal import counted, table, text

State = dict[str, Any]

_MOST_SHOWN = 10  # arms


def in_words(state: State) -> str:
    used = f"{counted(state['samples_used'], 'sample')} used"
    if state["status"] == "done":
        return f"Done, with {used}. {answer(state)}"
    if state["status"] == "inconclusive":
        return f"Inconclusive: max_samples is reached. Shortlist: {', '.join(state['shortlist'])}."
    lines = [f"  {times:,} × {arm}" for arm, times in state["pull"].items()]
    step = "Pull:" if lines else "Wait for them." if state["pending"] else "Give a --context."
    return "\n".join([f"Continue: {used}, {state['pending']:,} pending. {step}", *lines])


def answer(state: State) -> str:
    """What a finished experiment has shown, and no more."""
    best, tolerance = state["best"], state["tolerance"]
    if best is None:
        return "Give a --context for its arm."
    if state["tied"]:
        claim = f"The arms {_listed(state['tied'])} are tied, so the pick of {best} is arbitrary."
    elif tolerance:
        claim = (
            f"Choose {best}: by the rule, it is within {tolerance:g} of the best. That is no proof "
            "that it beats the others."
        )
    else:
        claim = f"The best arm is {best}."
    return claim + "\nThe certificate may not hold: see the warnings." * bool(state["warnings"])


def estimates(state: State) -> Iterator[RenderableType]:
    rows = state["estimates"]
    if not any(row["samples"] for row in rows):
        return
    result = table("arm", "samples", _mean(state))
    for row in rows[:_MOST_SHOWN]:
        mean = "" if row["mean"] is None else f"{row['mean']:,.6g}"
        result.add_row(text(row["arm"]), f"{row['samples']:,}", mean)
    yield ""
    yield result
    if len(rows) > _MOST_SHOWN:
        yield f"and {len(rows) - _MOST_SHOWN:,} more, which --json lists"


def differences(
    state: State, rows: Sequence[Sequence[str]], caption: str
) -> Iterator[RenderableType]:
    """In rounds, with each row's cells in words."""
    if not rows:
        return
    result = table("arm", "samples", _mean(state), "difference", "interval", "", words=(0, 5))
    for cells in rows:
        result.add_row(*map(text, cells))
    yield from ("", result)
    if rest := len(state["estimates"]) - len(rows):
        yield f"and {rest:,} more, which --json lists"
    yield from ("", text(caption))


def _mean(state: State) -> str:
    return "mean (smaller is better)" if state["direction"] == "minimize" else "mean"


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_SHOWN:
        names = [*names[:_MOST_SHOWN], f"{len(names) - _MOST_SHOWN:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}"
