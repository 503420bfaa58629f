"""Turns a log of events, such as views and purchases, into a table with a result in each row.

`decide` calls this before it reads the user's table in the usual way. With `--event purchase`, a
row's result is 1 for a purchase and 0 for any other event. With `--reward` too, it is the
purchase's amount. The usual reading then combines each user's rows into one result.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tuner.errors import InputError
from tuner.question import Question
from tuner.tables.cells import plain
from tuner.tables.column import Column
from tuner.tables.reading import RESULT_KEYS, columns_in
from tuner.tables.suggesting.profiles import Profile
from tuner.tables.table import Table
from tuner.tables.vocabulary import AN_ID, UNIT, role_of, suggests

_EVENT_HEADERS = "event action"  # A header with one of these words may be that of the events.
_MOST_EVENTS = 50  # A column with more different values than this does not hold kinds of event.


def with_the_event(
    table: Table, given: Mapping[str, Any], event: str
) -> tuple[Table, Mapping[str, Any]]:
    """Return the table with a column of results for the `event`, and `given` naming that column.

    `given` holds the user's options for the columns, as in {"reward": "value"}.
    """
    for column in (x for x in table.columns if x not in columns_in(given)):
        cells = table.spellings(column)
        if len(cells) <= _MOST_EVENTS and (same := [x for x in cells if plain(x) == plain(event)]):
            break
    else:
        raise InputError(f"No row of {table.path} has the event {event!r}.")
    if not (_user_ids(table) or "unit" in given):
        raise InputError("--event counts users. Name the column of their ids with --unit COLUMN.")
    if given.keys() & {*RESULT_KEYS} - {"reward"}:
        raise InputError("--event makes the result. Only --reward, for its amount, goes with it.")
    happened = table.is_in(column, same)
    table = replace(table, columns={x: own for x, own in table.columns.items() if x != column})
    if not (reward := given.get("reward")):
        name, flags = f"users with {event}", Column.of(pa.chunked_array([happened.astype(np.int8)]))
        return table.with_column(name, flags.map(lambda x: x.cast("string"))), {
            **given,
            "reward": name,
        }
    if given.get("combine") not in ("sum", "max"):
        raise Question(
            f"A user without any {event} counts as 0. For one with several, does the sum of their "
            f"{reward} count (as for revenue), or the largest?",
            [{"combine": "sum"}, {"combine": "max"}],
        )
    return table.blanked(reward, ~happened, "0"), given


def ask_of_events(table: Table, given: Mapping[str, Any]) -> None:
    """Ask which event is the result, if the table looks like a log of events.

    Such a table has several rows for a user, and no column with a result in every row. If the user
    has named a `reward`, only the events that have an amount in it are offered.
    """
    reward = given.get("reward")
    has_result = given.keys() & {*RESULT_KEYS} or "successes" in map(role_of, table.columns)
    if has_result and not (reward and table.is_empty(reward).any()):
        return
    if all(table.columns[x].is_unique() for x in _user_ids(table)):
        return
    rows = table.only(~table.is_empty(reward)) if reward else table
    for column in table.columns:
        holds_events = (
            suggests(column, _EVENT_HEADERS)
            and column not in columns_in(given)
            and role_of(column) in (None, "id")
            and 1 < len(table.spellings(column)) <= _MOST_EVENTS
            and not Profile(table, column).is_numeric
        )
        if holds_events and (events := sorted(filter(None, rows.spellings(column)))):
            raise Question(
                f"{table.path} has a row for each {column}. Which of them is the result?"
                + ("" if reward else " For its amount, also add --reward COLUMN."),
                [{"event": cell} for cell in events],
            )


def _user_ids(table: Table) -> list[str]:
    """Return the columns whose names say that they identify a user."""
    return [x for x in table.columns if suggests(x, f"{UNIT} {AN_ID}") and role_of(x) == "id"]
