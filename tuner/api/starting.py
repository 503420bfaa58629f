"""`tuner.init` writes a first space file, which is the YAML file that describes a study.

Its input is either a pilot, which is data from an earlier experiment, or a description. This module
reads the pilot and decides what kind of experiment it shows. The `starter` package writes the text.
"""

import os
from pathlib import Path
from typing import Any, Unpack

from tuner.errors import InputError
from tuner.files import write_bytes, write_text
from tuner.problems.terms import MOST_ARMS_IN_ROUNDS
from tuner.question import Question
from tuner.shell import command
from tuner.starter import ab_test, shared_items, single_pulls
from tuner.starter.options import InitOptions
from tuner.starter.pilot import Pilot
from tuner.tables.applying import apply
from tuner.tables.formats import TableSource, as_parquet, path_of, read, with_rows
from tuner.tables.pilot_rounds import PilotRounds
from tuner.tables.reading import DENIABLE_KEYS, NO_COLUMN, ColumnOptions, columns_in, given_columns
from tuner.tables.suggesting.samples import suggest
from tuner.tables.suggesting.scores import item_column
from tuner.tables.table import Table
from tuner.tables.versions import has_versions, latest_versions


def init(
    data: "TableSource | None" = None,
    *,
    output: str | Path | None = None,
    tolerance: float | None = None,
    minimize: bool = False,
    guard: bool | None = True,
    one_at_a_time: bool = False,
    missing: str | None = None,
    control: str | None = None,
    top: int | None = None,
    arms: int | None = None,
    rate: float | None = None,
    per_round: int | None = None,
    items: int | None = None,
    **columns: Unpack[ColumnOptions],
) -> str:
    """Write a commented space file, from pilot data or from a description of the experiment.

    Without a pilot, give `arms`, `rate` and `per_round` for an A/B/n test by the day, or `arms` and
    `items` for candidates on shared items. With no arguments, it writes a general file to edit.

    **How a table is read,** here and in every other function. A column's name suggests what it
    holds, and its values must fit. Three things are never guessed from a name: whether values are
    to be summed or averaged, whether totals are daily or running (each row including the earlier
    ones), and whether smaller is better. Where these are in doubt, an `InputError` asks for the
    keyword that settles them. A space file, or the plan of `decide`, keeps your answer. A tuned
    rule reads a live experiment's log in the same way as its pilot was read.

    - In a workbook, `sheet` chooses among several sheets. A merged cell that spans several rows
      counts in each of them.
    - A Parquet table may be a folder of parts, where a subfolder such as `date=2026-03-02` gives
      its rows that value in a column `date`. Columns of lists, structs, JSON or binary data are
      read only if you name them.
    - In a JSON array, a message about "line 3" means the third record.
    - Dates may name their months in any west European language, or stand in the three columns
      `year`, `month` and `day`. A pilot's dates show how many samples come in a day, and how that
      varies over the week.
    - Scores may be the grades C (correct, 1), P (partial, 0.5) and I (incorrect, 0). A row without
      visitors may have a spreadsheet's `#DIV/0!` as its rate.
    - A pilot of counts, means and standard deviations is simulated with Gaussian rewards.

    Args:
        data: The pilot, as a file or a frame. A frame is saved beside `output`, so that the space
            file can refer to it.
        output: A new file to write the text to.
        tolerance: How close to the best mean an answer must be to count as correct. The default is
            a fifteenth of the noise or, for a rare outcome such as a sale, a tenth of its rate if
            that is less. Without days or a control, it is also kept below the gaps between the
            pilot's arms, since otherwise any answer would be correct. For scores from 0 to 1 it is
            0.01.
        minimize: Whether smaller results are better.
        guard: Whether the rule must be accurate on the least favourable means, and not only on
            average.
        one_at_a_time: Tune a rule that chooses every pull, and not one that samples in rounds.
        missing: "drop_items" leaves out the items on which a candidate has no score.
        control: The arm that stays unless it is beaten.
        top: Choose a shortlist of this many arms.
        arms: How many arms will compete.
        rate: Without a pilot, the usual rate of success.
        per_round: The number of visitors in a day, or of items to score in a round.
        items: How many test items the arms share.
        **columns: Which column holds what, such as `arm="variant"`. Columns that you do not name
            are recognised by their headers and values. `tune init --help` lists all these keywords.

    Returns:
        The text of the space file.

    Raises:
        InputError: The pilot or an option cannot be used, the pilot can be read in several ways, or
            `output` exists already.

    Examples:
        >>> text = tuner.init(arms=3, rate=0.05, per_round=3000, output="test.yaml")
        >>> "guard: true" in text
        True
    """
    given = given_columns({**columns, "missing": missing})
    if output is not None and Path(output).is_file():
        raise InputError(f"{output} exists already. Delete it, or choose another with --output.")
    options = InitOptions.of(
        **{"minimize": minimize, "maximize": given.pop("maximize", None), "guard": guard},
        **{"tolerance": tolerance, "one_at_a_time": one_at_a_time, "control": control, "top": top},
        **{"arms": arms, "rate": rate, "per_round": per_round, "items": items},
    )
    folder = Path() if output is None else Path(output).parent
    try:
        text = (
            _from_nothing(given, options) if data is None else _from(data, given, options, folder)
        )
    except Question as question:
        if path := path_of(data):
            said = given | options.model_dump(exclude_defaults=True)
            question.command = command("init", **{"from": path, "output": output}, **said)
        raise
    if output is not None:
        write_text(Path(output), text)
    return text


