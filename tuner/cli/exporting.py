"""`tune export`."""

import json
import sys
from typing import Annotated

import tuner
from tuner.cli.options import AllowCode, Folder, Jobs, Json, option
from tuner.cli.output import print_json, say, write_out


def export(
    folder: Folder,
    format: Annotated[
        str, option("F", "json, yaml, toml, hydra, csv, vectors or best-arm.")
    ] = "json",
    accuracy: Annotated[float | None, option("A", "Tune for another, such as 0.99.")] = None,
    algorithm: Annotated[str | None, option("NAME", "Certify this algorithm's best.")] = None,
    budget: Annotated[int | None, option("N", "The most accurate rule within N samples.")] = None,
    point: Annotated[str | None, option("NAME", "Certify this point of a front.")] = None,
    trial: Annotated[int | None, option("N", "Take this trial, uncertified.")] = None,
    arms: Annotated[int | None, option("N", "For best-arm: the number of arms.")] = None,
    output: Annotated[str | None, option("FILE", "Standard output by default.")] = None,
    jobs: Jobs = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Export a configuration for other tools."""
    text = tuner.export(
        folder,
        format,
        accuracy=accuracy,
        algorithm=algorithm,
        budget=budget,
        point=point,
        trial=trial,
        arms=arms,
        output=output,
        jobs=jobs,
        allow_code=allow_code,
        progress=True,
    )
    if "best" in format.casefold():
        print(json.loads(text)["notes"][0], file=sys.stderr)
    if as_json and not text.startswith("{"):
        print_json({"format": format, "text": text})
    elif as_json or output is None:
        write_out(text)
    else:
        say(f"Wrote {output}.")
