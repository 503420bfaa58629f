"""Selection against an adversary.

Tuning exploits any fixed hard case. So the means are searched against each candidate for
certification. What is found joins the scenarios, and if it breaks one, selection starts again.
"""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

from tuner.progress import Progress
from tuner.simulation.runner import Simulator
from tuner.simulation.tally import Tally
from tuner.space import Space
from tuner.study.budgeted import measure_within
from tuner.study.margins import aims
from tuner.study.proposals.surrogate import merit
from tuner.study.result import Candidate, Result
from tuner.study.stages.selection import select, sequence
from tuner.study.stages.worst_case import worst_case

_MOST_SELECTIONS = 4
_TRIALS_TO_UPDATE, _WORK_FOR_EACH, _RUNS_PER_FAILURE = 30, 20_000_000, 50


@dataclass(frozen=True)
class Choice:
    space: Space  # with any scenarios that the adversary added
    finalists: list[Result]
    candidates: list[Candidate]  # in the order in which to certify them


def choose(
    space: Space, simulator: Simulator, trials: Sequence[Result], progress: Progress
) -> Choice:
    for _ in range(_MOST_SELECTIONS):
        finalists = select(space, simulator, trials, progress)
        candidates = sequence(space, finalists)
        if not (space.guard and candidates):
            break
        advance = progress("Searching for the worst means", len(candidates))
        cases, is_broken = [], False
        for result in (r for r in finalists if r.candidate in candidates):
            case, tally = worst_case(space, simulator, result)
            cases.append(case)
            is_broken |= _breaks(space, result, tally)
            advance(1, case.name)
        known, space = len(space.scenarios), space.with_scenarios(cases)
        if not is_broken or len(space.scenarios) == known:
            break
        trials = _updated(space, simulator, trials, known)
    return Choice(space, finalists, candidates)


def _breaks(space: Space, result: Result, case: Tally) -> bool:
    """Whether the case is clearly worse than any that `result` has met, and than it may be."""
    bearable = max(1 - result.accuracy, min(aims(space, deviations=2)))
    return 1 - case.accuracy > bearable + math.sqrt(bearable / case.runs)


def _updated(
    space: Space, simulator: Simulator, trials: Sequence[Result], known: int
) -> list[Result]:
    """The best trials meet the scenarios from `known` on, so that the model learns of them."""
    new = dataclasses.replace(space, scenarios=space.scenarios[known:])
    ranked = sorted(trials, key=lambda trial: merit(space, trial))
    # The safe ones show where to go, although they are far from the cheapest.
    safest = sorted(ranked[_TRIALS_TO_UPDATE:], key=lambda trial: -trial.likely_low)
    updated = []
    for trial in [*ranked[:_TRIALS_TO_UPDATE], *safest[: _TRIALS_TO_UPDATE // 3]]:
        runs = _RUNS_PER_FAILURE / space.delta
        more = measure_within(new, simulator, trial.candidate, "search", _WORK_FOR_EACH, runs)
        tallies = trial.tallies | {known + s: tally for s, tally in more.tallies.items()}
        updated.append(dataclasses.replace(trial, tallies=tallies))
    return [*updated, *safest[_TRIALS_TO_UPDATE // 3 :]]
