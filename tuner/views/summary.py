"""The screen with which a study ends."""

import shlex
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from tuner.search.record import Ending, Record
from tuner.search.result import Result
from tuner.study import Study
from tuner.views.front import front_strip
from tuner.views.measurements import scenario_table
from tuner.views.terminal import amount, counted, level, percent, settings, table, text

_MOST_SCENARIOS = 12  # so that it stays one screen
_OBJECTIVES = {
    "geometric_mean": "geometric mean over scenarios",
    "mean": "mean over scenarios",
    "worst": "in the costliest scenario",
}


def summary(study: Study) -> Iterator[RenderableType]:
    record, ending = study._record, _ending(study)
    winner = record.winner
    yield from _verdict(record, winner) if winner else _miss(record, ending)
    yield ""
    yield from _baselines(record, winner)
    if points := study.front.to_dict("records"):
        yield ""
        yield text("Pareto front", "bold")
        yield front_strip(points, study.best)  # type: ignore[arg-type]
    if notes := [*_attempts(record, ending), *ending.advice]:
        yield ""
        yield from (text(f"! {note}", "yellow") for note in notes)


def next_steps(study: Study, space: str, again: list[str]) -> Iterator[Text]:
    """Commands to copy. `again` is the command that ran, without --trials."""
    ending, best_file = _ending(study), str(study.path / "best.json")
    commands = [["tune", "front", str(study.path)]]
    if study.certified:
        commands.append(["tune", "evaluate", "--space", space, "--config", best_file])
    if not ending.exhausted:
        commands.append([*again, "--trials", str(min(2 * ending.trials, 10_000))])
    yield text("")
    if study.certified:
        yield text(f"Wrote {best_file}. Next:", "bold")
    else:
        yield text("Next, change the file and run it with a new --out, or try:", "bold")
    yield from (text(f"  {shlex.join(command)}") for command in commands)


def miss_in_words(study: Study) -> str:
    """Why nothing was certified, for the message of a JSON error."""
    ending = _ending(study)
    return " ".join([*_miss_sentences(study._record, ending), *ending.advice])


def _ending(study: Study) -> Ending:
    assert study._record.ending, "only a finished study has a summary"
    return study._record.ending


def _verdict(record: Record, winner: Result) -> Iterator[RenderableType]:
    cost = f"Cost: {amount(winner.cost)} samples"
    if len(record.scenarios) > 1:
        cost += f" ({_OBJECTIVES[record.definition['objective']]})"
    yield text(
        f"CERTIFIED: {winner.candidate.label} is right at least {level(record.target)} of the "
        f"time, with {level(record.confidence)} confidence.",
        "bold green",
    )
    yield text(settings(winner.candidate.parameters), "cyan")
    yield text(f"{cost}.")
    yield ""
    yield from _scenarios(record, winner)
    yield text(
        "This is simulation evidence for these scenarios, and says nothing of others.", "dim"
    )


def _miss(record: Record, ending: Ending) -> Iterator[RenderableType]:
    assert ending.closest_miss
    verdict, closest = _miss_sentences(record, ending)
    yield text(verdict, "bold red")
    yield text(closest)
    yield text(settings(ending.closest_miss.candidate.parameters), "cyan")
    yield ""
    yield from _scenarios(record, ending.closest_miss)


def _miss_sentences(record: Record, ending: Ending) -> tuple[str, str]:
    miss = ending.closest_miss
    assert miss
    return (
        f"NOT CERTIFIED: nothing in {counted(ending.trials, 'trial')} was shown to be right "
        f"{level(record.target)} of the time.",
        f"Closest miss: {miss.candidate.label}, right in {percent(miss.accuracy, 1)} of "
        f"{counted(miss.runs, 'run')} on {record.scenarios[miss.worst_scenario].name}.",
    )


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
        rows.add_row(
            text(baseline.candidate.label),
            f"{baseline.runs:,}",
            percent(baseline.accuracy),
            amount(baseline.cost),
            _mark(record, baseline),
        )
    yield rows
    passing = [baseline for baseline in record.baselines if baseline.accuracy >= record.target]
    if winner and passing:
        yield from _saving(record, winner, min(passing, key=lambda baseline: baseline.cost))
    elif winner:
        yield text("No default passes, so there is no saving to measure.")


def _mark(record: Record, baseline: Result) -> Text:
    if baseline.accuracy >= record.target:
        sure = baseline.accuracy_low(record.confidence) >= record.target
        return text("passes" if sure else "probably passes", "green")
    highs = (tally.accuracy_high(record.confidence) for tally in baseline.tallies.values())
    return text("fails" if min(highs) < record.target else "probably fails", "red")


def _saving(record: Record, winner: Result, default: Result) -> Iterator[Text]:
    name, ratio = default.candidate.label, winner.cost / default.cost
    if winner.candidate.same_as(default.candidate):
        yield text(f"No saving: the winner is {name} at its defaults.")
        return
    if ratio < 1:
        saving = f"Saving: {percent(1 - ratio, 0)} fewer samples than {name}"
    else:
        saving = f"No saving: {ratio - 1:.0%} more samples than {name}"
    yield text(f"{saving}, the cheapest default that passes.", "bold")
    dearer = [
        f"{record.scenarios[s].name} ({amount(own.mean_samples)} against {amount(other)})"
        for s, own in winner.tallies.items()
        if own.mean_samples > (other := default.tallies[s].mean_samples)
    ]
    if dearer:
        more = f"; and {len(dearer) - 3} more" if len(dearer) > 3 else ""
        yield text(f"! It costs more than {name} on {'; '.join(dearer[:3])}{more}.", "yellow")


def _attempts(record: Record, ending: Ending) -> Iterator[str]:
    attempts = len(record.attempts)
    if record.winner and ending.attempt != record.winning_attempt:
        yield f"The new trials gave nothing cheaper, so attempt {record.winning_attempt} stands."
    if attempts > 1:
        yield (
            f"This study has made {attempts} attempts at certification. The chance that any of "
            f"them certified falsely is at most {level(record.error_bound(attempts))}."
        )
