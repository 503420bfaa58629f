"""`tune init`."""

import itertools
from typing import Annotated, Any

import typer

import tuner
from tuner.cli import options
from tuner.cli.options import Json, option
from tuner.cli.output import print_json, say, write_out
from tuner.shell import command


@options.with_columns
def init(
    data: Annotated[
        str | None, option("FILE", "A pilot: CSV, Excel, Parquet or JSON Lines.", "--from")
    ] = None,
    output: Annotated[str, option("FILE", "A new file, or - for standard output.")] = "space.yaml",
    tolerance: Annotated[float | None, option("X", "How near the best is good enough.")] = None,
    minimize: Annotated[bool, typer.Option("--minimize", help="Smaller is better.")] = False,
    guard: Annotated[
        bool, typer.Option(help="Be right whatever the means, and not only on average.")
    ] = True,
    one_at_a_time: Annotated[
        bool, typer.Option("--one-at-a-time", help="A rule that chooses each pull.")
    ] = False,
    missing: Annotated[str | None, option("drop_items", "Leave out items with gaps.")] = None,
    control: Annotated[str | None, option("NAME", "The incumbent arm.")] = None,
    top: Annotated[int | None, option("K", "Choose a shortlist of so many.")] = None,
    arms: Annotated[int | None, option("N", "How many arms will compete.")] = None,
    rate: Annotated[float | None, option("X", "Without a pilot: the usual rate.")] = None,
    per_round: Annotated[int | None, option("N", "A day's visitors, or a round's items.")] = None,
    items: Annotated[int | None, option("N", "How many test items the arms share.")] = None,
    as_json: Json = False,
    **columns: Any,
) -> None:
    """Write a commented space file to start from.

    It reads a pilot with --from. Without one, describe an A/B/n test by --arms, --rate and
    --per-round, or prompts on shared test items by --arms and --items.
    """
    text = tuner.init(
        data,
        output=None if output == "-" else output,
        tolerance=tolerance,
        minimize=minimize,
        guard=guard,
        one_at_a_time=one_at_a_time,
        missing=missing,
        control=control,
        top=top,
        arms=arms,
        rate=rate,
        per_round=per_round,
        items=items,
        **columns,
    )
    if as_json:
        print_json({"path": None if output == "-" else output, "text": text})
    elif output == "-":
        write_out(text)
    else:
        for line in itertools.takewhile(bool, text.splitlines()):
            say(line.removeprefix("#").removeprefix(" "))
        say(f"\nWrote {output}. Next:\n  {command(space=output)}")
