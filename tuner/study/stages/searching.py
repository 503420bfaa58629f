"""Stage 1: trials, one after another, all on the search seeds."""

import math
from collections.abc import Callable, Iterator, Sequence

from optuna.samplers import BaseSampler

from tuner.errors import InputError
from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.margins import seems_to_pass
from tuner.study.proposals.driving import Driver
from tuner.study.result import Candidate, Result, measured
from tuner.study.stages.racing import Race
from tuner.study.stages.timing import OutOfTime, Stopwatch

_EFFORT = 0.05
# A trial is dropped once it clearly costs this many times the best of its own entry, or of any.
_OWN_BAR, _ANY_BAR = 1.1, 1.5
_MOST_FAILURES_IN_A_ROW = 10


def search(
    space: Space,
    stopwatch: Stopwatch,
    earlier: Sequence[Result],
    store: Callable[[Result], None],
    first: Sequence[Candidate],
    sampler: BaseSampler | None,
    progress: Progress,
) -> tuple[list[Result], bool]:
    """Add trials until the study has its total. Return them all, and whether time ran out first."""
    trials = list(earlier)
    if len(trials) >= space.trials and measured(trials):
        return trials, False
    advance = progress("Searching", space.trials - len(trials))
    try:
        stopwatch.plan(space, trials)
        for result, best in new_trials(space, stopwatch.simulate, sampler, tuple(trials), first):
            store(result)
            trials.append(result)
            if len(trials) >= _MOST_FAILURES_IN_A_ROW and not measured(
                trials[-_MOST_FAILURES_IN_A_ROW:]
            ):
                raise InputError(
                    f"{_MOST_FAILURES_IN_A_ROW} trials in a row failed. {result.cause}"
                )
            state = f"best cost {best.cost:,.0f}" if best else "none passes yet"
            advance(1, f"trial {len(trials)}, {state}")
            stopwatch.plan(space, trials)
    except OutOfTime:
        return trials, True
    if not measured(trials):
        raise InputError(f"Every trial failed. {trials[-1].cause}")
    return trials, False


def new_trials(
    space: Space,
    simulator: Simulator,
    sampler: BaseSampler | None = None,
    earlier: Sequence[Result] = (),
    first: Sequence[Candidate] = (),
) -> Iterator[tuple[Result, Result | None]]:
    """Each further trial, with the cheapest so far that seems to pass."""
    driver, race = Driver(space, sampler, earlier, first), Race(space, simulator, "search", _EFFORT)
    passing = [result for result in earlier if seems_to_pass(space, result)]

    def measure(candidate: Candidate) -> Result:
        own = _cheapest([r for r in passing if r.candidate.label == candidate.label])
        best = _cheapest(passing)
        bar = min(
            own.cost * _OWN_BAR if own else math.inf, best.cost * _ANY_BAR if best else math.inf
        )
        return race.run(candidate, own or best, bar)

    for _ in range(len(earlier), space.trials):
        if (result := driver.next_trial(measure)) is None:
            return
        if seems_to_pass(space, result):
            passing.append(result)
        yield result, _cheapest(passing)


def _cheapest(results: Sequence[Result]) -> Result | None:
    return min(results, key=lambda result: result.cost, default=None)
