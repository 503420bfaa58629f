"""The screen with which a study ends."""

import shlex
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from tuner.api.study import Study
from tuner.search.record import Ending, Record
from tuner.search.result import Result
from tuner.views import verdict
from tuner.views.frames import records
from tuner.views.front import front_strip
from tuner.views.measurements import scenario_table
from tuner.views.stress import stress_in_words
from tuner.views.terminal import amount, percent, settings, table, text

_MOST_SCENARIOS = 12  # so that it stays one screen


def summary(study: Study) -> Iterator[RenderableType]:
    record, ending = study._record, _ending(study)
    winner = record.winner
    yield from _win(record, ending, winner) if winner else _miss(record, ending)
    yield ""
    yield from _baselines(record, winner)
    if points := records(study.front):
        yield ""
        yield text("Pareto front", "bold")
        yield front_strip(points, study.best)
    if notes := list(verdict.notes(record, ending)):
        yield ""
        yield from (text(f"! {note}", "yellow") for note in notes)


def next_steps(study: Study, again: list[str]) -> Iterator[Text]:
    """Commands to copy. `again` is the command that ran, without --trials."""
    ending, folder = _ending(study), str(study.path)
    trust = ["--allow-code"] * ("code" in study._record.definition)
    commands = [["tune", "front", folder]]
    if study.certified:
        commands = [["tune", name, folder, *trust] for name in ("report", "stress")]
        commands.append(["tune", "export", folder, "--format", "yaml"])
    if ending.reason != "exhausted":
        commands.append([*again, "--trials", str(min(2 * ending.trials, 10_000))])
    yield text("")
    if study.certified:
        yield text(f"Wrote {study.path / 'best.json'}. Next:", "bold")
    else:
        yield text("Next, change the file and run it with a new --out, or try:", "bold")
    yield from (text(f"  {shlex.join(command)}") for command in commands)


def miss_in_words(study: Study) -> str:
    """Why nothing was certified, for the message of a JSON error."""
    ending = _ending(study)
    return " ".join([*verdict.not_certified(study._record, ending), *ending.advice])


def _ending(study: Study) -> Ending:
    assert study._record.ending, "only a finished study has a summary"
    return study._record.ending


def _win(record: Record, ending: Ending, winner: Result) -> Iterator[RenderableType]:
    headline, cost = verdict.certified(record, winner)
    yield text(headline, "bold green")
    yield text(settings(winner.candidate.parameters), "cyan")
    yield text(cost)
    yield ""
    yield from _scenarios(record, winner)
    yield text(verdict.CAVEAT, "dim")
    if ending.stress:
        yield text(f"Stress: {stress_in_words(ending.stress, record.target)}")


def _miss(record: Record, ending: Ending) -> Iterator[RenderableType]:
    assert ending.closest_miss
    headline, closest = verdict.not_certified(record, ending)
    yield text(headline, "bold red")
    yield text(closest)
    yield text(settings(ending.closest_miss.candidate.parameters), "cyan")
    yield ""
    yield from _scenarios(record, ending.closest_miss)


def _scenarios(record: Record, result: Result) -> Iterator[RenderableType]:
    rows = record.measurements(result)
    if len(rows) <= _MOST_SCENARIOS:
        yield scenario_table(rows)
    else:
        yield scenario_table(sorted(rows, key=lambda row: row["accuracy"])[:_MOST_SCENARIOS])
        yield text(f"These are the least accurate of {len(rows)} scenarios.", "dim")


def _baselines(record: Record, winner: Result | None) -> Iterator[RenderableType]:
    rows = table("Published defaults", "Runs", "Accuracy", "Cost", "", words=(0, 4))
    for baseline in record.baselines:
        mark = verdict.baseline_mark(record, baseline)
        rows.add_row(
            text(baseline.candidate.label),
            f"{baseline.runs:,}",
            percent(baseline.accuracy),
            amount(baseline.cost),
            text(mark, "green" if "passes" in mark else "red"),
        )
    yield rows
    if winner:
        saving, *warnings = verdict.saving(record, winner)
        yield text(saving, "bold")
        yield from (text(f"! {warning}", "yellow") for warning in warnings)
