"""From pilot data to a space file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tuner.errors import InputError
from tuner.files import write_text
from tuner.starter.writing import Wishes, for_pilot, starter
from tuner.tables.columns import as_options
from tuner.tables.understanding import understand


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
    success_rate: str | None = None,
    count: str | None = None,
    mean: str | None = None,
    sd: str | None = None,
    variance: str | None = None,
    rewards: Sequence[str] | None = None,
    cumulative: bool | None = None,
    minimize: bool = False,
    guard: bool = False,
) -> str:
    """A commented space file for the pilot `data` in a CSV file, or else one to start from.

    Columns that are not named are recognised. `output` is a new file to write it to.
    """
    named: dict[str, object] = {
        **{"arm": arm, "reward": reward, "rewards": rewards, "counts": counts},
        **{"successes": successes, "success_rate": success_rate, "trials": trials},
        **{"count": count, "mean": mean, "sd": sd, "variance": variance},
        **{"group": group, "cumulative": cumulative},
    }
    given = {key: value for key, value in named.items() if value is not None}
    if output is not None and Path(output).is_file():
        raise InputError(f"{output} exists already. Delete it, or choose another with --output.")
    if data is None and (given or tolerance is not None):
        raise InputError("Columns and a tolerance describe pilot data. Name its file with --from.")
    if tolerance is not None and not 0 < tolerance < 1e15:
        raise InputError(f"--tolerance must be above 0, not {tolerance:g}.")
    wishes = Wishes(tolerance, "minimize" if minimize else "maximize", guard)
    if data is None:
        text = starter(wishes)
    else:
        options = {"from": data, "output": output, "tolerance": tolerance}
        switches = {"minimize": minimize or None, "guard": guard or None}
        pilot = understand(Path(data), given, ["tune", "init", *as_options(options | switches)])
        text = for_pilot(pilot, wishes, Path() if output is None else Path(output).parent)
    if output is not None:
        write_text(Path(output), text)
    return text
