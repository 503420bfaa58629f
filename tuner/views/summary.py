"""Lays out the terminal screens of a study: its summary, `tune front` and `tune stress`.

The sentences come from wording.py and the tables from tables.py. Each function here yields the
parts of one screen from top to bottom, which `terminal.lay_out` prints. A `Verdict` holds all the
results of a study.
"""

from collections.abc import Iterator, Mapping

from rich.console import RenderableType
from rich.table import Column, Table

from tuner.shell import command
from tuner.verdict import Verdict
from tuner.views import tables
from tuner.views.points import prices
from tuner.views.simulator import wording_of
from tuner.views.terminal import copyable, level, settings, text
from tuner.views.widening import wider_space
from tuner.views.wording import Wording

_COLOURS = {"certified": "green", "on average": "yellow"}  # Any other outcome is red.
_MOST_TRIALS = 10_000  # The summary never suggests more trials than this.


def summary(
    verdict: Verdict, options: Mapping[str, object] | None = None, is_verbose: bool = False
) -> Iterator[RenderableType]:
    """Yield the screen with which a study ends.

    `options` are those of the `tune` command, so that the screen can suggest it again with more
    trials. They are None if the study was started from Python.
    """
    wording = wording_of(verdict)
    yield text(wording.headline, f"bold {_COLOURS.get(verdict.outcome, 'red')}")
    statements = list(wording.answer())
    width = max(len(f"{label}:") for label in ["Saving", *(x.label for x in statements)])
    rows = Table.grid(
        Column(style="bold", no_wrap=True, min_width=width), Column(overflow="fold"), padding=(0, 1)
    )
    for statement in statements:
        rows.add_row(text(f"{statement.label}:"), text(str(statement)))
    # Without --verbose, the command shows only the first note of a certified study. A call from
    # Python has no such flag, so it gets all the notes.
    notes, is_brief = list(wording.notes()), bool(options) and not is_verbose
    for note in notes[:1] if verdict.is_certified and is_brief else notes:
        rows.add_row("Note:", text(note, "yellow"))
    yield rows
    # Commands stay outside the table, which would wrap them.
    for label, step in _next_steps(wording, options):
        yield copyable(f"{label}:".ljust(width + 1) + step)
    yield text(f"{wording.closing} See --verbose." if is_brief else wording.closing, "dim")
    if is_verbose:
        yield from _details(wording)


def _next_steps(
    wording: Wording, options: Mapping[str, object] | None
) -> Iterator[tuple[str, str]]:
    """Yield what the user could do now, as pairs of a label and a command or a sentence."""
    if (verdict := wording.verdict).is_certified:
        yield "Next", wording.next_command
    elif options:
        yield "Next", "Change the file, and run it with a new --out."
    else:
        yield "Next", "Change the arguments, and call it with a new `out`."
    # More trials cannot help a search that has already tried every configuration.
    if verdict.outcome == "not certified" and verdict.ending != "exhausted":
        n = min(2 * verdict.trials, _MOST_TRIALS)
        yield "Or", command(**options, trials=n) if options else f"Call it again with trials={n}."


def _details(wording: Wording) -> Iterator[RenderableType]:
    """Yield what --verbose adds: all parameters, scenarios, other rules and the stress test."""
    verdict = wording.verdict
    assert verdict.rule, "only a finished study has a summary"
    yield from ("", text(settings(verdict.rule.parameters), "cyan"), "", tables.scenarios(verdict))
    yield from (text(str(sentence)) for sentence in (*wording.test_errors(), *wording.evidence()))
    if (others := tables.comparisons(verdict)).rows:
        yield from ("", others)
        if wording.objective:
            yield text(f"Costs are compared {wording.objective}.", "dim")
    if lines := [f"{axis.name.capitalize()}: {wording.along(axis)}" for axis in verdict.stress]:
        yield text("\n" + "\n".join(lines))


def front_screen(verdict: Verdict, of_all: bool = False) -> Iterator[RenderableType]:
    """Yield the front (the cheapest rule found for each accuracy), and how to export from it.

    With `of_all`, each rule that the study searched has a front of its own.
    """
    if not (points := verdict.fronts if of_all else verdict.front):
        yield "No trial has been measured on every scenario yet."
        return
    yield from (tables.front(verdict, points), "", text(wording_of(verdict).front_method, "dim"))
    if verdict.prices:
        yield text(f"\n{wording_of(verdict).prices_heading}", "bold")
    for accuracy, words, export in prices(verdict):
        yield from (text(f"  {level(accuracy)}: {words}"), copyable(f"    {export}", "cyan"))
    picture = command("front", verdict.path, all=of_all or None, output="front.png")
    yield from (text("\nFor a picture:", "bold"), copyable(f"    {picture}", "cyan"))


def stress_screen(verdict: Verdict) -> Iterator[RenderableType]:
    """Yield the winner's results on problems that it was not tuned for.

    If it fell short on some, the screen ends with a space file that adds those.
    """
    if not verdict.stress:
        yield "A stress test changes a problem step by step, and these problems cannot be changed."
        return
    wording = wording_of(verdict)
    for axis in verdict.stress:
        yield text(f"{axis.name.capitalize()}: {wording.along(axis)}", "bold")
        yield from (tables.stress(wording, axis), "")
    yield text(wording.stress_method, "dim")
    if wider := wider_space(verdict):
        yield from ("", text(wider.advice, "bold"), "", copyable(wider.text), "")
        yield copyable(wider.command, "cyan")
