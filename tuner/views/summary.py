"""The screen with which a study ends."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

from tuner.views import verdict
from tuner.views.account import Account, Row
from tuner.views.front import front_strip
from tuner.views.measurements import scenario_table
from tuner.views.stress import stress_in_words
from tuner.views.terminal import amount, percent, settings, table, text

_MOST_SCENARIOS = 12  # so that it stays one screen


def summary(study: Account) -> Iterator[RenderableType]:
    assert study.subject, "only a finished study has a summary"
    colour = "yellow" if verdict.is_hollow(study) else "green" if study.best else "red"
    yield text(verdict.headline(study), f"bold {colour}")
    if study.hollowness:
        yield text(f"! {study.hollowness}", "yellow")
    if promise := verdict.promise(study):
        yield text(promise, "yellow" if verdict.breaks_its_target(study) else "")
    if errors := verdict.errors_of_a_test(study):
        yield text(errors)
    if plan := " ".join(verdict.plan(study)):
        yield text(plan, "bold")
    yield text(settings(study.subject.point["parameters"]), "cyan")
    yield text(verdict.detail(study))
    yield ""
    yield from _scenarios(study.subject.measurements, study.round_name)
    if study.best:
        yield text(verdict.CAVEAT, "dim")
    if study.stress:
        yield text(f"Stress: {stress_in_words(study.stress, study.target)}")
    yield ""
    yield from _baselines(study)
    if study.front:
        yield ""
        yield text("Pareto front", "bold")
        yield front_strip(study.front, study.best)
    if notes := list(verdict.notes(study)):
        yield ""
        yield from (text(f"! {note}", "yellow") for note in notes)


def next_steps(study: Account, again: list[str]) -> Iterator[Text]:
    """Commands to copy. `again` is the command that ran, without --trials."""
    assert study.ending
    trust = ["--allow-code"] * bool(study.code)
    commands = [["tune", "front", study.path]]
    if study.best:
        commands = [["tune", name, study.path, *trust] for name in ("report", "stress")]
        commands.append(["tune", "export", study.path, "--format", "yaml"])
    if study.ending["reason"] != "exhausted":
        commands.append([*again, "--trials", str(min(2 * len(study.trials), 10_000))])
    yield text("")
    if study.best:
        yield text(f"Wrote {Path(study.path, 'best.json')}. Next:", "bold")
    else:
        yield text("Next, change the file and run it with a new --out, or try:", "bold")
    yield from (text(f"  {shlex.join(command)}") for command in commands)


def miss_in_words(study: Account) -> str:
    """Why nothing was certified, for the message of a JSON error."""
    assert study.ending
    return " ".join([verdict.headline(study), verdict.detail(study), *study.ending["advice"]])


def _scenarios(rows: list[Row], round_name: str | None) -> Iterator[RenderableType]:
    if len(rows) <= _MOST_SCENARIOS:
        yield scenario_table(rows, round_name)
    else:
        yield scenario_table(
            sorted(rows, key=lambda row: row["accuracy"])[:_MOST_SCENARIOS], round_name
        )
        yield text(f"These are the least accurate of {len(rows)} scenarios.", "dim")


def _baselines(study: Account) -> Iterator[RenderableType]:
    rows = table("Published defaults", "Runs", "Accuracy", "Cost", "", words=(0, 4))
    for baseline in study.baselines:
        point, mark = baseline.point, verdict.baseline_mark(baseline, study.target)
        rows.add_row(
            text(point["label"]),
            f"{point['runs']:,}",
            percent(point["accuracy"]),
            amount(point["cost"]),
            text(mark, "green" if "passes" in mark else "red"),
        )
    yield rows
    for place, sentence in enumerate(verdict.saving(study)):
        yield text(f"! {sentence}", "yellow") if place else text(sentence, "bold")
