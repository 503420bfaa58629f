"""Compares a study's winner with other rules, and says how much it saves.

A rival is another rule that was tuned in the same way as the winner. A default is an algorithm with
its untuned parameters. For a user's simulator, the start is the set of parameters in use today.

A `Point` holds a configuration's overall cost and accuracy, and a `Case` its figures in one
scenario. A `Check` holds how a simulator did on one constraint.
"""

import math
from collections.abc import Sequence

from tuner.study.store.record import Rival
from tuner.verdict import Case, Check, Comparison, Point

_STANDARD_ERRORS = 1.96  # A 95% interval reaches this many standard errors to each side.
_MUCH_SAFER = 2.2  # A rival is much safer if the winner errs more than this many times as often.
# A scenario is reported as a loss only if the winner costs over this many times as much as the
# other rule there.
_NOTICEABLY_MORE = 1.03


def with_rival(winner: Point, other: Point, rival: Rival) -> Comparison:
    """Compare the winner with a tuned rival. `other` has that rival's cost and accuracy."""
    if any(tally.capped == tally.runs for tally in rival.result.tallies.values()):
        return Comparison(other, "did not finish")
    if not rival.is_accurate:  # Any rule can be cheap by being wrong, so no saving is given.
        return Comparison(other, "less accurate")
    ratio, margin = winner.cost / other.cost, math.exp(_STANDARD_ERRORS * rival.relative_error)
    low, high = 1 - ratio * margin, 1 - ratio / margin
    standing = "dearer" if low > 0 else "cheaper" if high < 0 else "level"
    is_much_safer = 1 - winner.accuracy > _MUCH_SAFER * (1 - other.accuracy)
    return Comparison(other, standing, 1 - ratio, (low, high), is_much_safer)


def with_default(
    winner: Point | None, default: Point, cases: Sequence[Case], target: float
) -> Comparison:
    """Compare the winner, if there is one, with a default that has these `cases`.

    The default passes or fails for sure if its confidence bounds lie on one side of the `target`
    accuracy, and otherwise only probably.
    """
    worst = min(cases, key=lambda case: case.accuracy)
    if worst.accuracy >= target:
        standing = "passes" if all(case.low >= target for case in cases) else "probably passes"
        return Comparison(default, standing, 1 - winner.cost / default.cost if winner else None)
    if worst.did_not_finish:
        return Comparison(default, "did not finish")
    if worst.fails_by_the_cap:
        return Comparison(default, f"did not finish {worst.capped / worst.runs:.0%} of runs")
    is_sure = any(case.high < target for case in cases)
    return Comparison(default, "fails" if is_sure else "probably fails")


def with_start(winner: Point | None, start: Point, checks: Sequence[Check]) -> Comparison:
    """Compare a simulator's winner with the start, whose results are the `checks`.

    The saving is given even if the start misses a constraint, since the user pays that cost today.
    """
    has_ratio = winner and winner.cost > 0 and start.cost > 0
    saving = 1 - winner.cost / start.cost if winner and has_ratio else None
    # A check's `shortfall` says how far it misses its constraint, on a scale where the standard
    # error is 1/(2√runs). So this tests for a miss by more than three standard errors.
    if any(check.shortfall > 1.5 / math.sqrt(check.runs) for check in checks):
        return Comparison(start, "fails", saving)
    return Comparison(start, "probably passes" if start.meets else "probably fails", saving)


def losses(winners: Sequence[Case], others: Sequence[Case]) -> tuple[tuple[Case, Case], ...]:
    """Return both rules' cases for each of the user's scenarios where the winner costs more.

    One overall saving would hide those. A difference counts only if it exceeds 3% of the other
    rule's cost, plus two standard errors of that cost.
    """
    return tuple(
        (own, theirs)
        for own, theirs in zip(winners, others, strict=False)
        if not own.role and own.cost > _NOTICEABLY_MORE * theirs.cost + 2 * theirs.cost_se
    )
