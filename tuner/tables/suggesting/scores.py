"""`suggest_scores` completes the `Reading` of a table of scores.

In such a table, all candidates (the arms, such as prompts) are tried on the same test items. It is
"long" if it has a row for each score, and "wide" if each candidate or each item has a column. An
epoch numbers the repeated tries of one candidate on one item.

A `Reading` says what each column means, with keys such as `item="question"`. Its key `reward` names
a long table's column of scores, and `rewards` lists a wide table's. `given` holds the keys that the
user gave, and a `Profile` describes one column.
"""

import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

from tuner.core.arrays import Floats
from tuner.errors import InputError
from tuner.question import Question
from tuner.tables.applying import without
from tuner.tables.cells import read_number
from tuner.tables.eval_logs.joining import ROLES
from tuner.tables.reading import NO_COLUMN, SCORE_KEYS, Reading, columns_in
from tuner.tables.suggesting.columns import arm_columns
from tuner.tables.suggesting.profiles import NO_RESULTS, OUTCOMES, Profile, profiles_of, sample_of
from tuner.tables.suggesting.samples import checked, error_column, with_known_columns
from tuner.tables.table import Table
from tuner.tables.vocabulary import (
    A_FLAG,
    ABOUT_AN_ITEM,
    EPOCH,
    ERROR,
    EXPENSE,
    FAILED_CALL,
    ITEM,
    is_summary,
    role_of,
    suggests,
)

_MANY_ITEMS = 10  # Fewer items than this are too few to judge a column by its pattern.
_ROUNDING = 0.0051  # Rounding a mean to two decimals changes it by less than this.


def item_column(table: Table, given: Mapping[str, Any]) -> str | None:
    """Return the column of items if the table is clearly one of scores, and otherwise None.

    A table of scores that needs no column of items gives `NO_COLUMN`.
    """
    if table.eval_log:
        return ROLES["item"]
    profiles = [*profiles_of(sample_of(table)).values()]
    if {*given} - {*SCORE_KEYS, "maximize"} or any(p.role == "trials" for p in profiles[:50]):
        return None
    if _repeated_scores(table):
        return NO_COLUMN
    for item in profiles:
        if item.distinct < _MANY_ITEMS or not suggests(item.name, ITEM):
            continue
        others = [p for p in profiles if p is not item]
        if item.distinct == item.rows:  # A wide table has several columns of scores from 0 to 1.
            numeric = [p for p in others if p.is_numeric and p.role not in NO_RESULTS]
            has_arms = "arm" in given or any(p.role and not p.is_numeric for p in others[:50])
            if sum(p.is_fraction and p.role not in OUTCOMES for p in numeric) > 1 and not has_arms:
                return item.name
        # In a long table, the same item occurs with several candidates.
        elif any(item.pairs_with(p) >= 1.5 * item.distinct for p in arm_columns(others)):
            return item.name
    return None


def suggest_scores(
    table: Table, given: Mapping[str, Any], remembered: Mapping[str, Any] | None = None
) -> tuple[Reading, list[str]]:
    """Return the reading that completes what is `given`, and notes on what it leaves out.

    The log of a running experiment may have too few rows to guess from. For such a log,
    `remembered` holds the reading of the table on which its rule was tuned.
    """
    keys = dict(given)
    # This package built the table from an evaluation tool's logs, and so knows its columns.
    if log := table.eval_log:
        if "reward" not in keys and len(log.metrics) > 1:
            choices = [{"reward": metric} for metric in [*log.metrics, *log.spare_metrics]]
            raise Question(f"{table.path} has several metrics.", choices)
        metric, *_ = *log.metrics, *log.spare_metrics
        return checked({**ROLES, "reward": metric, **keys}, are_scores=True), log.notes
    if remembered is not None:
        long = {key: remembered[key] for key in ("arm", "item", "reward") if key in remembered}
        known = long if len(long) == 3 else {}
        keys = with_known_columns(table, keys, known, [("reward",)], ("arm", "item"))
    profiles = profiles_of(table)
    if blocks := _repeated_scores(table):
        keys.setdefault("rewards", blocks)
        errors = (x for x, own in table.repeated.items() if len(own) == len(keys["rewards"]))
        keys.setdefault("error", next((x for x in errors if suggests(x, ERROR)), None))
    if "item" not in keys:
        free = [p for p in profiles.values() if p.name not in columns_in(keys)]
        ids = [p.name for p in free if suggests(p.name, ITEM)]
        # A column called `prompt` may hold the candidates, so it is the last choice for the items.
        ids = [x for x in ids if x.casefold() != "prompt"] or ids
        if not (ids := ids or [p.name for p in free if p.role == "id"]):
            raise InputError(f"Name the column of the items in {table.path} with --item COLUMN.")
        keys["item"] = max(ids, key=lambda name: (profiles[name].distinct, role_of(name) == "id"))
    if keys["item"] != NO_COLUMN and "rewards" not in keys:
        keys |= _long_keys(table, profiles, keys)
    return with_wide_columns(table, checked(keys, are_scores=True))


