"""The commands `tune pick` and `tune check`, which compare prompts or models by existing scores.

Each passes its options to `tuner.pick_from_logs` or `tuner.check_from_logs`, and prints the result.
"""

from typing import Annotated, Any

import typer

import tuner
from tuner.cli import options
from tuner.cli.live import print_decision
from tuner.cli.options import FixedScores, Json, named_numbers, number, option, switch, takes

_EXIT_STATUSES = {"pass": 0, "fail": 1, "unknown": 3}

Logs = Annotated[
    str, typer.Argument(help="A table of scores, or the logs of Inspect, lm-eval or promptfoo.")
]


def _bounds(text: str | None) -> tuple[float, float] | None:
    low, _, high = (text or "").partition(",")
    return (number("--bounds", low), number("--bounds", high)) if text else None


def _grades(text: str | None) -> dict[str, float] | None:
    return named_numbers("--grades", text, "A=1,B=0.5,C=0")


# This decorator adds the options that both commands share. They arrive in `**given`.
_on_scores = options.passing_on(
    delta=takes(float, "X", "The chance of a wrong answer; 0.05 by default."),
    bounds=takes(str, "LOW,HIGH", "A score's range; 0,1 by default.", _bounds),
    minimize=switch("--minimize", "Smaller is better."),
    missing=takes(str, "drop_items", "Leave out items with gaps."),
    grades=takes(str, "GRADE=SCORE,…", "What each grade is worth.", _grades),
    seed=takes(int, "S", "Keep it the same throughout."),
    report=takes(str, "FILE", "Also write a page (.html) or a comment (.md)."),
    **options.COLUMNS,
)


@_on_scores
def pick(
    logs: Logs,
    tolerance: Annotated[float | None, option("X", "How near the best is good enough.")] = None,
    top: Annotated[int, option("K", "Choose a shortlist of so many.")] = 1,
    control: Annotated[str | None, option("NAME", "The candidate in use today.")] = None,
    fixed_scores: FixedScores = False,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Rank prompts or models, or say which to score next."""
    decision = tuner.pick_from_logs(
        logs, tolerance=tolerance, top=top, control=control, fixed_scores=fixed_scores, **given
    )
    print_decision(decision, as_json, given.get("report"))


@_on_scores
def check(
    logs: Logs,
    baseline: Annotated[str | None, option("NAME", "Today's candidate, or its folder.")] = None,
    candidate: Annotated[str | None, option("NAME", "The change, if there are several.")] = None,
    margin: Annotated[float | None, option("X", "The loss that must not pass.")] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Say if a change is worse: pass (exit 0), fail (1) or unknown (3)."""
    decision = tuner.check_from_logs(
        logs, baseline=baseline, candidate=candidate, margin=margin, **given
    )
    print_decision(decision, as_json, given.get("report"))
    raise typer.Exit(_EXIT_STATUSES[decision["verdict"]])
