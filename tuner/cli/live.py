"""The command `tune next`, and the printing of a `Decision`, which other commands use too."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tuner
from tuner.cli import options
from tuner.cli.options import AllowCode, FixedScores, Json, number, option
from tuner.cli.output import print_json, say, show
from tuner.files import read_text
from tuner.shell import split_list

if TYPE_CHECKING:
    from tuner.decision import Decision


@options.with_columns
def next_pulls(
    config: Annotated[str, typer.Argument(help="A best.json, or an export.")],
    log: Annotated[str, typer.Argument(help="The results so far. It need not exist yet.")],
    arms: Annotated[str | None, option("A,B,C", "The arms' names, in any order.")] = None,
    arms_file: Annotated[str | None, option("FILE", "The same, a name a line.")] = None,
    batch: Annotated[int, option("N", "The most pulls to ask for.")] = 1,
    seed: Annotated[int, option("S", "Keep it the same throughout.")] = 0,
    context: Annotated[str | None, option("X,Y,…", "The features, for a contextual rule.")] = None,
    control: Annotated[str | None, option("NAME", "The incumbent arm, in rounds.")] = None,
    items_file: Annotated[str | None, option("FILE", "The shared items, one a line.")] = None,
    fixed_scores: FixedScores = False,
    report: Annotated[str | None, option("FILE.html", "Also write a page, in rounds.")] = None,
    withdrawn: Annotated[str | None, option("C,D", "Arms to go on without.")] = None,
    uneven_split: Annotated[
        bool, typer.Option("--uneven-split", help="You chose to split the traffic unevenly.")
    ] = False,
    allow_code: AllowCode = False,
    as_json: Json = False,
    **columns: Any,
) -> None:
    """Say what to pull next in a real experiment. It never writes the log."""
    if arms is not None and arms_file is not None:
        raise typer.TyperException("Give either --arms or --arms-file.")
    names = _lines(arms_file) if arms is None else split_list(arms)
    features = None if context is None else [number("--context", x) for x in split_list(context)]
    experiment = tuner.Experiment(
        config,
        log,
        names,
        seed=seed,
        allow_code=allow_code,
        withdrawn=split_list(withdrawn or ""),
        control=control,
        items=_lines(items_file),
        fixed_scores=fixed_scores,
        uneven_split=uneven_split,
        **columns,
    )
    decision = experiment.peek(batch, context=features)
    if report is not None:
        experiment.report(report)
    print_decision(decision, as_json, report)


def print_decision(
    decision: "Decision", as_json: bool, report: str | None, is_briefing: bool = False
) -> None:
    """Print `decision` as JSON or in words, and say where any `report` was written.

    `is_briefing` chooses the wording of `tune decide`, which is about an A/B/n test and is meant
    for a reader such as a manager.
    """
    from tuner.views.live.briefing import Briefing
    from tuner.views.live.scoring import wording_for
    from tuner.views.live.terminal import laid_out

    if as_json:
        print_json(decision)
        return
    show(laid_out((Briefing if is_briefing else wording_for)(decision)))
    if report is not None:
        say(f"\nWrote {report}.")


def _lines(file: str | None) -> list[str] | None:
    """Return a file's lines that are not blank, or None if no file is given."""
    if file is None:
        return None
    return [line.strip() for line in read_text(Path(file), 200_000_000).split("\n") if line.strip()]
