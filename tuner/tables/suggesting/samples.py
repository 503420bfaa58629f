"""`suggest` completes the `Reading` of a table of independent samples.

The table is either a pilot, which is data from an earlier experiment, or the log of a running one.
Arms are the alternatives being compared, a round is a period such as a day, and a unit is whatever
was randomised, such as a user. In a table of "totals", each row sums up many samples, such as a
day's visitors.

A `Reading` says what each column means, with keys such as `arm="variant"`. Throughout, `given`
holds the keys that the user gave, and `keys` is the reading so far, as a dict. A `Profile`
describes one column, and `spare` holds the profiles of the columns that `keys` does not use.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tuner.question import Question
from tuner.schema import shown
from tuner.tables.applying import apply, failed, is_percent_by_header, without, without_late_rounds
from tuner.tables.cells import essence
from tuner.tables.codes import combined
from tuner.tables.pilot_rounds import PilotRounds
from tuner.tables.reading import (
    DENIABLE_KEYS,
    NO_COLUMN,
    RESULT_KEYS,
    Reading,
    blaming_options,
    columns_in,
)
from tuner.tables.suggesting import repeats, totals
from tuner.tables.suggesting.columns import arms_and_results, round_columns
from tuner.tables.suggesting.profiles import Profile, profiles_of, sample_of
from tuner.tables.table import EMPTY, Table
from tuner.tables.vocabulary import (
    ERROR,
    KIND_OF_AMOUNT,
    MEASURE,
    RUNNING,
    SEGMENT,
    role_of,
    suggests,
)

# A table with more single observations than this is not searched for a row whose figures are the
# sum of the others, since nobody would have typed one under it.
_TYPED_ROWS = 100_000
# In the logs that this package writes, the columns of results have the names of one of these sets
# of keys.
_OWN_SHAPES = (("successes", "trials"), ("count", "mean", "sd"), ("reward",))


@dataclass(frozen=True)
class Live:
    """The facts that a running experiment has besides its log."""

    arms: Collection[str] = ()
    # These keys are the reading of the pilot on which the experiment's rule was tuned.
    remembered: Mapping[str, Any] = field(default_factory=dict)


def suggest(
    whole: Table, given: Mapping[str, Any], live: Live | None = None
) -> tuple[Reading, list[str]]:
    """Return the reading that completes what is `given`, and notes on what it assumes."""
    arms, remembered = (live.arms, live.remembered) if live else ((), {})
    # If a column counts each row's samples, then one called `reward` holds their sum or mean. So it
    # is not taken for a single observation just because of its name.
    shapes = _OWN_SHAPES[:-1] if "trials" in map(role_of, whole.columns) else _OWN_SHAPES
    keys = with_known_columns(whole, given, remembered, shapes) if live else dict(given)

    # Rows with a label such as "Total" are removed first, since they would mislead the guesses
    # about the columns.
    profiles = profiles_of(sample_of(whole))
    labels = [p for p in profiles.values() if not p.is_numeric or p.role in ("round", "id", "arm")]
    skip = totals.named_totals(labels, [p for p in profiles.values() if p not in labels], arms)
    table = without(whole, skip, [])
    profiles = profiles_of(sample_of(table)) if skip else profiles
    keys |= arms_and_results(table, [*profiles.values()], keys)
    spare = [p for p in profiles.values() if p.name not in columns_in(keys)]
    if "round" not in keys:
        keys["round"] = _only_round(table, round_columns(spare, profiles.get(keys.get("arm", ""))))
    if "reward" in keys and "error" not in keys:
        keys["error"] = error_column(table, spare)
    reading = checked(keys | {"unit": None})

    # With the arms and results known, further rows can be recognised as belonging to no arm.
    more = totals.pseudo_arms(table, reading.arm) if reading.arm else {}
    table = without_late_rounds(without(table, more, []), reading, not reading.is_totalled, [])
    if reading.is_totalled or not (live or reading.error or len(table.lines) > _TYPED_ROWS):
        names = [p.name for p in labels if p.name not in reading.results()]
        summed = totals.summed_totals(table, reading, names, arms)
        table, more = without(table, summed, []), _merged(more, summed)
    if more or reading.is_totalled:
        profiles = profiles_of(sample_of(table))

    # The remaining rows may still be of several experiments, or not be independent.
    spare = [p for p in profiles.values() if p.name not in columns_in(keys)]
    if "group" not in keys:
        _ask_of_experiments(table, reading, spare, profiles, given, is_live=bool(live))
    if reading.arm and "unit" not in keys:
        keys["unit"] = repeats.unit_column(table, reading, spare, bool(live))
    if columns_in(keys, ["unit"]) and reading.reward and "combine" not in keys:
        keys["combine"] = repeats.how_to_combine(table, keys["unit"], reading.reward)
    notes = _look_alikes(table, reading.arm, arms) if reading.arm else []
    if reading.is_totalled:
        _ask_of_percents(table, reading, given)
        keys |= _segments_and_running_totals(table, reading, spare, remembered, notes)
    elif reading.round and not any(p.role == "id" and p.distinct == p.rows for p in spare):
        keys["distinct"] = repeats.pasted_rounds(table, reading)
    usual = columns_in(remembered, RESULT_KEYS)
    if not (all(map(table.find, usual)) or reading.has_standard_names):
        notes.append(
            f"The rule was tuned on {', '.join(usual)}, and runs on "
            f"{', '.join(reading.results())} here."
        )
    return checked(keys | {"skip": _merged(skip, more) or None}), notes


def with_known_columns(
    table: Table,
    given: Mapping[str, Any],
    remembered: Mapping[str, Any],
    shapes: Sequence[Sequence[str]] = _OWN_SHAPES,
    labels: Sequence[str] = ("arm", "round"),
) -> dict[str, Any]:
    """Return the `given` keys of a log's reading, and any further ones that need no guess.

    The keys for results, arms, rounds, units and errors are taken from the `remembered` reading of
    the pilot, if the log has those columns too. Otherwise a key in `shapes` or `labels` is taken if
    the log has a column of just that name.
    """
    keys = dict(given)

    def take_first(*choices: Mapping[str, Any]) -> None:
        """Add the first choice of keys whose columns all exist and are still unused."""
        for some in choices:
            found = [table.find(name) for name in columns_in(some)]
            if found and all(found) and {*found}.isdisjoint(columns_in(keys)):
                keys.update({key: _respelt(value, table) for key, value in some.items()})
                return

    if keys.keys().isdisjoint(RESULT_KEYS):
        results = {key: x for key, x in remembered.items() if key in RESULT_KEYS}
        take_first(results, *({key: key for key in shape} for shape in shapes))
    for key in labels:
        if key not in keys and not (key == "arm" and "rewards" in keys):
            take_first({key: remembered.get(key)}, {key: key})
    for key in (key for key in DENIABLE_KEYS if key not in keys):
        if remembered.get(key) == NO_COLUMN and _has_all(table, remembered):
            keys[key] = NO_COLUMN
        elif key != "group" and "reward" in keys:
            take_first({key: remembered.get(key)})
    is_as_before = all(keys.get(key) == remembered.get(key) for key in ("unit", "reward"))
    if is_as_before and "combine" in remembered:
        keys.setdefault("combine", remembered["combine"])
    return keys


def checked(keys: Mapping[str, Any], are_scores: bool = False) -> Reading:
    """Return the keys as a valid `Reading`, or raise an error that names the option at fault."""
    said = {key: x for key, x in keys.items() if x != NO_COLUMN and key != "maximize"}
    with blaming_options():
        reading = Reading.read(said)
        reading.check_scores() if are_scores else reading.check()
    return reading


def error_column(table: Table, spare: list[Profile], flags: str = "=error") -> str | None:
    """Return the column that says which calls failed, if there is one.

    A column of numbers could be a result, such as `errors`, so it counts only if its name matches
    `flags`. That is a list of names for `suggests`, in which = demands the whole name.
    """
    for p in (p for p in spare if suggests(p.name, ERROR)):
        cells = table.spellings(p.name)
        if p.name.casefold() == "status":
            is_named = "error" in map(str.casefold, cells)
        else:
            is_named = not p.is_numeric or (p.is_count and suggests(p.name, flags))
        if is_named and any(cells) and not failed(table, p.name).all():
            return p.name
    return None


def _has_all(table: Table, keys: Mapping[str, Any]) -> bool:
    """Return whether the table has every column that the keys name."""
    return all(map(table.find, columns_in(keys)))


def _only_round(table: Table, found: list[Profile]) -> str | None:
    """Return the column of rounds among those `found`, of which the first has the most values.

    That one is taken if it determines the others, as a day does its week. Unrelated columns, such
    as the dates of sign-up and of exposure, need the user's choice.
    """
    if len(found) < 2:
        return found[0].name if found else None
    finest, *others = found
    if finest.is_label and finest.pairs_with(*others) == finest.pairs_with():
        return finest.name
    raise Question(
        f"Which column of {table.path} says when each row's arm was shown?",
        [{"round": p.name} for p in found],
    )


def _respelt(value: Any, table: Table) -> Any:
    """Return a key's value, which names one or more columns, in the table's own spelling."""
    if isinstance(value, dict):
        return {table.find(name): worth for name, worth in value.items()}
    return table.find(value) if isinstance(value, str) else [*map(table.find, value)]


def _merged(one: totals.Marks, other: totals.Marks) -> totals.Marks:
    return {name: one.get(name, []) + other.get(name, []) for name in one | other}


def _ask_of_experiments(
    table: Table,
    reading: Reading,
    spare: list[Profile],
    profiles: Mapping[str, Profile],
    given: Mapping[str, Any],
    is_live: bool,
) -> None:
    """Ask before adding up rows that differ in a spare column, if that could mislead.

    The column may tell apart different metrics, or separate experiments. Or it may hold segments,
    such as devices, whose traffic is split so differently among the arms that adding them up
    changes which arm looks best or worst.
    """
    has_amounts = reading.mean or (reading.reward and not profiles[reading.reward].is_binary)
    arm = profiles.get(reading.arm or "")
    for p in spare:
        holds_names = p.role != "round" and (not p.is_numeric or p.role in ("group", "label", "id"))
        # The column's values can be experiments only if each occurs with at least two arms on
        # average.
        if not (holds_names and p.is_label) or (arm and p.pairs_with(arm) < 2 * p.distinct):
            continue
        if suggests(p.name, MEASURE) or (has_amounts and suggests(p.name, KIND_OF_AMOUNT)):
            raise Question(
                f"{table.path}: Rows with different values of {p.name} may not be on one scale. "
                "Keep the rows of one, unless they can be averaged.",
                [{"group": NO_COLUMN}],
            )
        choices = [{"group": p.name}, {"group": NO_COLUMN}]
        arms_recur = reading.is_totalled and arm and p.pairs_with(arm) >= 1.5 * arm.distinct
        if p.role == "group" or (arms_recur and not (is_live or suggests(p.name, SEGMENT))):
            problem = f"Rows with different values of {p.name} may be separate experiments"
            if arm and "arm" not in given:
                problem += f", or {p.name} may hold the arms, and not {arm.name}"
                choices.append({"arm": p.name, "group": NO_COLUMN})
            # A log holds only one experiment, so the first choice is not offered for it.
            advice = " Keep the rows of one experiment, or say that all rows are of one." * is_live
            raise Question(f"{table.path}: {problem}.{advice}", choices[is_live:])
        if not (is_live or reading.error or columns_in(given, ["unit"])) and p.distinct <= 50:
            found = apply(p.table, reading.model_copy(update={"round": None, "cumulative": None}))
            if PilotRounds(found, p.name, p.codes[found.rows]).is_reversed_by_pooling():
                raise Question(
                    f"In {table.path}, the split of traffic changes with {p.name}, and adding up "
                    "the rows changes the order of the arms (Simpson's paradox).",
                    choices,
                )


def _ask_of_percents(table: Table, reading: Reading, given: Mapping[str, Any]) -> None:
    """Ask about rates up to 1 under a header that says percent: 0.45 may be 0.45% or 45%."""
    if (
        (column := reading.success_rate)
        and "success_rate" not in given
        and is_percent_by_header(table, column)
        and not np.any(Profile(table, column).values > 1)
    ):
        raise Question(
            f"{table.path}: {column} is called a percent, but is never above 1. If it holds "
            "fractions, rename it. If 0.5 means 0.5%, name it as it is.",
            [{"success_rate": column}],
        )


def _segments_and_running_totals(
    table: Table,
    reading: Reading,
    spare: list[Profile],
    remembered: Mapping[str, Any],
    notes: list[str],
) -> dict[str, Any]:
    """Return the keys `distinct` and `cumulative` for a table of totals.

    Rows that agree in the `distinct` columns count once. `cumulative` says whether the rows are
    running totals, and is never guessed. If the rows could be running totals, the answer given for
    the pilot is reused if this table has the pilot's columns, unless those have generic names such
    as `successes` and `trials`. Otherwise the user is asked.
    """
    segments, distinct = [p.name for p in spare if not p.is_numeric and p.is_label], None
    if reading.round:
        # In a table with rounds, an empty cell in the column of arms is taken for a lost name, and
        # not for an arm of its own.
        table.refuse(table.is_empty(str(reading.arm)), str(reading.arm), EMPTY)
        segments, distinct = repeats.segments_and_repeats(table, reading, spare)
    if (cumulative := reading.cumulative) is None:
        found = apply(table, reading.model_copy(update={"distinct": distinct}))
        series = combined([found.series, *map(found.table.codes, segments)])
        is_called_so = any(suggests(name, RUNNING) for name in reading.results())
        if totals.only_grow(found, series) or (is_called_so and np.bincount(series).max() > 1):
            is_like_pilot = _has_all(table, remembered) and not reading.has_standard_names
            if not is_like_pilot or (cumulative := remembered.get("cumulative")) is None:
                raise Question(
                    f"Are the rows of {table.path} running totals, in all their columns, or does "
                    "each stand alone?",
                    [{"cumulative": True}, {"cumulative": False}],
                )
    if cumulative and segments:
        raise table.error(
            0,
            segments[0],
            "Running totals need one row for each arm and round. Add up the segments first.",
        )
    notes += [f"Rows for each {name} are added up, as different samples." for name in segments]
    return {"distinct": distinct, "cumulative": cumulative}


def _look_alikes(table: Table, column: str, known: Collection[str]) -> list[str]:
    """Refuse arms such as "A" and "a" if they seem to be one arm that is spelt in two ways.

    Two spellings of one arm would divide its rows between them. So if each has at least 80% as many
    rows as the largest arm, they are taken for two arms, and a note on that is returned.
    """
    arms, firsts = table.labels(column, may_be_empty=True), dict[str, str]()
    for name in arms.names:
        if (other := firsts.setdefault(essence(name), name)) == name or {name, other} <= {*known}:
            continue
        rows = np.bincount(arms.codes)
        alike = f"{shown(name)} looks like {shown(other)}"
        if min(rows[arms.names.index(x)] for x in (name, other)) >= 0.8 * rows.max():
            return [f"{alike}, but counts as an arm of its own."]
        raise table.error(
            arms.first_row(name),
            column,
            f"{alike}. Spell them alike, or give them names that clearly differ.",
        )
    return []
