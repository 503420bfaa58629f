"""The command `tune init`, which calls `tuner.init` and prints its result."""

import itertools
from typing import Annotated, Any

import tuner
from tuner.cli.options import Json, option, passing_on, switch, takes, with_columns
from tuner.cli.output import print_json, say, write_out
from tuner.shell import command


@with_columns
@passing_on(
    tolerance=takes(float, "X", "How near the best is good enough."),
    minimize=switch("--minimize", "Smaller is better."),
    guard=switch("--guard/--no-guard", "Be right whatever the means (default), or on average."),
    one_at_a_time=switch("--one-at-a-time", "A rule that chooses each pull."),
    missing=takes(str, "drop_items", "Leave out items with gaps."),
    control=takes(str, "NAME", "The incumbent arm."),
    top=takes(int, "K", "Choose a shortlist of this many."),
    arms=takes(int, "N", "How many arms will compete."),
    rate=takes(float, "X", "Without a pilot: the usual rate."),
    per_round=takes(int, "N", "A day's visitors, or a round's items."),
    items=takes(int, "N", "How many test items the arms share."),
)
def init(
    data: Annotated[
        str | None, option("FILE", "A pilot: CSV, Excel, Parquet or JSON Lines.", "--from")
    ] = None,
    output: Annotated[str, option("FILE", "A new file, or - for standard output.")] = "space.yaml",
    as_json: Json = False,
    **given: Any,
) -> None:
    """Write a commented space file to start from.

    It reads a pilot with --from. Without one, describe an A/B/n test by --arms, --rate and
    --per-round, or prompts on shared test items by --arms and --items.
    """
    text = tuner.init(data, output=None if output == "-" else output, **given)
    if as_json:
        print_json({"path": None if output == "-" else output, "text": text})
    elif output == "-":
        write_out(text)
    else:
        # The file opens with comments that say how the pilot was understood, so show those.
        for line in itertools.takewhile(bool, text.splitlines()):
            say(line.removeprefix("#").removeprefix(" "))
        say(f"\nWrote {output}. Next:\n  {command(space=output)}")