def with_wide_columns(table: Table, reading: Reading) -> tuple[Reading, list[str]]:
    """Complete a reading with the rows to skip and, for a wide table, the columns of scores.

    The rows to skip are summaries, such as "Average". A space file need not list them or the
    columns. Also return a note for each column that is left out.
    """
    labels, skip = [name for name in (reading.arm, reading.item) if name], dict(reading.skip or {})
    for name in table.columns:
        for cell in filter(is_summary, table.spellings(name)):
            # Outside the columns that name the candidate and the item, "average" may well be an
            # item's difficulty. There it marks a summary only if it occurs once, and if also
            # its row lacks one of those names or the table has no such columns.
            first, *more = np.flatnonzero(table.is_in(name, [cell])).tolist()
            if name in labels or not (
                more or (labels and all(table.cell(first, x) for x in labels))
            ):
                skip[name] = [*dict.fromkeys([*skip.get(name, []), cell])]
    reading = reading.model_copy(update={"skip": skip or None})
    if reading.results():
        return reading, []
    profiles = [p for p in profiles_of(without(table, skip, [])).values() if p.name not in labels]
    reasons = {p: reason for p in profiles if (reason := _why_no_scores(p))}
    found = [p for p in profiles if p.is_numeric and p not in reasons]
    extras = {p: "it holds an expense" for p in found if suggests(p.name, EXPENSE)}
    extras |= {p: "it flags items" for p in found if p.is_binary and A_FLAG.fullmatch(p.name)}
    if len(found) - len(extras) > 1:
        reasons |= extras
    if found := [p for p in found if p not in reasons]:
        # `usual` is the median of the columns' largest absolute values. A column is on another
        # scale if over a tenth of its values exceed ten times that, or exceed 1 if `usual` is 1.
        usual = statistics.median_low(np.nanmax(np.abs(p.values)) for p in found)
        for p in found:
            if usual and np.mean(np.abs(p.values) > (1 if usual == 1 else 10 * usual)) > 0.1:
                reasons[p] = "it is on another scale than the rest"
    if len(used := [p.name for p in found if p not in reasons]) < 2:
        raise InputError(
            f"{table.path} has {len(used)} column(s) of scores, and needs one for each "
            "candidate. If it has a row for each score, name its `arm`, `item` and `reward`."
        )
    notes = [f"Left out the column {p.name!r}, as {reason}." for p, reason in reasons.items()]
    if notes:
        notes[-1] += " To choose the columns yourself, list them as `rewards` (--rewards a,b)."
    return reading.model_copy(update={"rewards": used}), notes


def summary_of_the_rest(scores: Floats) -> int | None:
    """Return the row that is the sum or the mean of the others, unless that could be chance."""
    n = len(scores)
    if n < 3 or scores.size < 30 or np.ptp(scores, axis=0).mean() < 20 * _ROUNDING:
        return None
    rest = scores.sum(axis=0) - scores
    fits = [np.abs(scores - rest / by).max(axis=1) < _ROUNDING for by in (1, n - 1)]
    for row in np.flatnonzero(fits[0] | fits[1]):
        # A real candidate's score usually equals another's on the same item. So the row counts as a
        # summary only if over a quarter of its values occur nowhere else in their column.
        if np.mean((scores == scores[row]).sum(axis=0) == 1) > 0.25 and scores[row].std() > 0:
            return int(row)
    return None


