"""The screen with which a study ends."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

from tuner.views import comparison, verdict
from tuner.views.account import Account, Measured, Row
from tuner.views.front import front_strip
from tuner.views.measurements import scenario_table
from tuner.views.stress import stress_in_words
from tuner.views.terminal import settings, table, text

_MOST_SCENARIOS = 8  # so that it stays about one screen
_ROLES = {"false positives": "nothing differs", "power": "a lead of the tolerance"}


def summary(study: Account) -> Iterator[RenderableType]:
    assert study.subject, "only a finished study has a summary"
    colour = "yellow" if verdict.is_vacuous(study) else "green" if study.best else "red"
    yield text(verdict.headline(study), f"bold {colour}")
    if study.vacuity:
        yield text(f"! {study.vacuity}", "yellow")
    if promise := verdict.promise(study):
        yield text(promise, "yellow" if verdict.breaks_its_target(study) else "")
    if errors := verdict.errors_of_a_test(study):
        yield text(errors)
    if plan := verdict.plan(study):
        yield text(plan, "bold")
    yield from (text(sentence, "bold") for sentence in comparison.against_rivals(study))
    if untuned := comparison.against_defaults(study):
        yield text(untuned)
    yield ""
    yield text(settings(study.subject.point["in_effect"]), "cyan")
    if not plan or len(study.subject.own) > 1:
        yield text(verdict.detail(study))
    yield from _scenarios(study.subject, study.round_name)
    if study.best:
        yield text(verdict.CAVEAT, "dim")
    if study.stress:
        yield text(f"Stress: {stress_in_words(study.stress, study.target)}")
    yield ""
    if study.baselines or study.rivals:
        yield _comparisons(study)
    if study.runs:
        yield text(f"The study simulated {study.runs:,} runs in all.", "dim")
    if study.front:
        yield ""
        yield front_strip(study)
    notes = [*comparison.warnings(study), *verdict.notes(study)]
    yield from (text(f"! {note}", "yellow") for note in notes)


def next_steps(study: Account, again: list[str]) -> Iterator[Text]:
    """Commands to copy. `again` is the command that ran, without --trials."""
    assert study.ending
    trust = ["--allow-code"] * bool(study.code)
    commands = [["tune", "front", study.path_in_commands]]
    if study.best:
        commands = [["tune", name, study.path_in_commands, *trust] for name in ("report", "stress")]
        commands.append(["tune", "export", study.path_in_commands, "--format", "yaml"])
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


def _scenarios(subject: Measured, round_name: str | None) -> Iterator[RenderableType]:
    own = subject.own
    if is_cut := len(own) > _MOST_SCENARIOS:
        own = sorted(own, key=lambda row: row["accuracy"])[:_MOST_SCENARIOS]
    yield scenario_table([*own, *_hard_cases(subject.measurements)], round_name)
    if is_cut:
        yield text(f"These are the least accurate of {len(subject.own)} scenarios.", "dim")


def _hard_cases(rows: list[Row]) -> Iterator[Row]:
    """The least accurate of each role, under a short name. The report has them all."""
    for role in dict.fromkeys(row["role"] for row in rows if "role" in row):
        cases = [row for row in rows if row.get("role") == role]
        hardest = f"worst of {len(cases)} hard cases" if len(cases) > 1 else "a hard case"
        yield min(cases, key=lambda row: row["accuracy"]) | {"scenario": _ROLES.get(role, hardest)}


def _comparisons(study: Account) -> RenderableType:
    unit = comparison.unit_of(study).name.capitalize()
    rows = table("", "", "Runs", "Accuracy", text(unit).plain, "", words=(0, 1, 5))
    groups = {"Tuned": comparison.tuned_lines(study), "Defaults": comparison.untuned_lines(study)}
    for title, lines in groups.items():
        for place, line in enumerate(lines):
            rows.add_row(
                text("" if place else title, "bold"),
                text(line.label),
                f"{line.runs:,}",
                line.accuracy,
                line.cost,
                text(line.remark, "red" if line.is_poor else "green"),
            )
    return rows