def _from_nothing(given: dict[str, Any], options: InitOptions) -> str:
    """Return the space file for an experiment that only the options describe."""
    if given or (options.tolerance and not options.needs_rounds):
        what = "Columns" if options.needs_rounds else "Columns and a tolerance"
        raise InputError(f"{what} describe pilot data. Name its file with --from.")
    if options.items:
        return shared_items.from_nothing(options)
    write = ab_test.from_nothing if options.needs_rounds else single_pulls.from_nothing
    return write(options)


def _from(data: TableSource, given: dict[str, Any], options: InitOptions, folder: Path) -> str:
    """Return the space file for a pilot. A frame is saved in `folder`, the space file's own."""
    table = with_rows(read(data, columns_in(given), given.get("sheet")))
    if path := path_of(data):
        name = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
        return _from_table(table, given, options, name)
    content, name = as_parquet(table)
    text = _from_table(table, given, options, name)
    write_bytes(folder / name, content)
    return text


def _from_table(table: Table, given: dict[str, Any], options: InitOptions, path: str) -> str:
    """Return the space file for a pilot's table, which that file will name by `path`."""
    if options.one_at_a_time and "item" in given:
        raise InputError("Rules for shared items run in rounds. Remove --item, or --one-at-a-time.")
    if options.one_at_a_time and has_versions(table):
        raise InputError("A log of `pick` has shared items. Remove --one-at-a-time.")
    edits: list[str] = []
    table, given = latest_versions(table, given, edits)
    if not options.one_at_a_time and (item := given.get("item") or item_column(table, given)):
        return shared_items.from_table(table, given | {"item": item}, options, path, edits)
    reading, notes = suggest(table, given)
    options.ask_of_direction(reading)
    found = apply(table, reading).counted()
    found.notes.extend(notes)
    denials = {key: NO_COLUMN for key in DENIABLE_KEYS if given.get(key) == NO_COLUMN}
    is_large = not reading.group and len(found.arms.names) > MOST_ARMS_IN_ROUNDS
    rounds = PilotRounds.of(found) if found.rounds else None
    if options.one_at_a_time or (is_large and not options.needs_rounds):
        return single_pulls.from_pilot(Pilot(found, options, path, denials, rounds))
    if rounds and not ("round" in given or rounds.shows_traffic()):
        rounds = None
    return ab_test.from_pilot(Pilot(found, options, path, denials, rounds))
