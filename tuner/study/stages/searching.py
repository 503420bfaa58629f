"""Stage 1 of a study: the search, which measures one proposed configuration after another.

Each such measurement is a *trial*. All trials use the same random numbers, so that their
differences are measured precisely. An *entry* is one rule under `search` in the space file, with
its parameter ranges, or a user's simulator.

The *sampler* is the Optuna object that proposes the configurations, which are called *candidates*.
The *space* is the loaded space file. It sets the study's total number of trials.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence

from optuna.samplers import BaseSampler

from tuner.errors import InputError
from tuner.progress import Progress
from tuner.simulation.costing import costlier
from tuner.simulation.runner import Simulator
from tuner.space import Space
from tuner.study.margins import seems_to_pass
from tuner.study.proposals.driving import Driver
from tuner.study.proposals.history import History
from tuner.study.result import Candidate, Result, measured, of_entry
from tuner.study.stages.racing import Race
from tuner.study.stages.timing import SEARCH_EFFORT, OutOfTime, Stopwatch

STAGE = "search"  # the name from which the trials' seeds are made
_BAR = 1.1  # A trial is stopped once it clearly costs this many times the best of its entry.
MOST_FAILURES_IN_A_ROW = 10  # A study gives up once this many trials in a row have raised an error.


def search(
    space: Space,
    stopwatch: Stopwatch,
    earlier: Sequence[Result],
    store: Callable[[Result], None],
    first: Sequence[Candidate],
    sampler: BaseSampler | None,
    progress: Progress,
) -> tuple[list[Result], bool]:
    """Add trials to the `earlier` ones, and `store` each, until the study has its total.

    The `first` candidates are tried first. Return all trials, and whether time ran out before the
    total was reached.
    """
    trials = list(earlier)
    if len(trials) >= space.trials and measured(trials):
        return trials, False
    advance = progress("Searching", space.trials - len(trials))
    try:
        stopwatch.plan(space, trials)
        for result, best in _fitted_trials(space, stopwatch, sampler, trials, first):
            store(result)
            trials.append(result)
            if len(trials) >= MOST_FAILURES_IN_A_ROW and not measured(
                trials[-MOST_FAILURES_IN_A_ROW:]
            ):
                raise InputError(f"{MOST_FAILURES_IN_A_ROW} trials in a row failed. {result.cause}")
            state = f"best cost {_in_short(best.cost)}" if best else "none passes yet"
            advance(1, f"trial {len(trials)}, {state}")
            stopwatch.plan(space, trials)
    except OutOfTime:
        return trials, True
    if not trials:
        raise InputError("`valid` was false for every point that was tried. Narrow the ranges.")
    if not measured(trials):
        raise InputError(f"Every trial failed. {trials[-1].cause}")
    return trials, False


def _fitted_trials(
    space: Space,
    stopwatch: Stopwatch,
    sampler: BaseSampler | None,
    trials: Sequence[Result],
    first: Sequence[Candidate],
) -> Iterator[tuple[Result, Result | None]]:
    """Yield the same pairs as `new_trials`, with fewer runs if the timeout requires that.

    The runs that fit into the timeout depend on the measured speed. If their number halves or
    doubles, `new_trials` is started again with the new number. The caller must append each result
    to `trials`, so that the search then goes on where it was.
    """
    while True:
        sized = stopwatch.fitted(space)
        for step in new_trials(sized, stopwatch.simulate, sampler, tuple(trials), first):
            yield step
            if not 0.5 < stopwatch.fitted(space).scenarios[0].runs / sized.scenarios[0].runs < 2:
                break
        else:
            return


def search_further(
    space: Space,
    simulator: Simulator,
    known: Sequence[Result],
    progress: Progress,
    is_new_target: bool = False,
) -> list[Result]:
    """Go on searching each entry that has improved lately, and return the new results.

    Entries share the study's trials, so one may have had too few. Here each may go on until it has
    as many as it would get in a study of its own. The results are not stored as trials.
    `is_new_target` says that the `known` results were searched for another accuracy.
    """
    found: list[Result] = []
    histories = {label: History(space, label, known) for label in space.entries}
    best = min(history.level for history in histories.values())
    for label, history in histories.items():
        total = space.trials
        if is_new_target:
            history.reopen()
            total += len(history.points)
        if history.staleness(best) >= 1 or len(history.points) >= min(total, history.size):
            continue
        advance = progress(f"Searching {label} further", 3 * history.opening)
        longer = dataclasses.replace(space, trials=total, sampler="surrogate")
        for result, _ in new_trials(longer, simulator, earlier=known, only=label):
            unnumbered = dataclasses.replace(result.candidate, trial=None)
            found.append(dataclasses.replace(result, candidate=unnumbered))
            history.add(result)
            advance(1, "")
            if history.staleness(best) >= 1:
                break
    return measured(found)


def new_trials(
    space: Space,
    simulator: Simulator,
    sampler: BaseSampler | None = None,
    earlier: Sequence[Result] = (),
    first: Sequence[Candidate] = (),
    only: str | None = None,
) -> Iterator[tuple[Result, Result | None]]:
    """Measure further trials, until they and the `earlier` ones number `space.trials`.

    If `only` is an entry's label, only that entry's trials are made and counted. Yield each result,
    together with the cheapest so far that seems accurate enough, or None.
    """
    entries = space.entries if only is None else {only: space.entries[only]}
    own = [result for result in earlier if result.candidate.label in entries]
    driver = Driver(dataclasses.replace(space, entries=entries), sampler, own, first)
    race = Race(space, simulator, STAGE, SEARCH_EFFORT)
    passing = [result for result in earlier if seems_to_pass(space, result)]

    def measure(candidate: Candidate) -> Result:
        own, best = _cheapest(of_entry(candidate.label, passing)), _cheapest(passing)
        return race.run(candidate, own or best, costlier(own.cost, _BAR) if own else math.inf, best)

    for _ in range(len(own), space.trials):
        if (result := driver.next_trial(measure)) is None:
            return
        if seems_to_pass(space, result):
            passing.append(result)
        yield result, _cheapest(passing)


def _in_short(cost: float) -> str:
    return f"{cost:,.0f}" if abs(cost) >= 100 else f"{cost:.3g}"


def _cheapest(results: Sequence[Result]) -> Result | None:
    return min(results, key=lambda result: result.cost, default=None)
