"""A space for candidates, such as prompts, that meet the same test items."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.problems.item_families import MOST_CELLS
from tuner.problems.recorded import control_among
from tuner.schema import Mistake
from tuner.starter.account import means_table
from tuner.starter.pointers import to_minimize
from tuner.starter.tolerance import fixed_design, rounded, share_of
from tuner.starter.wishes import Wishes, as_error, raised
from tuner.starter.writing import path_from, runs_for, written
from tuner.tables.score_columns import long_keys
from tuner.tables.scores import ScoreColumns, open_scores, scores_in
from tuner.tables.shapes import Amounts

_ACCURACY = 0.7
_MOST_ROUNDS = 200  # with many items, larger rounds cost next to nothing
_CERTIFICATION_WORK = 5e8  # in cells of the runs' tables
_ROOM = 20  # times the table, for a larger one in real use


def from_nothing(wishes: Wishes) -> str:
    if not (wishes.arms and wishes.items):
        raise InputError("--items needs --arms: how many candidates will meet them.")
    rate, tolerance = wishes.rate or _ACCURACY, wishes.tolerance or 0.01
    if tolerance >= 0.5:
        raise InputError("--tolerance is a difference of accuracies. For one point, write 0.01.")
    noise = math.sqrt(rate * (1 - rate))
    made_up: dict[str, Any] = {
        "accuracy": rate,
        "spread": rounded(max(noise / 15, 2 * tolerance), 1),
    }
    return _text(wishes, wishes.arms, wishes.items, rate, noise, tolerance, path=None, **made_up)


def from_table(
    path: Path, given: dict[str, Any], wishes: Wishes, folder: Path, command: Sequence[str]
) -> str:
    """`given` holds some keys of `ScoreColumns`."""
    wishes.refuse(["rate"], "is for a start without a table. Remove it.")
    try:
        columns = ScoreColumns.read(given)
        table = open_scores(path, columns.named())
        columns = ScoreColumns.read(
            long_keys(table, columns.model_dump(exclude_none=True), command)
        )
        columns.check()
        names, scores, notes, unused = scores_in(table, columns)
        control_among(names, wishes.control, wishes.terms)
    except Mistake as mistake:
        raise as_error(mistake) from None
    if (wishes.arms or 0) > len(names):
        raise InputError(f"--arms is more than the {len(names):,} candidates of {path}.")
    items, noise = scores.shape[1], math.sqrt(scores.var(axis=1).mean()) or float(scores.std())
    is_fraction = scores.min() >= 0 and scores.max() <= 1
    usual = 0.01 if is_fraction else rounded(min(np.ptp(scores) / 100, noise / 20), 1)
    amounts = Amounts(np.full(len(names), items), scores.mean(axis=1), items * scores.var(axis=1))
    keys = columns.model_dump(exclude_none=True)
    keys |= wishes.model_dump(include={"control", "arms", "items"}, exclude_none=True)
    return _text(
        wishes,
        wishes.arms or len(names),
        wishes.items or items,
        float(scores.mean()),
        noise,
        wishes.tolerance or usual,
        to_minimize([columns.reward] if columns.reward else [], wishes),
        path=path_from(folder, path),
        table=means_table(names, amounts, wishes.direction),
        shape=scores.shape,
        keys=keys,
        notes=notes,
        unused=unused,
    )


def _text(
    wishes: Wishes,
    arms: int,
    items: int,
    mean: float,
    noise: float,
    tolerance: float,
    doubt: str | None = None,
    **values: Any,
) -> str:
    wishes.check_arms(arms, arms)
    if arms * items > MOST_CELLS:
        raise InputError(f"A run may have {MOST_CELLS:,} scores. Lower --arms or --items.")
    enough = arms * min(items, 2 * fixed_design(arms, noise, tolerance, wishes))
    # A radius is counted in tolerances, and few items leave errors of many.
    reach = max(1, noise / math.sqrt(items) / tolerance / 3)
    usual_round = max(min(10, items // 10), round(rounded(items / _MOST_ROUNDS, 1)), 1)
    return written(
        "shared_items",
        wishes,
        arms=arms,
        items=items,
        per_arm=min(wishes.per_round or usual_round, items),
        guard=wishes.guard,
        tolerance=tolerance,
        share=share_of(mean, tolerance),
        reason="1% of the scale",
        max_samples=max(_ROOM * arms * items, 10**6),
        runs=runs_for(_CERTIFICATION_WORK / (arms * items)),
        scales=(rounded(0.3 / reach, 1), round(15 * reach)),
        budgets=(max(arms, round(rounded(enough / 30, 1))), max(2 * arms, math.ceil(enough))),
        doubts=raised(doubt),
        **values,
    )
