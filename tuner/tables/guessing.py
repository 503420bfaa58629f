"""The ways in which a table can be read.

A table has a column per arm if no column holds the arms, and none is named as a count. Otherwise
each column that could hold the arms gives the readings of `layouts`.
"""

from typing import Any

import numpy as np

from tuner.tables.cells import plain
from tuner.tables.columns import RESULT_KEYS, names_in
from tuner.tables.dates import is_time_of_day
from tuner.tables.layouts import MOST_TO_COMBINE, NO_RESULTS, Layout, Reading
from tuner.tables.profiles import Profile
from tuner.tables.vocabulary import ARM_NAME, SCALES, role_of, suggests

_MANY_ITEMS = 10


def readings(profiles: list[Profile], given: dict[str, Any]) -> list[Reading]:
    """The plausible ones that agree with the keys that the user has `given`."""
    if "rewards" in given:
        return [Reading(given)]
    free = [p for p in profiles if p.name not in names_in(given) and any(p.cells)]
    wide = _columns_per_arm(free) if given.keys().isdisjoint(["arm", *RESULT_KEYS]) else []
    by_column = given | {"rewards": [p.name for p in wide]}
    if wide and all(suggests(p.name, ARM_NAME) for p in wide):
        return [Reading(by_column)]

    arms = [p for p in profiles if p.name == given["arm"]] if "arm" in given else arm_columns(free)
    are_scores = wide and len(wide[0].cells) >= _MANY_ITEMS and all(p.is_fraction for p in wide)
    if are_scores and len(arms) > 2 and all(arm in wide and not arm.role for arm in arms):
        return [Reading(by_column)]  # no one of many columns of 0 and 1 holds the arms
    found = [
        Reading({"arm": arm.name, **given, **reading.keys}, reading.is_sure)
        for arm in arms[:MOST_TO_COMBINE]
        for reading in _layout(arm, profiles, free).results(given)
    ]
    if not wide or any(reading.is_sure for reading in found):
        return found
    labels = [arm for arm in arms if arm not in wide]
    if any(arm.distinct < len(arm.cells) for arm in labels):
        return found
    if are_scores:
        return [Reading(by_column)]  # scores on items, whatever names those
    return [*found, Reading(by_column, not labels and _are_alike(wide))]


def _layout(arm: Profile, profiles: list[Profile], free: list[Profile]) -> Layout:
    others = [p for p in free if p is not arm]
    return Layout.around(arm, round_column(others, arm.cells), profiles, others)


def _columns_per_arm(free: list[Profile]) -> list[Profile]:
    """Those that could each hold an arm's rewards, unless names speak against it."""
    numeric = [p for p in free if p.is_numeric and p.role not in NO_RESULTS]
    if any(plain(p.name) == "control" for p in numeric):  # then "test" is an arm too
        numeric = [p for p in free if p in numeric or (p.is_numeric and plain(p.name) == "test")]
    if len(numeric) < 2 or any(p.role == "arm" and not p.is_numeric for p in free):
        return []
    found = [p for p in numeric if not p.counts_up([""] * len(p.cells))]
    has_scale = any(len({plain(p.name) for p in found} & {*scale}) > 1 for scale in SCALES)
    has_count = any(p.role == "trials" for p in found)
    return [] if len(found) < 2 or has_scale or has_count else found


def _are_alike(columns: list[Profile]) -> bool:
    """Whether they could measure the same thing."""
    sizes = [np.abs(np.nan_to_num(p.values)).max() for p in columns]
    kinds = {(p.role, p.is_binary, p.is_count) for p in columns}
    return (
        len(kinds) == 1 and max(sizes) <= 5 * min(sizes) and not any(p.is_serial for p in columns)
    )


def round_column(profiles: list[Profile], arms: list[str]) -> Profile | None:
    """The column of days or rounds, if there is one."""
    named = [p for p in profiles if p.role == "round"]
    named = [p for p in named if not is_time_of_day(p.cells[0])] or named
    repeating = (p for p in profiles if not p.role and p.distinct < len(arms))
    found = named or [p for p in repeating if p.is_numeric and p.counts_up(arms)]
    return found[0] if len(found) == 1 else max(found, key=lambda p: p.distinct, default=None)


def arm_columns(free: list[Profile]) -> list[Profile]:
    if len(named := [p for p in free if p.role == "arm"]) == 1 and not named[0].is_numeric:
        return named
    varied = [p for p in free if p.distinct > 1]
    words = [p for p in varied if not p.is_numeric]
    codes = [p for p in varied if p in words or (p.distinct <= 50 and p.is_count)]
    found = (
        [p for p in free if p.role == "arm" and (p in codes or not p.is_numeric)]
        or [p for p in codes if p.role == "label" or (p in words and _names_arms(p))]
        or [p for p in words if p.role not in NO_RESULTS]
        or [p for p in words if p.role == "group"]
        or [p for p in words if p.role == "id" and any(x.role == "trials" for x in free)]
        or [p for p in codes if not p.role and p.distinct == 2 and any(x.role for x in codes)]
    )
    found = [p for p in found if p.distinct < len(p.cells) or p.role] or found
    found.sort(key=lambda p: p.is_numeric)  # of a variant's name and its id, the name
    return [p for k, p in enumerate(found) if not any(map(p.splits_like, found[:k]))]


def _names_arms(column: Profile) -> bool:
    """Whether it holds A and B, or control and treatment, whatever it is called."""
    return column.distinct <= 5 and all(suggests(cell, ARM_NAME) for cell in {*column.cells})


def counted_values(profiles: list[Profile]) -> Profile | None:
    """In a table of how often each arm gave each value: the column of the values."""
    kinds = [p for p in profiles if p.role != "trials"]
    if len(profiles) != 3 or len(kinds) != 2:
        return None
    values = [p for p in kinds if p.is_numeric and p.role not in (*NO_RESULTS, "arm", "label")]
    cells = kinds[0].pairs_with(kinds[1])
    is_grid = cells == len(kinds[0].cells) >= 0.8 * kinds[0].distinct * kinds[1].distinct
    return values[0] if values and is_grid and min(p.distinct for p in kinds) > 1 else None


def is_sideways(arms: list[str]) -> bool:
    """Whether what was taken for arms are the names of measures."""
    return {role_of(arm) for arm in set(arms[:20])} >= {"trials", "successes"}
