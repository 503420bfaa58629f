"""The command `tune export`, which writes a study's tuned rule for other programs."""

import json
import sys
from typing import Annotated, Any

import tuner
from tuner.cli.options import Folder, Json, option, passing_on, takes
from tuner.cli.output import print_json, say, write_out


@passing_on(
    "jobs",
    "allow_code",
    accuracy=takes(float, "A", "Tune for this accuracy, such as 0.99."),
    algorithm=takes(str, "NAME", "Certify this algorithm's best."),
    budget=takes(int, "N", "The most accurate rule within N samples."),
    point=takes(str, "NAME", "Certify this point of a front."),
    trial=takes(int, "N", "Take this trial, uncertified."),
    arms=takes(int, "N", "For best-arm: the number of arms."),
)
def export(
    folder: Folder,
    format: Annotated[
        str, option("F", "json, yaml, toml, hydra, csv, vectors or best-arm.")
    ] = "json",
    output: Annotated[str | None, option("FILE", "Standard output by default.")] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Export a configuration for other tools."""
    text = tuner.export(folder, format, output=output, **given, progress=True)
    if "best" in format.casefold():
        # The notes of the format best-arm are warnings, so show them even if it goes to a file.
        print(*json.loads(text)["notes"], sep="\n", file=sys.stderr)
    if as_json and not text.startswith("{"):  # --json must print JSON, whatever the format.
        print_json({"format": format, "text": text})
    elif as_json or output is None:
        write_out(text)
    else:
        say(f"Wrote {output}.")
