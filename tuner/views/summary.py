"""Lays a study's verdict out for a terminal."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType
from rich.table import Table

from tuner.views import tables
from tuner.views.account import Row
from tuner.views.terminal import copyable, settings, text
from tuner.views.wording import Wording

_COLOURS = {"certified": "green", "on average": "yellow"}
_LABEL_WIDTH = len("Saving: ")


def summary(wording: Wording, given: Row, is_verbose: bool) -> Iterator[RenderableType]:
    """The screen with which a study ends. `given` has the options that it ran with."""
    verdict, notes = wording.verdict, list(wording.notes())
    yield text(wording.headline, f"bold {_COLOURS.get(verdict.outcome, 'red')}")
    rows = Table.grid(padding=(0, 1))
    rows.add_column(style="bold", no_wrap=True, min_width=_LABEL_WIDTH - 1)
    rows.add_column(overflow="fold")
    for statement in wording.answer():
        rows.add_row(text(f"{statement.label}:"), text(str(statement)))
    for note in notes[:1] if verdict.is_shown and not is_verbose else notes:
        rows.add_row("Note:", text(note, "yellow"))
    if not verdict.is_shown:
        rows.add_row("Next:", "Change the file, and run it with a new --out.")
    yield rows
    if command := wording.next_command(given):
        yield copyable(("Next:" if verdict.is_shown else "Or:").ljust(_LABEL_WIDTH) + command)
    done = (
        f"Wrote {Path(verdict.study.path, 'best.json')}" if verdict.is_shown else "The study ended"
    )
    if wording.effort:
        done += f" after {wording.effort}"
    yield text(f"{done}." if is_verbose else f"{done}. See --verbose.", "dim")
    if is_verbose:
        yield from _details(wording)


def _details(wording: Wording) -> Iterator[RenderableType]:
    verdict = wording.verdict
    assert verdict.rule, "only a finished study has a summary"
    yield from ("", text(settings(verdict.rule["in_effect"]), "cyan"))
    yield from ("", tables.scenarios(verdict))
    yield from (text(str(sentence)) for sentence in (*wording.test_errors(), *wording.evidence()))
    if (others := tables.comparisons(verdict)).rows:
        yield from ("", others)
        if wording.objective:
            yield text(f"Costs are compared {wording.objective}.", "dim")
    if verdict.stress:
        yield ""
    for axis in verdict.stress:
        yield text(f"{axis.name.capitalize()}: {wording.along(axis)}")


def stress_screen(wording: Wording) -> Iterator[RenderableType]:
    if not (axes := wording.verdict.stress):
        yield "These problems have no made-up neighbours to test."
        return
    for axis in axes:
        yield text(f"{axis.name.capitalize()}: {wording.along(axis)}", "bold")
        yield from (tables.stress(wording, axis), "")
    yield text(wording.stress_method, "dim")
    if lines := tables.lines_to_add(axes):
        yield from ("", text("To cover these, add them under `problems` and tune again:", "bold"))
        yield from (copyable(f"  {line}") for line in lines)
