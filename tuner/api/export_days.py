"""Helps `decide` with the days of an A/B/n test's export.

The export is the user's table of results. This file finds the day in it that an option such as
--skip-day names, and leaves out the rows that --window or --skip-day exclude. A unit is whatever
was assigned to an arm, usually a user.
"""

import numpy as np

from tuner.core.arrays import Integers
from tuner.errors import InputError
from tuner.live.totals.engine import timeline_of
from tuner.tables.table import Table
from tuner.tables.timeline import Timeline


def numbers_of(rounds: Timeline) -> Integers:
    """Return each round's date as a number of days, or its position if the rounds have no dates."""
    return np.arange(len(rounds.labels)) if rounds.days is None else rounds.days


def place_of_day(text: str, labels: list[str], option: str, may_be_next: bool = False) -> int:
    """Return the index among `labels` of a day that the user has typed, in any date format.

    If it `may_be_next`, the day right after the last label is accepted too.
    """
    if found := timeline_of([*labels, text.strip()], by_day=True):
        place, is_known = int(found.places[-1]), len(found.labels) <= len(labels)
        is_next = place == len(labels) and place not in found.after_gaps and not found.is_by_row
        if is_known or (may_be_next and is_next):
            return place
    raise InputError(
        f"--{option} names the day {text}, but the export runs from {labels[0]} to {labels[-1]}. "
        f"Name one of its days{', or the next' * may_be_next}."
    )


def rows_that_count(
    table: Table, unit: str, rounds: Timeline, window: int, skipped: list[int]
) -> Table:
    """Leave out a unit's rows that come over `window` days after its first, or on a `skipped` day.

    Rows past the window would give early units more time to convert than late ones. The rows of a
    unit's first day always stay, so that the unit keeps its day. If that day is skipped, the whole
    unit is left out later on.
    """
    units, days = table.codes(unit), numbers_of(rounds)[rounds.places]
    np.minimum.at(firsts := np.full(units.max() + 1, days.max()), units, days)
    since = days - firsts[units]
    is_late = since > window if window else False
    return table.only(~(is_late | (np.isin(rounds.places, skipped) & (since > 0))))
