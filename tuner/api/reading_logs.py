"""Works out what an `Experiment`'s log holds, and opens the engine for that kind of data.

A log has single pulls, totals for each round, or scores on shared items. Each of these kinds has an
engine, an object that holds the data and runs the rule on them. The rule and the user's options
mostly settle the kind. `tuner.tables` then suggests a `Reading`, which says what each column means,
so that the engines never have to guess.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.errors import InputError
from tuner.live.log import Log
from tuner.live.pulls.contextual import features_of
from tuner.live.pulls.data import PullColumns
from tuner.live.pulls.engine import PullsEngine
from tuner.live.scores.engine import ScoresEngine
from tuner.live.setup import Setup
from tuner.live.totals.data import RoundTotals
from tuner.live.totals.engine import TotalsEngine
from tuner.problems.terms import Rounds
from tuner.question import Question
from tuner.sampling.tuned import Tuned
from tuner.tables.applying import apply
from tuner.tables.codes import first_rows
from tuner.tables.reading import NO_COLUMN, Reading, columns_in
from tuner.tables.scores import apply_scores
from tuner.tables.suggesting.profiles import profiles_of, sample_of
from tuner.tables.suggesting.question import cost_in
from tuner.tables.suggesting.repeats import MANY_UNITS, unit_column
from tuner.tables.suggesting.samples import Live, suggest, with_known_columns
from tuner.tables.suggesting.scores import suggest_scores
from tuner.tables.table import Table
from tuner.tables.versions import LOG_COLUMNS, RESULT_OF
from tuner.tables.vocabulary import UNIT, role_of, suggests

Engine = PullsEngine | TotalsEngine | ScoresEngine
Given = Mapping[str, Any]  # These are the user's options about the log's columns, and `maximize`.

_OF_PULLS = {"arm", "reward", "unit", "maximize"}  # These options apply to a log of pulls.
# These are the headers that `tell_round` writes, each with the column that counts the samples.
_TOLD = {"round arm successes trials": "trials", "round arm count mean sd": "count"}


def open_engine(tuned: Tuned, setup: Setup, log: Log, given: Given, is_asked: bool) -> Engine:
    """Read the log, and return the engine for its kind of data.

    A rule in rounds can take single pulls or totals. If its log is still blank, it is for pulls
    only if the caller has asked for one, as `is_asked` says.
    """
    columns = PullColumns(
        given.get("arm", "arm"), given.get("reward", "reward"), features_of(tuned)
    )
    if not tuned.rounds:
        said = {"control": setup.control, "items": setup.items, **given}
        _refuse_all_but(_OF_PULLS, said, "A rule that does not run in rounds")
        return _of_pulls(tuned, setup, log, log.read(columns.names), columns, given)
    scenarios = tuned.covers.scenarios if tuned.covers else []
    if setup.items is not None:
        if tuned.rounds.total or (scenarios and all(scenario.traffic for scenario in scenarios)):
            raise InputError(
                "This rule was tuned for each round's totals, not for shared items. Leave the "
                "items out, or tune for them: `tune init --arms 30 --items 500 --tolerance 0.01`."
            )
        _refuse_all_but({*LOG_COLUMNS, "maximize"}, given, "A log of shared items")
        return _of_scores(tuned, setup, log, given)
    is_for_items = scenarios and all(scenario.items for scenario in scenarios)
    if is_for_items or tuned.configuration.algorithm is CHALLENGE:
        raise InputError("This rule was tuned for shared items. List them with --items-file FILE.")
    table = log.read(columns_in(given))
    if table:
        is_asked = all(map(table.find, columns.names)) and "round" not in map(
            role_of, table.columns
        )
    if is_asked and given.keys() <= _OF_PULLS:
        return _of_pulls(tuned, setup, log, table and table.having(columns.names), columns, given)
    _refuse_all_but({*given} - {"item"}, given, "A log of totals")
    return _of_totals(tuned, setup, log, table, given)


def _of_pulls(
    tuned: Tuned, setup: Setup, log: Log, table: Table | None, columns: PullColumns, given: Given
) -> PullsEngine:
    if len({*map(str.casefold, columns.names)}) < len(columns.names):
        raise InputError(
            f"The log's columns need different names: {', '.join(columns.names[:20])}."
        )
    if not setup.arms:
        if not (tuned.encoding and tuned.encoding.arms):
            raise InputError(
                "A log of pulls may not name every arm yet. List them with --arms A,B,C."
            )
        setup = setup.with_arms(tuned.encoding.arms)
    if table and len(table.lines):
        _refuse_repeated_units(tuned, table, columns, given)
    return PullsEngine(tuned, setup, log, table, columns)


def _of_totals(
    tuned: Tuned, setup: Setup, log: Log, table: Table | None, given: Given
) -> TotalsEngine:
    assert tuned.rounds
    if not (table and len(table.lines)):
        columns = with_known_columns(table, given, tuned.reading) if table else given
        return TotalsEngine(tuned, RoundTotals(setup.for_a_log_of([]), tuned.rounds), log, columns)
    given = {"cumulative": False, **given} if _was_told(table, tuned.rounds) else given
    reading, notes = suggest(table, given, Live(setup.arms, tuned.reading))
    if not reading.round:
        raise InputError(
            f"{table.path} has no column of days or rounds ({', '.join(table.columns)}), and "
            "arms are compared only within one. Add it, or name it with --round COLUMN."
        )
    if reading.group:
        raise InputError(f"A log holds one experiment. Keep the rows of one {reading.group}.")
    _ask_of_direction(tuned, reading, given)
    found = apply(table, reading, by_day=tuned.rounds.name.casefold() == "day")
    totals = RoundTotals(setup.for_a_log_of(found.arms.names), tuned.rounds)
    totals.take(found)
    totals.notes += notes
    return TotalsEngine(tuned, totals, log, reading.as_keys())


def _was_told(table: Table, rounds: Rounds) -> bool:
    """Return whether `tell_round` began this log, and each round has about the planned traffic.

    When arms are dropped, the other arms' counts grow. That can look like running totals, in which
    each row includes the earlier ones. If the sum over all arms stays steady, they are not.
    """
    if not (size := _TOLD.get(" ".join(table.columns))) or not rounds.total:
        return False
    traffic = np.bincount(table.codes("round"), table.numbers(size))
    return bool(traffic.max() < 1.5 * min(traffic.min(), rounds.total))


def _of_scores(tuned: Tuned, setup: Setup, log: Log, given: Given) -> ScoresEngine:
    reading, found = Reading.read({x: given.get(x, x) for x in LOG_COLUMNS}), None
    if table := log.read(columns_in(given)):
        reading, _ = suggest_scores(table, given, tuned.reading)
        _ask_of_direction(tuned, reading, given)
        # Rows called "mean" or "all" are skipped as summaries, unless the user listed that name.
        listed = {*setup.arms, *(x.strip() for x in setup.items or [] if isinstance(x, str))}
        skip = {key: sorted({*own} - listed) for key, own in (reading.skip or {}).items()}
        reading = reading.model_copy(update={"skip": skip})
        found = apply_scores(table, reading, []) if len(table.lines) else None
    setup = setup.for_a_log_of(found.arms.names if found else [])
    return ScoresEngine(tuned, setup, log, reading, found)


def _refuse_all_but(allowed: set[str], said: Given, subject: str) -> None:
    """Refuse any option in `said` that is not `allowed`, so that none is silently ignored."""
    for key in sorted({key for key, x in said.items() if x is not None} - allowed):
        flag = "items-file" if key == "items" else key.replace("_", "-")
        raise InputError(f"{subject} has no use for --{flag}.")


def _ask_of_direction(tuned: Tuned, reading: Reading, given: Given) -> None:
    """Ask before maximising a column that is named like a cost, unless the user has chosen it."""
    is_known = given.get("maximize") or tuned.direction == "minimize"
    named = columns_in(given) + columns_in(tuned.reading)
    if (cost := cost_in(reading)) and not (is_known or cost in named):
        raise Question(
            f"This rule looks for the most {cost}. If less is better, tune it again with "
            "--minimize, or name another column.",
            [{"maximize": True}],
        )


def _refuse_repeated_units(tuned: Tuned, table: Table, columns: PullColumns, given: Given) -> None:
    """Refuse a log of pulls in which a unit, such as a user, has several rows.

    The rule takes each row for an independent pull, which one user's rows are not.
    """
    own = {"arm": columns.arm, "reward": columns.reward}
    named = with_known_columns(table, {**given, **own}, tuned.reading).get("unit")
    profiles = profiles_of(sample_of(table)).values()
    spare = [p for p in profiles if p.name not in (*columns.names, RESULT_OF)]
    # A column of ids counts only if its header suggests a unit, as user_id does. Other ids, such as
    # a batch's, may well repeat.
    spare = [p for p in spare if p.role != "id" or suggests(p.name, UNIT)]
    unit = named or unit_column(table, Reading.read(own), spare, is_live=True)
    if not unit or unit == NO_COLUMN:
        return
    table = table.having([unit])
    table = table.only(~table.is_empty(unit))  # The rows that `ask` adds name no unit.
    units = table.codes(unit)
    if named or units.max() + 1 >= MANY_UNITS:
        table.refuse(
            first_rows(units)[units] != np.arange(len(units)),
            unit,
            "repeats, and one unit's rows are not separate pulls. Log one row for each. A rule "
            "in rounds combines them itself, if the log has a column of dates. If each row was "
            "randomised anew, add --unit -.",
        )
