"""`tune next`."""

from pathlib import Path
from typing import Annotated

import typer

import tuner
from tuner.cli.options import AllowCode, Json, cells, number, option
from tuner.cli.output import print_json, say, show
from tuner.files import read_text


def next_pulls(
    config: Annotated[str, typer.Argument(help="A best.json, or an export.")],
    log: Annotated[str, typer.Argument(help="A CSV file with the columns arm and reward.")],
    arms: Annotated[str | None, option("A,B,C", "The arms' names, in any order.")] = None,
    arms_file: Annotated[str | None, option("FILE", "The same, a name a line.")] = None,
    batch: Annotated[int, option("N", "The most pulls to ask for.")] = 1,
    seed: Annotated[int, option("S", "Keep it the same throughout.")] = 0,
    context: Annotated[str | None, option("X,Y,…", "The features, for a contextual rule.")] = None,
    arm: Annotated[str | None, option("COLUMN", "The log's column of arms.")] = None,
    reward: Annotated[str | None, option("COLUMN", "The log's column of rewards.")] = None,
    withdrawn: Annotated[str | None, option("C,D", "Arms to go on without.")] = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Say what to pull next in a real experiment. It never writes the log."""
    if arms is not None and arms_file is not None:
        raise typer.TyperException("Give either --arms or --arms-file.")
    names = None if arms is None else cells(arms)
    if arms_file is not None:
        names = [
            line for line in read_text(Path(arms_file), 200_000_000).split("\n") if line.strip()
        ]
    features = None if context is None else [number("--context", x) for x in cells(context)]
    experiment = tuner.Experiment(
        config,
        log,
        names,
        seed=seed,
        allow_code=allow_code,
        arm=arm,
        reward=reward,
        withdrawn=cells(withdrawn or ""),
    )
    state = experiment.peek(batch, context=features)
    if as_json:
        print_json(state)
    else:
        from tuner.views import live

        say(live.in_words(state))
        show(live.estimates(state))
