"""How a study ended, in sentences that the terminal and the report share."""

from collections.abc import Iterator

from tuner.search.record import Ending, Record
from tuner.search.result import Result
from tuner.views.terminal import amount, counted, level, percent

CAVEAT = "This is simulation evidence for these scenarios, and says nothing of others."

_OBJECTIVES = {
    "geometric_mean": "geometric mean over scenarios",
    "mean": "mean over scenarios",
    "worst": "in the costliest scenario",
}


def certified(record: Record, winner: Result) -> tuple[str, str]:
    """The verdict and the cost."""
    cost = f"Cost: {amount(winner.cost)} samples"
    if len(record.scenarios) > 1:
        cost += f" ({_OBJECTIVES[record.definition['objective']]})"
    return (
        f"CERTIFIED: {winner.candidate.label} is right at least {level(record.target)} of the "
        f"time, with {level(record.confidence)} confidence.",
        f"{cost}.",
    )


def not_certified(record: Record, ending: Ending) -> tuple[str, str]:
    """The verdict and the closest miss."""
    miss = ending.closest_miss
    assert miss
    return (
        f"NOT CERTIFIED: nothing in {counted(ending.trials, 'trial')} was shown to be right "
        f"{level(record.target)} of the time.",
        f"Closest miss: {miss.candidate.label}, right in {percent(miss.accuracy, 1)} of "
        f"{counted(miss.runs, 'run')} on {record.scenarios[miss.worst_scenario].name}.",
    )


def baseline_mark(record: Record, baseline: Result) -> str:
    bounds = [tally.likely_accuracy(record.confidence) for tally in baseline.tallies.values()]
    if baseline.accuracy >= record.target:
        return "passes" if min(low for low, _ in bounds) >= record.target else "probably passes"
    return "fails" if min(high for _, high in bounds) < record.target else "probably fails"


def saving(record: Record, winner: Result) -> Iterator[str]:
    """The saving against the cheapest baseline that passes, and then any warning about it."""
    passing = [baseline for baseline in record.baselines if baseline.accuracy >= record.target]
    if not passing:
        yield "No default passes, so there is no saving to measure."
        return
    default = min(passing, key=lambda baseline: baseline.cost)
    name, ratio = default.candidate.label, winner.cost / default.cost
    if winner.candidate.same_as(default.candidate):
        yield f"No saving: the winner is {name}, untuned."
        return
    if ratio < 1:
        words = f"Saving: {percent(1 - ratio, 0)} fewer samples than {name}"
    else:
        words = f"No saving: {ratio - 1:.0%} more samples than {name}"
    yield f"{words}, the cheapest default that passes."
    dearer = [
        f"{record.scenarios[s].name} ({amount(own.mean_samples)} against {amount(other)})"
        for s, own in winner.tallies.items()
        if own.mean_samples > (other := default.tallies[s].mean_samples)
    ]
    if dearer:
        more = f"; and {len(dearer) - 3} more" if len(dearer) > 3 else ""
        yield f"It costs more than {name} on {'; '.join(dearer[:3])}{more}."


def notes(record: Record, ending: Ending) -> Iterator[str]:
    attempts = len(record.attempts)
    if ending.reason == "timeout":
        yield f"The timeout ended the search after {counted(ending.trials, 'trial')}."
    if record.winner and ending.attempt != record.winning_attempt:
        yield f"The new trials gave nothing cheaper, so attempt {record.winning_attempt} stands."
    if attempts > 1:
        yield (
            f"This study has made {attempts} attempts at certification. The chance that any of "
            f"them certified falsely is at most {level(record.error_bound(attempts))}."
        )
    yield from ending.advice
