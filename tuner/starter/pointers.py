"""Options that a pilot seems to call for."""

import shlex

from tuner.starter.wishes import Wishes
from tuner.tables.profiles import Profile
from tuner.tables.understanding import Understanding
from tuner.tables.vocabulary import SMALLER_IS_BETTER, suggests

_MANY_ITEMS = 10


def to_minimize(measures: list[str], wishes: Wishes) -> str | None:
    name = next((name for name in measures if suggests(name, SMALLER_IS_BETTER)), None)
    if not name or wishes.minimize:
        return None
    return f"The arm with the largest {name!r} will win. If smaller is better, add --minimize."


def to_rounds(pilot: Understanding) -> str | None:
    """For a daily export, or scores by item."""
    day = pilot.columns.round
    if item := _item_column(pilot):
        return (
            f"This looks like a table of scores by item. If all candidates can meet the same "
            f"items, add --item {shlex.quote(item)}: comparing them item by item takes fewer calls."
        )
    if day and any(cell != pilot.rows.rounds[0] for cell in pilot.rows.rounds):
        return (
            f"These rows have a {day!r}. If you set a traffic split and look at totals once a day "
            f"or so, add --round {shlex.quote(day)}. Without it, the rule chooses each pull."
        )
    return None


def _item_column(pilot: Understanding) -> str | None:
    """One in which each arm meets each value once, or - for the rows of a wide table."""
    columns, rows = pilot.columns, pilot.rows
    arms = len(rows.arm_numbers[0])
    if columns.is_totalled or len(rows.arms) < _MANY_ITEMS * arms:
        return None
    spare = [Profile(rows.table, name) for name in pilot.unused]
    labels = [p for p in spare if not p.is_numeric or p.role == "id" or p.name == columns.round]
    labels = sorted((p for p in labels if p.role != "round"), key=lambda p: p.role != "id")
    for p in labels:
        if p.is_mostly_unique and not columns.rewards:
            continue
        is_shared = 0.8 * arms * p.distinct <= len(rows.arms) <= arms * p.distinct
        if is_shared and (
            columns.rewards or len({*zip(p.cells, rows.arms, strict=True)}) == len(rows.arms)
        ):
            return p.name
    is_full = len(rows.arms) == arms * len(rows.table.lines)
    are_scores = rows.amounts.mean.min() >= 0 and rows.amounts.mean.max() <= 1
    return "-" if columns.rewards and is_full and are_scores and not columns.round else None
