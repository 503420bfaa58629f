"""From pilot data to a space file."""

from collections.abc import Mapping
from pathlib import Path

from tuner.errors import InputError
from tuner.files import write_text
from tuner.starter.columns import find_columns
from tuner.starter.writing import for_pilot, starter


def init(
    data: str | Path | None = None,
    *,
    output: str | Path | None = None,
    arm: str | None = None,
    reward: str | None = None,
    successes: str | None = None,
    trials: str | None = None,
    counts: Mapping[str, float] | None = None,
    group: str | None = None,
    tolerance: float | None = None,
) -> str:
    """A commented space file for the pilot `data` in a CSV file, or else one to start from.

    Columns that are not named are recognised. `output` is a new file to write it to.
    """
    named = {"arm": arm, "reward": reward, "successes": successes, "trials": trials}
    given = {k: v for k, v in {**named, "counts": counts, "group": group}.items() if v is not None}
    if output is not None and Path(output).is_file():
        raise InputError(f"{output} exists already. Delete it, or choose another with --output.")
    if data is None and (given or tolerance is not None):
        raise InputError("Columns and a tolerance describe pilot data. Name its file with --from.")
    if data is None:
        text = starter()
    else:
        folder = Path() if output is None else Path(output).parent
        text = for_pilot(Path(data), find_columns(Path(data), given), tolerance, folder)
    if output is not None:
        write_text(Path(output), text)
    return text
