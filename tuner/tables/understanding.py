"""From a user's file to its rows: one reading and its traps in words, or else a question."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.schema import Mistake
from tuner.tables import traps
from tuner.tables.columns import RESULT_KEYS, Columns, as_options, names_in
from tuner.tables.guessing import counted_values, is_sideways, readings, round_column
from tuner.tables.profiles import Profile
from tuner.tables.shapes import Rows, numbered, read_rows, repeated_rows, without
from tuner.tables.table import Table, read_whole_table
from tuner.tables.vocabulary import RUNNING, role_of, suggests

_SURELY_RUNNING = 5  # rounds of growth in every column of every arm
_MOST_COMMANDS = 8
_MOST_STRATA = 20_000
_USAGE = (
    "--arm with --reward (a row per observation); with --trials and --successes or --success-rate; "
    "with --count, --mean and --sd or --variance; or with --counts like bad=1,good=2 (a column per "
    "rating). Or --rewards like a,b (a column per arm). For scores on shared items, add --item."
)


@dataclass(frozen=True)
class Understanding:
    columns: Columns
    rows: Rows
    unused: list[str]
    notes: list[str]  # what was done that the user may not expect
    doubts: list[str]  # what the user should check


def understand(path: Path, given: dict[str, Any], command: Sequence[str]) -> Understanding:
    """`given` holds some keys of `Columns`. Advice adds options to the words of `command`."""
    try:
        given = Columns.read(given).model_dump(exclude_none=True)
        return _understand(read_whole_table(path, names_in(given), role_of), given, command)
    except Mistake as mistake:
        subject = " ".join(f"--{key}" for key in mistake.location[:1]) or "The choice of columns"
        raise InputError(f"{subject} {mistake.message}") from None


def _understand(whole: Table, given: dict[str, Any], command: Sequence[str]) -> Understanding:
    profiles = [Profile(whole, name) for name in whole.columns]
    labels = [p.name for p in profiles if not p.is_numeric or p.role in ("round", "id", "arm")]
    skip = traps.named_totals(whole, labels)
    table = without(whole, skip)
    profiles = [Profile(table, name) for name in table.columns] if skip else profiles
    keys = _only_reading(table, profiles, given, command)
    columns = Columns.read(keys)
    columns.check()
    labels = [name for name in labels if name not in columns.results()]
    summed = traps.summed_totals(table, columns, labels)
    for name, cells in summed.items():
        skip.setdefault(name, []).extend(cells)
    notes = [_left_out(whole, name, cell) for name, cells in skip.items() for cell in cells]
    if not any(map(role_of, columns.results())) and columns.trials and "trials" not in given:
        notes.append("The columns were told apart by their values alone, so check the means.")
    elif columns.successes and "trials" not in given and role_of(str(columns.trials)) != "trials":
        counts = shlex.join(as_options({"counts": {columns.trials: 0, columns.successes: 1}}))
        notes.append(f"If {columns.trials} counts only the failures, add {counts}.")

    if summed:
        table = without(whole, skip)
        profiles = [Profile(table, name) for name in table.columns]
    spare = [p for p in profiles if p.name not in columns.used()]
    arms = table.columns[columns.arm] if columns.arm else [""] * len(table.lines)
    day = round_column(spare, arms)
    if day and not columns.round and "" not in day.cells:
        columns = columns.model_copy(update={"round": day.name})
    strata = [p for p in spare if p is not day and _is_stratum(p)]
    rows = read_rows(table, columns)
    if columns.is_totalled and columns.cumulative is None:
        asking = [*command, *as_options(given)]
        if _is_running(rows, columns, strata, asking):
            columns = columns.model_copy(update={"cumulative": True})
            rows = read_rows(table, columns)
            notes.append(
                "The rows only ever grow, so they are taken as running totals, and each arm's "
                "last one counts. If each stands alone, add --no-cumulative."
            )
    unused = [p.name for p in spare if not (p is day and columns.cumulative)]
    doubts = [] if columns.group else list(_pooling_doubts(rows, strata, day))
    if day and columns.is_totalled and not columns.cumulative:
        doubts += _repeat_doubts(table)
    if columns.rewards and day and all(Profile(table, x).is_count for x in columns.rewards):
        doubts.append("Each cell counts as one observation. A day's total needs its visitors too.")
    return Understanding(
        columns.model_copy(update={"skip": skip or None}), rows, unused, notes, doubts
    )


def _only_reading(
    table: Table, profiles: list[Profile], given: dict[str, Any], command: Sequence[str]
) -> dict[str, Any]:
    if "arm" not in given and any(is_sideways(p.cells) for p in profiles[:1]):
        raise InputError(f"{table.path} has a row for each measure. Give each a column instead.")
    if given.keys().isdisjoint(RESULT_KEYS) and (values := counted_values(profiles)):
        raise InputError(
            f"{table.path} seems to count how often each arm gave each value of {values.name}. "
            "Give each arm one row, with a column of counts for each value, and name those with "
            "--counts like no=0,yes=1."
        )
    found = readings(profiles, given)
    if len(found) == 1 and found[0].is_sure:
        return found[0].keys
    problem = f"Cannot tell what the columns of {table.path} are ({', '.join(table.columns)})."
    if found:
        commands = [shlex.join([*command, *as_options(keys)]) for keys, _ in found]
        has_ratings = any("counts" in keys for keys, _ in found)
        worth = ", with what each rating is worth" if has_ratings else ""
        choice = "\n  ".join(commands[:_MOST_COMMANDS])
        other = f"\nOr name them: {_USAGE}" if len(found) == 1 or has_ratings else ""
        if any("successes" in keys and not is_sure for keys, is_sure in found):
            problem += " If one is an amount such as revenue, it needs its mean and sd instead."
        if any("mean" in keys for keys, _ in found):
            problem += " --mean is for one observation, and no sum. --count is how many it is over."
        raise InputError(f"{problem} Run the reading that you mean{worth}:\n  {choice}{other}")
    roles = {p.role for p in profiles if p.is_numeric}
    if (
        roles & {"mean", "reward"}
        and not roles & {"sd", "variance"}
        and not given.keys() & {*RESULT_KEYS}
    ):
        problem += " A mean or a sum says nothing of the noise: it needs a count, and an sd."
    raise InputError(f"{problem} Name them: {_USAGE}")


def _left_out(table: Table, column: str, cell: str) -> str:
    cells = table.columns[column]
    more = f" and {cells.count(cell) - 1:,} more" if cells.count(cell) > 1 else ""
    where = f"line {table.lines[cells.index(cell)]}{more}"
    return f"Left out as a total of other rows: {column} {cell!r} ({where})."


def _repeat_doubts(table: Table) -> Iterator[str]:
    rows, firsts = repeated_rows(*table.columns.values())
    if rows:
        more = f", and {len(rows) - 1:,} more do likewise" * (len(rows) > 1)
        yield (
            f"Line {table.lines[rows[0]]} repeats line {table.lines[firsts[0]]} in every column"
            f"{more}. They were added up, so delete any that are there by mistake."
        )


def _is_stratum(profile: Profile) -> bool:
    """Whether it sorts rows into a few kinds, as tests and devices do."""
    is_label = not profile.is_numeric or profile.role in ("group", "label", "id")
    return is_label and not profile.is_mostly_unique and profile.distinct > 1


def _is_running(rows: Rows, columns: Columns, strata: list[Profile], command: list[str]) -> bool:
    series = rows.arm_numbers[1]
    finer = numbered(rows.groups, rows.arms, *(p.cells for p in strata))[1]
    if finer.max() > series.max():
        if not traps.rising_rounds(rows, finer):
            return False
        choices = [["--cumulative", "--group", strata[0].name], ["--no-cumulative"]]
    else:
        rounds = traps.rising_rounds(rows, series)
        is_said = any(suggests(name, RUNNING) for name in columns.results())
        if is_said or not 0 < rounds < _SURELY_RUNNING:
            return is_said or rounds > 0
        choices = [["--cumulative"], ["--no-cumulative"]]
    running, separate = (shlex.join([*command, *choice]) for choice in choices)
    raise InputError(
        f"Each arm's rows in {rows.table.path} only ever grow. If they are running totals, run\n"
        f"  {running}\nIf each stands alone and they are to be added up, run\n  {separate}"
    )


def _pooling_doubts(rows: Rows, strata: list[Profile], day: Profile | None) -> Iterator[str]:
    for profile in [*strata, *filter(None, [day])]:
        if len({*profile.cells[: _MOST_STRATA * 2]}) > _MOST_STRATA:
            continue  # such as the times of single visits
        cells = numbered(profile.cells)[1][rows.origins]
        advice = shlex.join(as_options({"group": profile.name}))
        arms = len(rows.arm_numbers[0])
        pairs = len(np.unique(cells * arms + rows.arm_numbers[1]))
        is_totalled = rows.amounts.size.max() > 1
        if pairs < 2 * profile.distinct:
            continue  # as groups, they would have no arms to compare
        if reversed_arms := traps.reversal(rows, cells):
            higher, lower = reversed_arms
            yield (
                f"The split of traffic changes with {profile.name}, and adding up the rows "
                f"reverses the order of the arms (Simpson's paradox): {higher!r} is above "
                f"{lower!r} in total, but below it for the same {profile.name}. Add {advice}, or "
                "keep only rows with the same split."
            )
        elif profile is not day and (
            profile.role == "group" or (is_totalled and (pairs > arms or profile.role == "id"))
        ):
            yield (
                f"Rows with different values of {profile.name} were added up as one experiment. "
                f"If they are separate experiments, add {advice}."
            )
