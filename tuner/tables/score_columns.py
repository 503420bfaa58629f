"""Which columns of a table of scores hold what."""

import shlex
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.tables.cells import read_number
from tuner.tables.columns import as_options
from tuner.tables.guessing import arm_columns
from tuner.tables.layouts import NO_RESULTS
from tuner.tables.profiles import Profile
from tuner.tables.table import Table
from tuner.tables.vocabulary import ABOUT_AN_ITEM, EXPENSE, is_a_burden, is_summary, suggests

_MOST_COMMANDS = 8
_RESULTS = ("reward", "successes", "failures", "rate", "mean")


def score_columns(table: Table, label: str | None) -> tuple[list[str], list[str]]:
    """Of a wide table: those with scores, and notes on others that hold numbers too."""
    profiles = [Profile(table, name) for name in table.columns if name != label]
    reasons = {p: reason for p in profiles if (reason := _why_not(p))}
    found = [p for p in profiles if p.is_numeric and p not in reasons]
    expenses = [p for p in found if suggests(p.name, EXPENSE)]
    if len(found) - len(expenses) > 1:
        reasons |= dict.fromkeys(expenses, "it holds an expense")
    if found := [p for p in found if p not in reasons]:
        usual = statistics.median_low(np.nanmax(np.abs(p.values)) for p in found)
        for p in found:
            if usual and np.mean(np.abs(p.values) > (1 if usual == 1 else 10 * usual)) > 0.1:
                reasons[p] = "it is on another scale than the rest"
    notes = [f"Left out the column {p.name!r}, as {reason}." for p, reason in reasons.items()]
    if notes:
        notes[-1] += " To choose the columns yourself, list them as `rewards` (--rewards a,b)."
    return [p.name for p in found if p not in reasons], notes


def _why_not(column: Profile) -> str | None:
    is_about_items = suggests(column.name, ABOUT_AN_ITEM)
    if not column.distinct:
        return "it is empty"
    if not column.is_numeric:
        has_numbers = any(read_number(cell) for cell in column.cells[:1000] if cell[:1].isdigit())
        return "most of it is text" if has_numbers and not is_about_items else None
    if is_summary(column.name):
        return "it sums up the others"
    is_id = column.role == "id" and column.distinct == len(column.cells) and column.is_count
    if is_about_items or is_id or column.counts_up([""] * len(column.cells)):
        return "it describes the items"
    return None


def long_keys(table: Table, given: dict[str, Any], command: Sequence[str]) -> dict[str, Any]:
    """`given`, with `arm` and `reward` if the table has a row for each score."""
    if "item" not in given or "rewards" in given or given.keys() >= {"arm", "reward"}:
        return given
    item = Profile(table, given["item"])
    if given.keys().isdisjoint(["arm", "reward"]) and 4 * item.distinct > 3 * len(item.cells):
        return given
    others = (Profile(table, name) for name in table.columns if name not in given.values())
    free = [p for p in others if p.pairs_with(item) > item.distinct + 1]  # not a question's text
    # A candidate meets each item about once, where an answer's text is never seen again.
    telling = [p for p in free if p.distinct * item.distinct <= 10 * len(item.cells)]
    most = max((p.pairs_with(item) for p in telling), default=0)
    telling = [p for p in telling if p.pairs_with(item) >= 0.9 * most]
    coded = [p for p in telling if p.is_count and p.role not in _RESULTS]
    arms = [given["arm"]] if "arm" in given else [p.name for p in arm_columns(telling) or coded]
    numeric = [p for p in free if p.is_numeric and p.name not in arms]
    if len(arms) == 1:  # a setting, such as the temperature, is the same on every item
        arm = Profile(table, arms[0])
        numeric = [p for p in numeric if p.pairs_with(arm) > arm.distinct] or numeric
    scores = likely_scores(numeric)
    rewards = [given["reward"]] if "reward" in given else [p.name for p in scores]
    found = [{"arm": arm, **given, "reward": reward} for arm in arms for reward in rewards]
    if len(found) == 1:
        return found[0]
    problem = f"Cannot tell what the columns of {table.path} are ({', '.join(table.columns)})."
    if not found:
        raise InputError(
            f"{problem} {item.name} repeats, so name those of a row for each score with --arm and "
            "--reward. If each row is an item of its own, write --item -."
        )
    commands = [shlex.join([*command, *as_options(keys)]) for keys in found[:_MOST_COMMANDS]]
    raise InputError("\n  ".join([f"{problem} Run the reading that you mean:", *commands]))


def likely_scores(numeric: list[Profile]) -> list[Profile]:
    """A name such as `score` rules out unknown names. One such as `cost` does not."""
    named = [p for p in numeric if p.role in _RESULTS]
    if not all(is_a_burden(p.name) for p in named):
        return [p for p in numeric if p in named or p.is_fraction]
    found = [p for p in numeric if p in named or not (p.role in NO_RESULTS or p.is_serial)]
    return [p for p in found if not suggests(p.name, ABOUT_AN_ITEM)] or found
