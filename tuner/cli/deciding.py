"""Defines the command `tune decide`, which says what to do in an A/B/n test.

The command turns its options into the keywords of `tuner.decide`, and prints the answer.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

import tuner
from tuner.cli import options
from tuner.cli.live import print_decision
from tuner.cli.options import Json, option
from tuner.cli.output import say
from tuner.question import Question
from tuner.shell import command, split_list

# The command passes on all its local variables as keywords, except for these.
_NOT_PASSED_ON = ("export", "split", "as_json", "columns", "place_of_plan")


@options.with_columns
def decide(
    export: Annotated[str, typer.Argument(help="Daily totals, or a row for each user or order.")],
    control: Annotated[str | None, option("NAME", "The arm in use today.")] = None,
    tolerance: Annotated[
        str | None, option("X", "The least difference that must not be missed: 0.005 or 5%.")
    ] = None,
    margin: Annotated[
        str | None, option("X", "Or the loss to rule out before a switch: 0.002 or 2%.")
    ] = None,
    delta: Annotated[
        float | None, option("X", "The chance of each error; 0.05 by default.")
    ] = None,
    rule: Annotated[str | None, option("FILE", "A rule that you tuned, such as best.json.")] = None,
    report: Annotated[str | None, option("FILE.html", "Also write a page for a manager.")] = None,
    plan: Annotated[
        str | None, option("FILE", "Keeps the options; beside the export by default.")
    ] = None,
    covariate: Annotated[str | None, option("COLUMN", "Measured before the test (CUPED).")] = None,
    per: Annotated[str | None, option("COLUMN", "Divide by this column, such as orders.")] = None,
    guardrail: Annotated[
        list[str] | None, option("COLUMN:+5%", "A limit on its rise; :-5% limits its fall.")
    ] = None,
    also: Annotated[
        list[str] | None, option("COLUMN", "A metric to show, which never decides.")
    ] = None,
    cap: Annotated[
        str | None, option("X", "The most that an amount counts for: 500 or 99.9%.")
    ] = None,
    counted: Annotated[
        str | None, option("once|daily", "How daily totals count a visitor who returns.")
    ] = None,
    event: Annotated[str | None, option("NAME", "In a log of events, the one that counts.")] = None,
    window: Annotated[int | None, option("DAYS", "The days that results take to arrive.")] = None,
    min_days: Annotated[int | None, option("N", "Days before any winner; 7 by default.")] = None,
    skip_day: Annotated[
        list[str] | None, option("DATE", "A day to leave out for all arms.")
    ] = None,
    split: Annotated[
        list[str] | None, option("A=90,B=10", "A split that you chose. Put DATE: first to date it.")
    ] = None,
    uneven_split: Annotated[
        bool | None, typer.Option("--uneven-split", help="Accept any split, unchecked.")
    ] = None,
    withdrawn: Annotated[str | None, option("C,D", "Arms to go on without.")] = None,
    minimize: Annotated[bool | None, typer.Option("--minimize", help="Smaller is better.")] = None,
    name: Annotated[str | None, option("TEXT", "The test's name, for the page.")] = None,
    revised: Annotated[
        bool | None, typer.Option("--revised", help="Earlier days were corrected.")
    ] = None,
    as_json: Json = False,
    **columns: Any,
) -> None:
    """Say what to do in an A/B/n test.

    The first call needs --tolerance, and fixes its options in a plan. Later ones need none.
    The export is only read.
    """
    from tuner.api.deciding import place_of_plan

    given = {key: x for key, x in locals().items() if key not in _NOT_PASSED_ON} | columns
    given |= {
        "withdrawn": split_list(withdrawn or ""),
        "guardrail": [limit for text in guardrail or [] for limit in _limits_in(text)],
        "also": [column for text in also or [] for column in split_list(text)],
        "skip_day": [day for text in skip_day or [] for day in _days_in(text)],
    }
    kept_in = place_of_plan(export, plan)
    is_first = kept_in and not kept_in.exists()
    try:
        decision = tuner.decide(export, split=dict(map(_dated_split, split or [])) or None, **given)
    except Question as question:
        # Each answer is printed as a whole command. Leave out any option that the answer will set.
        answered = {key for choice in question.choices for key in choice}
        kept = {key: x for key, x in given.items() if key not in answered and x != []}
        splits = [word for text in split or [] for word in ("--split", text)]
        question.command = command("decide", Path(export), *splits, **kept)
        raise
    print_decision(decision, as_json, report, is_briefing=True)
    if is_first and not as_json:
        again = command("decide", Path(export), plan=plan)
        say(f"\nThe test's options are kept in {kept_in}. From now on:\n  {again}")


def _dated_split(text: str) -> tuple[str, dict[str, float]]:
    """Read a split such as 2026-03-06:A=50,B=50. Return its day, or "" without one, and its parts.

    If every part has a colon, the colons are taken to belong to the arms' names, and not to a day.
    """
    parts = options.named_numbers("--split", text, "A=90,B=10 or 2026-03-06:A=50,B=50") or {}
    first = next(iter(parts), "")
    day, colon, arm = first.partition(":")
    if not (colon and day[:1].isdigit() and arm) or all(":" in name for name in parts):
        return "", parts
    return day, {arm.strip() if name == first else name: x for name, x in parts.items()}


def _days_in(text: str) -> list[str]:
    """Split a list of days at its commas, unless it is one date such as March 5, 2026."""
    return [text] if ", " in text and text[:1].isalpha() else split_list(text)


def _limits_in(text: str) -> list[str]:
    """Split a list of guardrails at its commas, unless a comma is part of a column's name."""
    parts = split_list(text)
    return parts if all(":" in part for part in parts) else [text]
