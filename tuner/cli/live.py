"""`tune next`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tuner
from tuner.cli.options import AllowCode, Json, cells, number, option
from tuner.cli.output import print_json, say
from tuner.files import read_text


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
    names = None if arms is None else cells(arms)
    if arms_file is not None:
        names = [
            line for line in read_text(Path(arms_file), 200_000_000).split("\n") if line.strip()
        ]
    features = None if context is None else [number("--context", x) for x in cells(context)]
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