def _repeated_scores(table: Table) -> list[str] | None:
    """Return the columns headed `score` or `reward`, if that header repeats for each candidate."""
    return next((table.repeated[x] for x in ("score", "reward") if x in table.repeated), None)


def _why_no_scores(column: Profile) -> str | None:
    """Return why a column of a wide table holds no scores, in words for the user.

    Return None if it may hold scores, or if it is ordinary text, which needs no explanation.
    """
    is_about_items = suggests(column.name, ABOUT_AN_ITEM)
    if np.isnan(column.values).all() if column.is_numeric else not column.distinct:
        return "it is empty"
    if not column.is_numeric:
        has_numbers = any(read_number(x) for x in column.cells[:1000] if x[:1].isdigit())
        return "most of it is text" if has_numbers and not is_about_items else None
    if is_summary(column.name):
        return "it sums up the others"
    is_id = column.role == "id" and column.distinct == column.rows and column.is_count
    return "it describes the items" if is_about_items or is_id or column.counts_up() else None


def _long_keys(table: Table, profiles: dict[str, Profile], keys: dict[str, Any]) -> dict[str, Any]:
    """Return the keys that a long table needs besides `item`, or none if the table is wide."""
    item = profiles[keys["item"]]
    free = [p for p in profiles.values() if p.name not in columns_in(keys)]
    named = [p for p in free if p.role in ("arm", "label") and not p.is_numeric]
    is_wide = 4 * item.distinct > 3 * item.rows and not (named and len(free) < 4)
    if is_wide and keys.keys().isdisjoint(["arm", "reward"]):
        return {}
    # The column of candidates has several values for one item, and each value occurs with many
    # items. A column of the answers' texts has the first property too, but not the second.
    telling = [
        p
        for p in free
        if p.pairs_with(item) > item.distinct and p.distinct * item.distinct <= 10 * item.rows
        if not suggests(p.name, EPOCH) or p in named
    ]
    most = max((p.pairs_with(item) for p in telling), default=0)
    telling = [p for p in telling if p.pairs_with(item) >= 0.9 * most]
    arms = [profiles[keys["arm"]]] if "arm" in keys else arm_columns(telling) or named
    found: list[dict[str, Any]] = []
    for arm in arms:
        own: dict[str, Any] = {} if "arm" in keys else {"arm": arm.name}
        rest = [p for p in free if p is not arm]
        if item.rows and "epoch" not in keys and arm.pairs_with(item) < item.rows:
            tries = (p for p in rest if suggests(p.name, EPOCH))
            own["epoch"] = next((p.name for p in tries if p.pairs_with(arm, item) == p.rows), None)
        if "error" not in keys:
            own["error"] = error_column(table, rest, FAILED_CALL)
        scores = _scores([p for p in rest if p.name not in own.values()], arm, item)
        found += [own] if "reward" in keys else [own | {"reward": p.name} for p in scores]
    if len(found) == 1:
        return found[0]
    problem = f"Cannot tell what the columns of {table.path} are ({', '.join(table.columns)})."
    if found:
        raise Question(problem, found)
    raise InputError(
        f"{problem} Name those of a row for each score with --arm, --item and --reward. If each "
        "row is an item of its own, write --item -."
    )


def _scores(rest: list[Profile], arm: Profile, item: Profile) -> list[Profile]:
    """Return those of the remaining columns of a long table that could hold its scores."""
    found = [p for p in rest if (p.is_numeric or not p.distinct) and p.role not in NO_RESULTS]
    found = [p for p in found if p.role in OUTCOMES or (p.distinct and not p.is_serial)]
    found = [p for p in found if not suggests(p.name, ABOUT_AN_ITEM)] or found
    if item.rows >= _MANY_ITEMS:
        # A score varies with both the candidate and the item. A setting such as the model's
        # temperature depends only on the candidate, and a question's length only on the item.
        return [p for p in found if all(p.pairs_with(x) > x.distinct for x in (arm, item))] or found
    return found
