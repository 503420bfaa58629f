"""From pilot data to a space file."""

from pathlib import Path
from typing import Any, Unpack

from tuner.errors import InputError
from tuner.files import write_text
from tuner.starter import ab_test, shared_items, single_pulls
from tuner.starter.pointers import to_rounds
from tuner.starter.wishes import Wishes
from tuner.tables.columns import as_options
from tuner.tables.reading import ColumnOptions, given_columns
from tuner.tables.scores import ScoreColumns
from tuner.tables.understanding import understand

_IN_ROUNDS = ("control", "top", "arms", "rate", "per_round", "items")


def init(
    data: str | Path | None = None,
    *,
    output: str | Path | None = None,
    tolerance: float | None = None,
    minimize: bool = False,
    guard: bool | None = None,
    missing: str | None = None,
    control: str | None = None,
    top: int | None = None,
    arms: int | None = None,
    rate: float | None = None,
    per_round: int | None = None,
    items: int | None = None,
    **columns: Unpack[ColumnOptions],
) -> str:
    """A commented space file for the pilot `data` in a CSV file, or else one to start from.

    Columns that are not named are recognised. `output` is a new file to write it to.

    For an A/B/n test by the day, name the column of days as `round`, or give `arms`, `rate` and
    `per_round`; `guard` is then on unless it is False. For candidates on shared items, name their
    column as `item` ("-" if there is none), or give `arms` and `items`.
    """
    given = given_columns({**columns, "missing": missing})
    if output is not None and Path(output).is_file():
        raise InputError(f"{output} exists already. Delete it, or choose another with --output.")
    wishes = Wishes.of(
        **{"tolerance": tolerance, "minimize": minimize or None, "guard": guard, "top": top},
        **{"control": control, "arms": arms, "rate": rate, "per_round": per_round, "items": items},
    )
    if data is None:
        text = _from_nothing(given, wishes)
    else:
        options = as_options({"from": data, "output": output} | wishes.model_dump())
        folder = Path() if output is None else Path(output).parent
        text = _from_file(Path(data), given, wishes, folder, ["tune", "init", *options])
    if output is not None:
        write_text(Path(output), text)
    return text


def _from_nothing(given: dict[str, Any], wishes: Wishes) -> str:
    is_in_rounds = any(getattr(wishes, key) for key in _IN_ROUNDS)
    if given or (wishes.tolerance and not is_in_rounds):
        what = "Columns" if is_in_rounds else "Columns and a tolerance"
        raise InputError(f"{what} describe pilot data. Name its file with --from.")
    kind = shared_items if wishes.items else ab_test if is_in_rounds else single_pulls
    text: str = kind.from_nothing(wishes)
    return text


def _from_file(
    path: Path, given: dict[str, Any], wishes: Wishes, folder: Path, command: list[str]
) -> str:
    if "item" in given:
        for option in as_options(
            {k: given[k] for k in given if k not in ScoreColumns.model_fields}
        ):
            raise InputError(f"{option} does not go with --item, whose cells are single scores.")
        if given["item"] == "-":
            del given["item"]
        return shared_items.from_table(path, given, wishes, folder, command)
    if "missing" in given:
        raise InputError("--missing is for scores by item. Name their column with --item.")
    pilot = understand(path, given, command)
    if "round" in given or wishes.per_round:
        return ab_test.from_pilot(pilot, wishes, folder, has_rounds="round" in given)
    if any(getattr(wishes, key) for key in _IN_ROUNDS):
        advice = to_rounds(pilot) or "Add --round COLUMN, --per-round N or --item COLUMN."
        wishes.refuse(_IN_ROUNDS, f"is for experiments in rounds. {advice}")
    return single_pulls.from_pilot(pilot, wishes, folder)
