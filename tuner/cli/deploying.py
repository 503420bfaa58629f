"""`tune init`, `tune export` and `tune next`."""

import csv
import itertools
import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import tuner
from tuner.cli.options import AllowCode, Folder, Jobs, Json, option
from tuner.cli.output import print_json, say, write_out
from tuner.errors import InputError
from tuner.files import read_text


def init(
    data: Annotated[str | None, option("CSV", "Pilot data to tune for.", "--from")] = None,
    output: Annotated[str, option("FILE", "A new file, or - for standard output.")] = "space.yaml",
    arm: Annotated[str | None, option("COLUMN", "The arms' names.")] = None,
    reward: Annotated[str | None, option("COLUMN", "With a row per observation.")] = None,
    successes: Annotated[str | None, option("COLUMN", "With a row per arm.")] = None,
    trials: Annotated[str | None, option("COLUMN", "Goes with --successes.")] = None,
    counts: Annotated[str | None, option("COLUMN=REWARD,…", "With a column per rating.")] = None,
    group: Annotated[str | None, option("COLUMN", "Tells past experiments apart.")] = None,
    tolerance: Annotated[float | None, option("X", "How near the best is good enough.")] = None,
    as_json: Json = False,
) -> None:
    """Write a commented space file to start from."""
    pairs = [cell.rpartition("=") for cell in _cells(counts)] if counts else []
    if not all(name for name, _, _ in pairs):
        raise typer.TyperException("Write --counts like bad=1,good=2.")
    ratings = {name.strip(): _number("--counts", value) for name, _, value in pairs}
    text = tuner.init(
        data,
        output=None if output == "-" else output,
        arm=arm,
        reward=reward,
        successes=successes,
        trials=trials,
        counts=ratings or None,
        group=group,
        tolerance=tolerance,
    )
    if as_json:
        print_json({"path": None if output == "-" else output, "text": text})
    elif output == "-":
        write_out(text)
    else:
        for line in itertools.takewhile(bool, text.splitlines()):
            say(line.removeprefix("# "))
        say(f"\nWrote {output}. Next:\n  {shlex.join(['tune', '--space', output])}")


def export(
    folder: Folder,
    format: Annotated[
        str, option("F", "json, yaml, toml, hydra, csv, vectors or best-arm.")
    ] = "json",
    accuracy: Annotated[float | None, option("A", "Certify another point, such as 0.99.")] = None,
    algorithm: Annotated[str | None, option("NAME", "Certify this algorithm's best.")] = None,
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
        trial=trial,
        arms=arms,
        output=output,
        jobs=jobs,
        allow_code=allow_code,
        progress=True,
    )
    if trial is not None:
        print(f"Trial {trial} is NOT CERTIFIED.", file=sys.stderr)
    elif "best" in format.casefold():
        print(json.loads(text)["notes"][0], file=sys.stderr)
    if as_json and not text.startswith("{"):
        print_json({"format": format, "text": text})
    elif as_json or output is None:
        write_out(text)
    else:
        say(f"Wrote {output}.")


def next_pulls(
    config: Annotated[str, typer.Argument(help="A best.json, or an export.")],
    log: Annotated[str, typer.Argument(help="A CSV file with the columns arm and reward.")],
    arms: Annotated[str | None, option("A,B,C", "The arms' names, in any order.")] = None,
    arms_file: Annotated[str | None, option("FILE", "The same, a name a line.")] = None,
    batch: Annotated[int, option("N", "The most pulls to ask for.")] = 1,
    seed: Annotated[int, option("S", "Keep it the same throughout.")] = 0,
    context: Annotated[str | None, option("X,Y,…", "The features, for a contextual rule.")] = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Say what to pull next in a real experiment. It never writes the log."""
    if arms is not None and arms_file is not None:
        raise typer.TyperException("Give either --arms or --arms-file.")
    names = None if arms is None else _cells(arms)
    if arms_file is not None:
        names = [
            line for line in read_text(Path(arms_file), 200_000_000).split("\n") if line.strip()
        ]
    features = None if context is None else [_number("--context", x) for x in _cells(context)]
    experiment = tuner.Experiment(config, log, names, seed=seed, allow_code=allow_code)
    state = experiment.peek(batch, context=features)
    if as_json:
        print_json(state)
    else:
        say(_in_words(state))


def _in_words(state: dict[str, Any]) -> str:
    used = f"{state['samples_used']:,} samples used"
    if state["status"] == "done":
        best = (
            f"The best arm is {state['best']}" if state["best"] else "Give a --context for its arm"
        )
        return f"Done, with {used}. {best}."
    if state["status"] == "inconclusive":
        return f"Inconclusive: max_samples is reached. Shortlist: {', '.join(state['shortlist'])}."
    lines = [f"  {times:,} × {arm}" for arm, times in state["pull"].items()]
    step = "Pull:" if lines else "Wait for them." if state["pending"] else "Give a --context."
    return "\n".join([f"Continue: {used}, {state['pending']:,} pending. {step}", *lines])


def _cells(text: str) -> list[str]:
    return next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])


def _number(option_name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option_name} needs numbers, and {text!r} is not one.") from None
